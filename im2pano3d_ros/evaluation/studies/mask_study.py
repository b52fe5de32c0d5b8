"""Drives to goals in unmapped space on NavFn's costs, with the costmap mask and without."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from im2pano3d_ros.evaluation.exploration.comparison import saving
from im2pano3d_ros.evaluation.exploration.rover import Rover
from im2pano3d_ros.evaluation.exploration.trial import DECISION_S
from im2pano3d_ros.evaluation.studies.navfn import INSCRIBED, apply_mask, cheapest_path, costmap
from im2pano3d_ros.evaluation.tables import markdown
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, Grid, cell_centers, cell_of, values_at
from im2pano3d_ros.geometry.poses import bearing, wrap
from im2pano3d_ros.planning.costmap_mask import costmap_mask
from im2pano3d_ros.sim.truth import Truth
from im2pano3d_ros.sim.world import CONFIG, World

_LEAST_DISTANCE_M, _ARRIVED_M, _LIMIT_S = 5.0, 0.4, 300.0
_LIDAR_HEIGHT_M, _LIDAR_RANGE_M, _LIDAR_RAYS = 0.2, 8.0, 720
_BLIND_TURN_RAD = 0.6
_HEADER = (
    "sensors",
    "mask off, s",
    "on, s",
    "saved",
    "over 5% faster",
    "over 5% slower",
    "arrived, off and on",
)


class LidarMap:
    """A perfect SLAM map from a lidar that sees all round, and everything up to its own height."""

    def __init__(self, slice_of_world: Grid) -> None:
        self._truth = slice_of_world
        self.grid = dataclasses.replace(slice_of_world, cells=np.full_like(slice_of_world.cells, UNKNOWN))

    def scan(self, position: np.ndarray) -> None:
        angles = np.arange(_LIDAR_RAYS) * math.tau / _LIDAR_RAYS
        steps = np.arange(0, _LIDAR_RANGE_M, self.grid.resolution / 2)
        points = position + np.column_stack([np.cos(angles), np.sin(angles)])[:, None] * steps[:, None]
        values = values_at(self._truth, points)
        blocked = values != FREE
        reached = blocked.cumsum(axis=1) - blocked == 0
        columns, rows = cell_of(self.grid, points[reached]).T
        self.grid.cells[rows, columns] = values[reached]


def drive(
    extrapolator: Extrapolator,
    world: World,
    start: np.ndarray,
    goal: np.ndarray,
    lidar: LidarMap | None,
    masked: bool,
) -> float:
    """Seconds to the goal; infinite if the robot does not get there."""
    extrapolator.reset()
    rover = Rover(world, start, lambda frame, _: extrapolator.add(frame))
    centers = cell_centers(world.truth.grid)
    while math.dist(rover.position, goal) > _ARRIVED_M:
        snapshot = extrapolator.snapshot()
        assert snapshot is not None
        known = dataclasses.replace(world.truth.grid, cells=values_at(snapshot.grid, centers))
        if lidar:
            lidar.scan(rover.position)
            np.maximum(known.cells, lidar.grid.cells, out=known.cells)
        cost = costmap(known, CONFIG.robot_radius, CONFIG.mask_inflation_radius)
        if masked:
            occupancy = extrapolator.predict(snapshot).occupancy
            cost = apply_mask(cost, costmap_mask(occupancy, known, CONFIG.mask_inflation_radius))
        # Standing in for Nav2's recoveries: the robot may leave an inflation that has grown over it.
        cost[(cost == INSCRIBED) & (np.linalg.norm(centers - rover.position, axis=-1) < 0.12)] = INSCRIBED - 1
        corners = cheapest_path(known, cost, rover.position, goal)[6::6][:3]
        if not len(corners) or rover.seconds > _LIMIT_S:
            return math.inf
        heading = float(bearing(corners[0] - rover.position))
        # It looks before it drives, as a controller would stop at what the turn brings into view.
        if abs(wrap(heading - rover.yaw)) > _BLIND_TURN_RAD:
            rover.follow(corners[:0], heading, math.inf)
            corners = corners[:1] if values_at(known, corners[0]) == FREE else corners[:0]
        rover.follow(corners, None, DECISION_S)
    return rover.seconds


def errands(world: World) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    poses = world.starts(400)
    for start, goal in zip(poses[::2], poses[1::2, :2], strict=True):
        if math.dist(start[:2], goal) > _LEAST_DISTANCE_M:
            yield start, goal


def _row(name: str, seconds: np.ndarray) -> list[str]:
    off, on = seconds[np.isfinite(seconds).all(axis=1)].T
    arrived = " and ".join(map(str, np.isfinite(seconds).sum(axis=0)))
    means = (f"{each.mean():.0f}" if len(each) else "" for each in (off, on))
    counts = f"{(on < 0.95 * off).sum()}", f"{(on > 1.05 * off).sum()}"
    return [name, *means, saving(on, off), *counts, f"{arrived} of {len(seconds)}"]


def study(worlds: Sequence[World], goals: int, weights: str, report: Callable[[str], None]) -> str:
    """A table. `report` is told of each pair of drives."""
    extrapolator = Extrapolator(dataclasses.replace(CONFIG, weights=weights))
    seconds: dict[str, list[list[float]]] = {"camera only": [], "with a lidar": []}
    for world in worlds:
        low = Truth(world.scene, CONFIG.robot_radius, _LIDAR_HEIGHT_M, world.indoors).grid
        for start, goal in islice(errands(world), goals):
            for has_lidar, (sensors, times) in enumerate(seconds.items()):
                runs = ((LidarMap(low) if has_lidar else None, masked) for masked in (False, True))
                times.append([drive(extrapolator, world, start, goal, *run) for run in runs])
                report(f"{world.name}, {sensors}: {times[-1][0]:.0f} s without, {times[-1][1]:.0f} s with")
    return markdown(_HEADER, (_row(name, np.reshape(times, (-1, 2))) for name, times in seconds.items()))
