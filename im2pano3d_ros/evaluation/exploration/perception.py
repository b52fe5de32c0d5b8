"""What the simulated robot makes of its camera: through the whole pipeline, or through a fast stand-in."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import cast

import numpy as np

from im2pano3d_ros.evaluation.exploration.coverage import Coverage
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.geometry.grid import FREE, Grid, cell_of, crop
from im2pano3d_ros.geometry.poses import optical_pose, yaw_of
from im2pano3d_ros.mapping.snapshot import BuildingLayers, LocalScene, Mount, Snapshot
from im2pano3d_ros.networks.floor_plan.predictor import FloorPlanPredictor, LastRun
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.quick.mapper import QuickMapper, Sensor
from im2pano3d_ros.sim.truth import SIDE_M
from im2pano3d_ros.sim.working_day import Odometry
from im2pano3d_ros.sim.world import CONFIG, World

CAMERA = DepthCamera(96, 56, math.radians(87), max_range=CONFIG.max_range)
CAMERA_HEIGHT_M = 0.6

_TRAIL_STEP_M = 0.1
_IN_SIGHT_CELLS = 4
"""A class is in sight once this much of it has been seen: a face 0.4 m wide."""


class Perception(ABC):
    """Rays cast from the true pose judge when the class `sought` is in sight."""

    def __init__(self, world: World, camera_yaw: float, sought: int | None) -> None:
        self.world, self.sought = world, sought
        self.found_s = math.inf
        self.floor_seen_s = np.full(len(world.truth.reachable_floor), np.inf)
        """When each point of the reachable floor was first seen."""
        self._quick = QuickMapper(world.building, CONFIG.robot_height, np.eye(2, 3), SIDE_M)
        self._sensor = Sensor(
            CAMERA_HEIGHT_M, camera_yaw, 0.0, CAMERA.horizontal_fov, max_range=CAMERA.max_range
        )

    def see(self, true_base: np.ndarray, odometry: Odometry, seconds: float) -> None:
        self._quick.add(self._sensor, np.array([[*true_base[:2, 3], yaw_of(true_base)]]), np.eye(2, 3)[None])
        if self.sought and np.count_nonzero(self._quick.sightings.bits >> self.sought & 1) >= _IN_SIGHT_CELLS:
            self.found_s = min(self.found_s, seconds)

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def floor_plan(self, snapshot: Snapshot) -> FloorPlan: ...


class QuickPerception(Perception):
    """Those rays also make the map, with true classes. The floor-plan network gets no panorama or volume."""

    def __init__(
        self, world: World, predictor: FloorPlanPredictor, camera_yaw: float = 0.0, sought: int | None = None
    ) -> None:
        super().__init__(world, camera_yaw, sought)
        self._predictor, self._base, self._seconds, self._frames = predictor, np.eye(4), 0.0, 0
        grid, self._trail, self._last_run = self._quick.grid, np.empty((0, 2)), LastRun()
        self._floor = cell_of(grid, world.truth.reachable_floor) @ np.array([1, grid.cells.shape[1]])

    def see(self, true_base: np.ndarray, odometry: Odometry, seconds: float) -> None:
        super().see(true_base, odometry, seconds)
        self._base, self._seconds, self._frames = true_base, seconds, self._frames + 1
        if not len(self._trail) or math.dist(self._trail[-1], true_base[:2, 3]) >= _TRAIL_STEP_M:
            self._trail = np.vstack([self._trail, true_base[:2, 3]])
        is_seen = self._quick.grid.cells.take(self._floor) == FREE
        np.minimum(self.floor_seen_s, seconds, out=self.floor_seen_s, where=is_seen)

    def snapshot(self) -> Snapshot:
        grid, sensor = self._quick.grid, self._sensor
        optics = sensor.horizontal_fov, sensor.vertical_fov, sensor.max_range
        return Snapshot(
            stamp=self._seconds,
            version=self._frames,
            base_position=self._base[:2, 3],
            base_yaw=yaw_of(self._base),
            mounts=(Mount(np.array([0, 0, sensor.height]), sensor.yaw, sensor.pitch, *optics),),
            trail=self._trail,
            local=cast(LocalScene, None),
            building=cast(BuildingLayers, PlainLayers(Grid(grid.cells.copy(), grid.origin, grid.resolution))),
        )

    def floor_plan(self, snapshot: Snapshot) -> FloorPlan:
        return self._predictor(snapshot, sightings=self._quick.sightings, last_run=self._last_run)


class CameraPerception(Perception):
    """Rendered frames go through an `Extrapolator`. They carry true labels if a class is sought."""

    def __init__(
        self, world: World, extrapolator: Extrapolator, camera_yaw: float = 0.0, sought: int | None = None
    ) -> None:
        super().__init__(world, camera_yaw, sought)
        self.extrapolator = extrapolator.with_empty_maps()
        self.extrapolator.set_slam_map(world.slam_map)
        self._base_from_optical = optical_pose((0, 0, CAMERA_HEIGHT_M), camera_yaw)
        self._coverage = Coverage(world.truth.reachable_floor)
        self.floor_seen_s = self._coverage.seen_s

    def see(self, true_base: np.ndarray, odometry: Odometry, seconds: float) -> None:
        super().see(true_base, odometry, seconds)
        pose, labels = true_base @ self._base_from_optical, self.sought is not None
        frame = odometry.report(CAMERA.capture(self.world.scene, pose, seconds, color=False, labels=labels))
        self.extrapolator.add(frame)
        self._coverage.add(frame, pose)

    def snapshot(self) -> Snapshot:
        snapshot = self.extrapolator.snapshot()
        assert snapshot is not None
        return snapshot

    def floor_plan(self, snapshot: Snapshot) -> FloorPlan:
        return self.extrapolator.predict(snapshot).floor_plan


@dataclass(frozen=True, eq=False)
class PlainLayers:
    """The layers that planning reads, from a grid alone: the floor has been seen wherever a cell is free."""

    grid: Grid

    @property
    def floor_seen(self) -> np.ndarray:
        return self.grid.cells == FREE

    @property
    def voids(self) -> np.ndarray:
        return np.zeros(self.grid.cells.shape, bool)

    def near(self, center: np.ndarray, radius_m: float) -> "PlainLayers":
        corners = cell_of(self.grid, center + np.array([[-radius_m], [radius_m]]))
        return PlainLayers(crop(self.grid, *corners.clip(0, self.grid.cells.shape[::-1])))
