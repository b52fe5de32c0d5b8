"""A robot's working day: rounds of a house with people about, parking, drift and camera restarts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from scipy.ndimage import binary_dilation

from im2pano3d_ros.classes import Label
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, center_of, values_at
from im2pano3d_ros.geometry.poses import inverse, level_pose, yaw_of
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import House
from im2pano3d_ros.sim.robot import Tour
from im2pano3d_ros.sim.scene import SceneBuilder

BASE_FROM_OPTICAL = optical_pose((0.1, 0, 0.6), 0)

_ROUND_S, _PARKED_S = 1200.0, 240.0
"""The robot parks for the end of each round."""
_RESTART_EVERY_S, _RESTART_S = 420.0, 8.0
_PEOPLE = ((0.3, -2.5), (0.6, 1.7))
"""Each follows the robot's route: from what share of the way round, and how much faster."""
_PERSONAL_SPACE_M = 0.7


class Odometry:
    """Overstates each step and turn by `drift`, and veers by as many radians every five metres.

    A localiser puts the pose in the map right after each `loop_m` driven, and leaves it alone in between.
    """

    def __init__(self, map_from_base: np.ndarray, drift: float = 0.02, loop_m: float = 10.0) -> None:
        self.world_from_base, self.map_from_world = map_from_base, np.eye(4)
        self._true, self._drift, self._loop_m, self._driven_m = map_from_base, drift, loop_m, 0.0

    def move_to(self, map_from_base: np.ndarray) -> None:
        step, self._true = inverse(self._true) @ map_from_base, map_from_base
        metres, scale = math.hypot(*step[:2, 3]), 1 + self._drift
        wrong = self.world_from_base @ level_pose(
            step[:3, 3] * scale, yaw_of(step) * scale + self._drift * metres / 5
        )
        self.world_from_base = level_pose(wrong[:3, 3], yaw_of(wrong))
        self._driven_m += metres
        if self._driven_m >= self._loop_m:
            self.close_loop()

    def close_loop(self) -> None:
        self.map_from_world, self._driven_m = self._true @ inverse(self.world_from_base), 0.0

    def report(self, frame: Frame) -> Frame:
        """A frame taken at the true pose, as the robot would report it."""
        pose = self.world_from_base @ inverse(self._true) @ frame.pose
        return replace(frame, pose=pose, base_pose=self.world_from_base, map_from_world=self.map_from_world)


def working_day(house: House, camera: DepthCamera, rate_hz: float) -> Iterator[Frame]:
    """Frames without end, stamped from 0. The map frame is the house's own."""
    tour = Tour(house)
    odometry = Odometry(_base_at(tour, 0))
    for seconds in (number / rate_hz for number in count()):
        rounds, into_round_s = divmod(seconds, _ROUND_S)
        base = _base_at(tour, rounds * (_ROUND_S - _PARKED_S) + min(into_round_s, _ROUND_S - _PARKED_S))
        odometry.move_to(base)
        if seconds % _RESTART_EVERY_S < _RESTART_EVERY_S - _RESTART_S:
            frame = camera.capture(house.scene, base @ BASE_FROM_OPTICAL, seconds)
            yield odometry.report(_with_people(frame, camera, tour))


def false_share(grid: Grid, truth: Grid, tolerance_cells: int = 1) -> float:
    """The share of observed cells that have no true cell of their kind within a tolerance."""
    cells = np.argwhere(grid.cells != UNKNOWN)
    values, centers = grid.cells[tuple(cells.T)], center_of(grid, cells[:, ::-1])
    wrong = 0.0
    for value in FREE, OCCUPIED:
        near = binary_dilation(truth.cells == value, np.ones((2 * tolerance_cells + 1,) * 2, bool))
        wrong += np.count_nonzero(
            values_at(replace(truth, cells=near.view(np.int8)), centers[values == value]) != 1
        )
    return wrong / len(values)


def _base_at(tour: Tour, seconds: float) -> np.ndarray:
    x, y, yaw = tour.pose_at(seconds)
    return level_pose(np.array([x, y, 0]), yaw)


def _with_people(frame: Frame, camera: DepthCamera, tour: Tour) -> Frame:
    places = [tour.pose_at(start * tour.duration_s + pace * frame.stamp) for start, pace in _PEOPLE]
    places = [at for at in places if _PERSONAL_SPACE_M < math.dist(at[:2], frame.pose[:2, 3]) < 6]
    if not places:
        return frame
    builder = SceneBuilder()
    for x, y, yaw in places:
        builder.solid("box", (x, y, 0), (0.25, 0.45, 1.7), Label.OBJS, (200, 60, 50), yaw)
    people = replace(camera, noise=0).capture(builder.build(), frame.pose, frame.stamp)
    nearer = people.depth < frame.depth
    assert people.color is not None and frame.color is not None
    color = np.where(nearer[..., None], people.color, frame.color)
    return replace(frame, depth=np.where(nearer, people.depth, frame.depth), color=color)
