"""The simulated robot: it turns and drives by its own odometry, and takes frames as it goes."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from im2pano3d_ros.geometry.grid import values_at
from im2pano3d_ros.geometry.poses import bearing, level_pose, wrap, yaw_of
from im2pano3d_ros.sim.truth import SIDE_M
from im2pano3d_ros.sim.working_day import Odometry
from im2pano3d_ros.sim.world import CONFIG, World

_FRAME_S = 0.5


class Rover:
    """`on_frame` gets the base's true pose, the odometry and the time. `drift` is that of `Odometry`."""

    def __init__(
        self,
        world: World,
        start: np.ndarray,
        on_frame: Callable[[np.ndarray, Odometry, float], None],
        drift: float = 0.0,
    ) -> None:
        self._world, self._on_frame = world, on_frame
        self._true = level_pose(np.array([*start[:2], 0]), start[2])
        self._odometry = Odometry(self._true, drift)
        self._frame_s = 0.0
        self._touching = False
        self.seconds = 0.0
        self.collisions = 0
        self.trail = [self._true[:2, 3]]
        """Where it really was."""
        self._capture()

    @property
    def position(self) -> np.ndarray:
        """Where it believes it is in the map."""
        return (self._odometry.map_from_world @ self._odometry.world_from_base)[:2, 3]

    @property
    def yaw(self) -> float:
        return yaw_of(self._odometry.map_from_world @ self._odometry.world_from_base)

    def follow(self, corners: np.ndarray, yaw: float | None, seconds: float) -> None:
        """Drive from corner to corner, turning on the spot at each, and then face `yaw`; for at most `seconds`."""
        began, until = self.seconds, self.seconds + seconds
        for corner in corners:
            self._move(0, wrap(float(bearing(corner - self.position)) - self.yaw), until)
            self._move(math.dist(corner, self.position), 0, until)
        if yaw is not None:
            self._move(0, wrap(yaw - self.yaw), until)
        self.seconds = max(self.seconds, began + 0.1)
        self._capture()

    def _move(self, metres: float, radians: float, until: float) -> None:
        duration = metres / CONFIG.drive_speed + abs(radians) / CONFIG.turn_speed
        end = min(self.seconds + duration, until)
        while end - self.seconds > 1e-9:
            if self.seconds >= self._frame_s + _FRAME_S - 1e-9:
                self._capture()
            share = (min(end, self._frame_s + _FRAME_S) - self.seconds) / duration
            self.seconds += share * duration
            self._step(share * metres, share * radians)

    def _step(self, metres: float, radians: float) -> None:
        self._true = self._true @ level_pose(np.array([metres, 0, 0]), radians)
        self._odometry.move_to(self._true)
        if metres:
            passed = np.linspace(self.trail[-1], self._true[:2, 3], 4)
            truth, radius = self._world.truth, CONFIG.robot_radius
            is_close = values_at(replace(truth.grid, cells=truth.room_m), passed).min() < radius + 2 * SIDE_M
            touching = bool(is_close and truth.clearance_m(passed).min() < radius)
            self.collisions += touching and not self._touching
            self._touching = touching
            self.trail.append(passed[-1])

    def _capture(self) -> None:
        self._frame_s = self.seconds
        self._on_frame(self._true, self._odometry, self.seconds)
