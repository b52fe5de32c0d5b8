"""The frames that are timed, and what a mapper has seen before them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, product
from pathlib import Path

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.robot import Tour
from im2pano3d_ros.sim.scene import Scene, SceneBuilder

VGA = DepthCamera(640, 480, noise=1.0)
_KINECT = replace(VGA, horizontal_fov=math.radians(63))
_QUICK = replace(VGA, width=128, height=96)
"""For the untimed frames. It gives the map as many samples as VGA does."""
_CAMERA_HEIGHT_M = 0.9
_ROOM_M, _ROOMS = 6.0, (10, 5)

Route = Callable[[float], tuple[float, float, float]]
"""From seconds to x, y and yaw."""


@dataclass(frozen=True)
class Case:
    name: str
    before: Callable[[], list[Frame]]
    frames: Callable[[int], list[Frame]]
    """Of how many. They are made on demand, since all the cases' together would take gigabytes."""


def first_frames() -> Case:
    return Case(
        "640 x 480, the first frames", list, lambda count: _film(*_home(), VGA, np.arange(count) / 30)
    )


def parked() -> Case:
    """It has stood for a few seconds already."""

    def film(stamps: np.ndarray) -> list[Frame]:
        scene, route = _home()
        return _film(scene, lambda _: route(60), VGA, stamps)

    return Case(
        "640 x 480, parked",
        lambda: _first_minute() + film(np.arange(60, 64, 0.3)),
        lambda count: film(64 + np.arange(count) / 30),
    )


def driving() -> Case:
    return _after_a_minute("640 x 480, driving", VGA)


def office_floor() -> Case:
    def frames(count: int) -> list[Frame]:
        return _film(_office(), _office_route, VGA, len(_explored_office()) / 2 + np.arange(count) / 30)

    area = math.prod(_ROOMS) * _ROOM_M**2
    return Case(f"640 x 480, an explored office floor of {area:.0f} m²", _explored_office, frames)


def simulated() -> list[Case]:
    return [
        _after_a_minute("320 x 240, driving", replace(VGA, width=320, height=240)),
        driving(),
        _after_a_minute("1280 x 720, driving", replace(VGA, width=1280, height=720)),
        first_frames(),
        parked(),
        _after_a_minute("640 x 480, fast", VGA, pace=5),
        _after_a_minute("640 x 480, 63 degrees, half a second apart", _KINECT, rate_hz=2),
        office_floor(),
    ]


def recorded(path: Path) -> Case:
    def frames(count: int) -> list[Frame]:
        with Recording(path) as recording:
            return list(islice(recording.frames(), count))

    height, width = frames(1)[0].depth.shape
    return Case(f"{width} x {height}, {path.resolve().name}", list, frames)


def _after_a_minute(name: str, camera: DepthCamera, pace: float = 1, rate_hz: float = 30) -> Case:
    def frames(count: int) -> list[Frame]:
        scene, route = _home()
        return _film(
            scene, lambda at_s: route(60 + (at_s - 60) * pace), camera, 60 + np.arange(count) / rate_hz
        )

    return Case(name, _first_minute, frames)


def _film(scene: Scene, route: Route, camera: DepthCamera, stamps: Iterable[float]) -> list[Frame]:
    places = ((float(stamp), *route(stamp)) for stamp in stamps)
    return [
        camera.capture(scene, optical_pose((x, y, _CAMERA_HEIGHT_M), yaw), at) for at, x, y, yaw in places
    ]


@cache
def _home() -> tuple[Scene, Route]:
    house = generate_house(3, "home")
    return house.scene, Tour(house).pose_at


@cache
def _first_minute() -> list[Frame]:
    return _film(*_home(), _QUICK, np.arange(0, 60, 0.5))


@cache
def _office() -> Scene:
    """A grid of rooms, each with two desks and a doorway to every neighbour."""
    builder, (right, back) = SceneBuilder(), np.multiply(_ROOMS, _ROOM_M)
    builder.box((0, 0, -0.1), (right, back, 0), Label.FLOOR)
    builder.box((0, 0, 2.6), (right, back, 2.7), Label.CEILING)
    for column, row, axis in product(range(_ROOMS[0] + 1), range(_ROOMS[1] + 1), (0, 1)):
        with builder.at(column * _ROOM_M, row * _ROOM_M, yaw=axis * math.pi / 2):
            half_door = 0 if (row, column)[axis] in (0, _ROOMS[1 - axis]) else 0.5
            builder.box((0, -0.05, 0), (_ROOM_M / 2 - half_door, 0.05, 2.6), Label.WALL)
            builder.box((_ROOM_M / 2 + half_door, -0.05, 0), (_ROOM_M, 0.05, 2.6), Label.WALL)
            builder.box((0.05, -0.85, 0.7), (1.65, -0.05, 0.74), Label.TABLE)
    return builder.build()


def _office_route(seconds: float) -> tuple[float, float, float]:
    """Up and down the rows of rooms, spinning: eight seconds and two turns for each room."""
    rooms = [
        (_ROOMS[0] - 1 - column if row % 2 else column, row) for row, column in np.ndindex(*_ROOMS[::-1])
    ]
    along = np.array([*rooms, *rooms[-2::-1]]).T
    x, y = ((np.interp(seconds / 8, range(len(axis)), axis) + 0.5) * _ROOM_M for axis in along)
    return x, y, seconds * math.pi / 2


@cache
def _explored_office() -> list[Frame]:
    return _film(_office(), _office_route, _QUICK, np.arange(0, 8 * math.prod(_ROOMS), 0.5))
