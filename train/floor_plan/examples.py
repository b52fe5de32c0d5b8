"""One example: a window's image and its truth. The quick mapper makes most of them."""

import math
from typing import Any

import numpy as np
from scipy.ndimage import affine_transform, maximum_filter

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES, Label
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid
from im2pano3d_ros.networks.floor_plan.inputs import encode
from im2pano3d_ros.networks.floor_plan.sightings import OVERHEAD, TALL, Sightings
from im2pano3d_ros.networks.floor_plan.window import Window, wall_yaw
from im2pano3d_ros.sim.quick.building import DOORWAY, FLOOR, FURNITURE, WALL, largest_region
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
    resolution = 0.1 if rng.random() < 0.06 else 0.05
    mapper, laser = (
        QuickMapper(site.building, height, episode.map_from_true[0], resolution)
        for height in (site.robot_height, _LASER.height)
    )
    slam, examples, done = rng.choice(["none", "live", "whole"], p=[0.88, 0.08, 0.04]), [], 0
    if slam == "whole":
        _draw_whole_map(laser.grid, site, episode.map_from_true[0])
    for stop in episode.stops:
        poses, placed, done = episode.poses[done:stop], episode.map_from_true[done:stop], stop
        for sensor in episode.sensors:
            mapper.add(sensor, poses, placed)
        for quarter in range(4 * (slam == "live")):
            laser.add(_LASER._replace(yaw=quarter * math.pi / 2), poses[::4], placed[::4])
        if slam_map := None if slam == "none" else laser.grid:
            mapper.grid.cells[slam_map.cells == OCCUPIED] = OCCUPIED
        window, position = window_at(episode, stop, mapper.grid, side, rng)
        image = encode(window, mapper.grid, _remembered(mapper.sightings, position, rng), slam_map)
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
        "kinds": fine.tally(grid(site.kinds), _KINDS, 4)[..., :4],
        "room_type": coarse.tally(grid(site.room_types), _ROOMS, 4),
        "classes": coarse.tally(grid(site.classes), _CLASSES, 4)[..., : len(CLASS_NAMES)],
    }
    targets = {name: np.ascontiguousarray(each.transpose(2, 0, 1)) for name, each in counts.items()}
    return {"inputs": {"image": image}, "robot": window.place_of(position).astype(np.float32), **targets}


def _draw_whole_map(grid: Grid, site: Site, map_from_true: np.ndarray) -> None:
    """Draw a laser's map of the whole building, as a robot that localises in one has."""
    building, turn_back = site.building, map_from_true[:, :2].T
    solid = building.obstacles(_LASER.height)
    free = largest_region((site.kinds > 0) & ~solid)
    truth = building.grid(np.select([free, solid & maximum_filter(free, 3)], [FREE, OCCUPIED], UNKNOWN))
    first = turn_back @ (grid.origin + grid.resolution / 2 - map_from_true[:, 2]) - truth.origin
    steps = turn_back[::-1, ::-1] * grid.resolution / truth.resolution
    offset = first[::-1] / truth.resolution - 0.5
    affine_transform(truth.cells, steps, offset, output=grid.cells, order=0, cval=UNKNOWN)


def _remembered(sightings: Sightings, position: np.ndarray, rng: np.random.Generator) -> Sightings:
    """Sightings are noted only when a prediction is made, which some programs do seldom."""
    points, bits = sightings
    reach_m = rng.choice([np.inf, rng.uniform(2, 6), 0], p=[0.65, 0.23, 0.12])
    near = np.hypot(*(points - position).T) < reach_m
    heights_only = bits & (TALL | OVERHEAD) if rng.random() < 0.5 else np.zeros_like(bits)
    return Sightings(points, np.where(near, bits, heights_only))
