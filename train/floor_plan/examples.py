"""One example: a window's image and its truth. The quick mapper makes most of them."""

import math
from typing import Any

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES, Label
from im2pano3d_ros.geometry.grid import OCCUPIED, Grid, cell_of, center_of
from im2pano3d_ros.networks.floor_plan.inputs import encode
from im2pano3d_ros.networks.floor_plan.sightings import OVERHEAD, TALL, Sightings
from im2pano3d_ros.networks.floor_plan.window import Window, wall_yaw
from im2pano3d_ros.sim.quick.building import DOORWAY, FLOOR, FURNITURE, WALL
from im2pano3d_ros.sim.quick.mapper import QuickMapper, Sensor
from im2pano3d_train.floor_plan.episodes import Episode, Site, draw_episode

Example = dict[str, Any]
SAMPLES = 16
"""Targets count how many of this many points in a cell are of each kind."""

_BYTES = np.arange(256)[:, None]
_KINDS = _BYTES & np.array([FLOOR, WALL, FURNITURE, DOORWAY, 0, 0, 0, 0]) > 0
_ROOMS = np.arange(len(ROOM_TYPES)) == _BYTES
_CLASSES = np.arange(16) == _BYTES
_CLASSES[: len(CLASS_NAMES), Label.CEILING] = True
_LASER = Sensor(height=0.22, horizontal_fov=math.pi / 2, vertical_fov=0.02, max_range=8.0)


def quick_examples(site: Site, rng: np.random.Generator, side: int) -> list[Example]:
    """The examples from one drive, with or without a laser's map."""
    episode = draw_episode(site, rng)
    mapper = QuickMapper(
        site.building, site.robot_height, episode.map_from_true[0], 0.1 if rng.random() < 0.06 else 0.05
    )
    slam, examples, done = rng.choice(["none", "live", "whole"], p=[0.86, 0.09, 0.05]), [], 0
    if slam == "whole":
        _add_outline(mapper.grid, site, episode.map_from_true[0])
    for stop in episode.stops:
        poses, placed, done = episode.poses[done:stop], episode.map_from_true[done:stop], stop
        for sensor in episode.sensors:
            mapper.add(sensor, poses, placed)
        for quarter in range(4 * (slam == "live")):
            mapper.add(_LASER._replace(yaw=quarter * math.pi / 2), poses[::4], placed[::4], is_laser=True)
        window, position = window_at(episode, stop, mapper.grid, side, rng)
        image = encode(window, mapper.grid, _remembered(mapper.sightings, position, rng))
        examples.append(example(site, episode.map_from_true[stop - 1], window, position, image))
    return examples


def window_at(
    episode: Episode, stop: int, grid: Grid, side: int, rng: np.random.Generator
) -> tuple[Window, np.ndarray]:
    """The window after `stop` frames, shifted, turned and mirrored at random; and the robot's place in the map."""
    position = episode.map_from_true[stop - 1] @ np.append(episode.poses[stop - 1, :2], 1)
    yaw = wall_yaw(grid, position) + rng.integers(4) * math.pi / 2
    corner, axes, _ = Window.around(position + rng.uniform(-1.6, 1.6, 2), yaw, side)
    return Window(corner, axes[:, ::-1].copy() if rng.random() < 0.5 else axes, side), position


def example(
    site: Site, map_from_true: np.ndarray, window: Window, position: np.ndarray, image: np.ndarray
) -> Example:
    turn_back, grid = map_from_true[:, :2].T, site.building.grid
    fine = Window(turn_back @ (window.corner - map_from_true[:, 2]), turn_back @ window.axes, window.side)
    coarse = Window(fine.corner, 2 * fine.axes, fine.side // 2)
    counts = {
        "kinds": fine.count(grid(site.kinds), _KINDS, 4)[..., :4],
        "room_type": coarse.count(grid(site.room_types), _ROOMS, 4),
        "classes": coarse.count(grid(site.classes), _CLASSES, 4)[..., : len(CLASS_NAMES)],
    }
    targets = {name: np.ascontiguousarray(each.transpose(2, 0, 1)) for name, each in counts.items()}
    return {"inputs": {"image": image}, "robot": window.place_of(position).astype(np.float32), **targets}


def _add_outline(grid: Grid, site: Site, map_from_true: np.ndarray) -> None:
    """Draw a laser's map of the whole building, as a robot that localises in one has."""
    floor = site.kinds & FLOOR > 0
    beside = np.roll(floor, 1, 0) | np.roll(floor, -1, 0) | np.roll(floor, 1, 1) | np.roll(floor, -1, 1)
    cells = np.argwhere(beside & site.building.obstacles(_LASER.height))[:, ::-1]
    cells = cell_of(
        grid, center_of(site.building.grid(floor), cells) @ map_from_true[:, :2].T + map_from_true[:, 2]
    )
    grid.cells[tuple(cells.clip(0, np.array(grid.cells.shape[::-1]) - 1).T[::-1])] = OCCUPIED


def _remembered(sightings: Sightings, position: np.ndarray, rng: np.random.Generator) -> Sightings:
    """Sightings are noted only when a prediction is made, which some programs do seldom."""
    points, bits = sightings
    reach_m = rng.choice([np.inf, rng.uniform(2, 6), 0], p=[0.65, 0.23, 0.12])
    near = np.hypot(*(points - position).T) < reach_m
    heights_only = bits & (TALL | OVERHEAD) if rng.random() < 0.5 else np.zeros_like(bits)
    return Sightings(points, np.where(near, bits, heights_only))
