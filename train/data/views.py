"""The ways in which part of a room gets seen. Each gives the range image that a canvas would hold."""

import math
from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_train.data.blobs import blob_mask
from im2pano3d_train.data.room import TrueRoom
from im2pano3d_train.data.visibility import PinholeView, seen_range

ViewSampler = Callable[[TrueRoom, np.random.Generator], np.ndarray]
"""Draws the range image that some way of looking would give."""
RigSampler = Callable[[TrueRoom, np.random.Generator], list[PinholeView]]
"""Draws a set of cameras."""

COLOR_ALL_ROUND = ("rgbpano", "rgbpano+1")
FACE_DEGREES = (90.0, 116.0)
_MATTERPORT_DEGREES = (62.0, 51.0)
_KINECT_DEGREES = (63.3, 49.6)
_MATTERPORT_TILT = math.radians(40)


def _any_yaw(rng: np.random.Generator) -> float:
    return rng.uniform(0, math.tau)


def _rig(count: int, spacing: float, pitch: float, fov_degrees: tuple[float, float]) -> RigSampler:
    def rig(room: TrueRoom, rng: np.random.Generator) -> list[PinholeView]:
        yaw = _any_yaw(rng)
        return [PinholeView(yaw - i * spacing, pitch, fov_degrees) for i in range(count)]

    return rig


def _through(rig: RigSampler) -> ViewSampler:
    return lambda room, rng: seen_range(room, rig(room, rng))


def sector(degrees: float) -> ViewSampler:
    """The panorama's whole height, over some of its width."""

    def view(room: TrueRoom, rng: np.random.Generator) -> np.ndarray:
        rays = room.truth.rays[0]
        inside = (np.arctan2(rays[:, 1], rays[:, 0]) - _any_yaw(rng)) % math.tau < math.radians(degrees)
        return room.truth.range_m * inside

    return view


def _robot_camera(rng: np.random.Generator, height_m: float) -> dict:
    wide = rng.choice([87, 87, rng.uniform(55, 110)])
    return {
        "fov_degrees": (
            wide,
            2 * math.degrees(math.atan(math.tan(math.radians(wide / 2)) * rng.uniform(0.55, 0.78))),
        ),
        "pitch": rng.choice([0, rng.normal(-0.18 * (height_m - 0.4), 0.18)]),
        "range_m": (rng.choice([0, 0.2, 0.45]), rng.choice([math.inf, 6, 6, 4, rng.uniform(3, 10)])),
    }


def _pan(room: TrueRoom, rng: np.random.Generator) -> list[PinholeView]:
    """A robot's camera, still or turning on the spot."""
    yaw, sweep = _any_yaw(rng), rng.choice([0, 1.2, rng.uniform(0, 2), rng.uniform(1, 5.8)])
    camera = _robot_camera(rng, room.truth.center[2] - room.truth.floor_z)
    turns = np.linspace(0, sweep, 1 + math.ceil(sweep / rng.choice([0.7, 1.2])))
    return [PinholeView(yaw + turn, **camera) for turn in turns]


def _motion(room: TrueRoom, rng: np.random.Generator) -> list[PinholeView]:
    """A short sequence that ends at the centre. Without a building to move through, it only turns."""
    camera = _robot_camera(rng, room.truth.center[2] - room.truth.floor_z)
    heading, glance, nod = _any_yaw(rng), rng.choice([0.1, 0.6, 1.2]), rng.choice([0, 0, 0.25])
    cameras, offset = [PinholeView(heading + rng.normal(0, glance), **camera)], np.zeros(2)
    for _ in range(rng.integers(1, 7)):
        if room.house is not None:
            headings = heading + rng.normal(0, [0.2, 0.5, 0.9, 1.3])
            steps = -rng.uniform(0.3, 1.0) * np.column_stack([np.cos(headings), np.sin(headings)])
            along = room.truth.center[:2] + offset + np.array([1 / 3, 2 / 3, 1])[:, None, None] * steps
            clear = (room.house.clearance(along.reshape(-1, 2)).reshape(3, -1) > 0.18).all(axis=0)
            heading, offset = headings[clear.argmax()], offset + steps[clear.argmax()] * clear.any()
        held = camera | {"pitch": camera["pitch"] + rng.normal(0, nod)}
        cameras.append(
            PinholeView(heading + rng.normal(0, glance), offset=(offset[0], offset[1], 0.0), **held)
        )
    return cameras


def _hand_held(room: TrueRoom, rng: np.random.Generator) -> list[PinholeView]:
    """A narrow camera that someone waves about: mostly tipped down, and never quite upright."""
    yaw, wide, far = _any_yaw(rng), rng.uniform(55, 75), rng.choice([3.5, 4.5, 6, 10])
    turn, usual_pitch = rng.normal(0, 0.4), rng.uniform(-0.65, 0)
    return [
        PinholeView(
            yaw + i * turn + rng.normal(0, 0.2),
            usual_pitch + rng.normal(0, 0.25),
            (wide, 0.75 * wide),
            (0.35, far),
            roll=rng.normal(0, 0.12),
        )
        for i in range(rng.choice([1, 2, 4, 8, 14]))
    ]


def _photograph(room: TrueRoom, rng: np.random.Generator) -> list[PinholeView]:
    """A Kinect, tipped down and aimed as a person would aim it: at furniture that is a step or more away."""
    truth = room.truth
    things = ((truth.labels > Label.WALL) & (truth.labels != UNLABELLED) & (truth.range_m > 1)).mean(axis=0)
    interest = uniform_filter1d(things, len(things) // 6, mode="wrap").clip(1e-6) ** 3
    x, y, _ = truth.rays[0, rng.choice(len(interest), p=interest / interest.sum())]
    return [PinholeView(math.atan2(y, x), rng.normal(-0.17, 0.09), _KINECT_DEGREES, (0.5, 10.0))]


def _random(room: TrueRoom, rng: np.random.Generator) -> np.ndarray:
    return room.truth.range_m * blob_mask(rng, room.truth.range_m.shape, rng.uniform(0.2, 0.8), blobs=5)


RIGS: dict[str, RigSampler] = {
    "half": _rig(2, math.pi / 2, 0, FACE_DEGREES),
    "one_frame": _rig(1, 0, 0, (87, 58)),
    "pan": _pan,
    "motion": _motion,
    "hand_held": _hand_held,
    "photograph": _photograph,
    "middle1": _rig(1, 0, 0, _MATTERPORT_DEGREES),
    "middle3": _rig(3, math.tau / 3, 0, _MATTERPORT_DEGREES),
    "middle6": _rig(6, math.tau / 6, 0, _MATTERPORT_DEGREES),
    "top6": _rig(6, math.tau / 6, _MATTERPORT_TILT, _MATTERPORT_DEGREES),
    "bottom6": _rig(6, math.tau / 6, -_MATTERPORT_TILT, _MATTERPORT_DEGREES),
}
VIEWS: dict[str, ViewSampler] = {name: _through(rig) for name, rig in RIGS.items()} | {
    "random": _random,
    "all_round": sector(360),
    "rgbpano": _through(_rig(0, 0, 0, _MATTERPORT_DEGREES)),
    "rgbpano+1": _through(RIGS["middle1"]),
}
