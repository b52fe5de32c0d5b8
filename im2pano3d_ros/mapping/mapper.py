"""Fusion: the one writer of both maps."""

import logging
import math
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping import body, cells, overlay, sampling
from im2pano3d_ros.mapping.building import Building
from im2pano3d_ros.mapping.clearing import TICK_S, Pass
from im2pano3d_ros.mapping.corrections import Corrections
from im2pano3d_ros.mapping.floor import Floor
from im2pano3d_ros.mapping.ground import CELL_M, classify, find_levels
from im2pano3d_ros.mapping.local_map import BLOCK_SIZE_M, LocalMap
from im2pano3d_ros.mapping.poses import yaw_of
from im2pano3d_ros.mapping.rig import Rig
from im2pano3d_ros.mapping.snapshot import Grid, Snapshot
from im2pano3d_ros.mapping.track import Track
from im2pano3d_ros.mapping.validation import checked
from im2pano3d_ros.settings.mapping import MappingSettings

_log = logging.getLogger(__name__)
_IDENTITY = np.eye(4)


class Mapper:
    """Frames in, snapshots out, from any thread. `settings` may be replaced by ones that differ where `live`."""

    def __init__(self, settings: MappingSettings) -> None:
        self.settings = settings
        self._lock = Lock()
        self._slam_obstacles = np.zeros((0, 2), np.int32)
        self._epoch = 0
        self.reset()

    def reset(self) -> None:
        with self._lock:
            self._rig, self._track, self._floor = Rig(), Track(), Floor()
            self._local, self._corrections = LocalMap(), Corrections()
            self._snapshot: Snapshot | None = None
            self._start_building()

    def add(self, frame: Frame) -> None:
        frame = checked(frame)
        with self._lock:
            self._rig.check(frame)
            self._track.check(
                frame, self._map_from_world if frame.map_from_world is None else frame.map_from_world
            )
            self._snapshot = None
            self._fuse(frame)

    def snapshot(self) -> Snapshot | None:
        with self._lock:
            if self._snapshot is None and self._track.base is not None:
                self._snapshot = self._freeze(self._track.base)
            return self._snapshot

    def set_slam_map(self, grid: Grid | None) -> None:
        found = (
            self._slam_obstacles[:0]
            if grid is None
            else overlay.obstacle_cells(grid, self.settings.grid_resolution)
        )
        with self._lock:
            if not np.array_equal(found, self._slam_obstacles):
                self._slam_obstacles, self._snapshot = found, None

    @property
    def _map_from_world(self) -> np.ndarray:
        known = self._corrections.map_from_world
        return _IDENTITY if known is None else known

    def _start_building(self) -> None:
        self._building = Building(self.settings)
        self._epoch += 1

    def _fuse(self, frame: Frame) -> None:
        settings, track, floor = self.settings, self._track, self._floor
        base = self._rig.base_of(frame, track.base)
        moved_m = self._localise(frame, base)
        camera, elapsed_s = self._rig.hear(frame)

        view = sampling.sample(frame, settings.max_range, camera.reach)
        body.remove_body(view, base[:2, 3], floor.z, settings)
        low, high = body.extent(view, frame.pose[:2, 3], CELL_M)
        revisions = floor.revisions
        ground = floor.follow(frame, view, find_levels(view, low, high), moved_m)
        if floor.revisions != revisions and self._building.submaps:
            self._start_building()
        self._rig.place(frame, base, floor.z)

        ticks = round(min(max(elapsed_s, 1 / 90), 0.5) / TICK_S) if sampling.is_informative(view) else 0
        optical_from_world = np.linalg.inv(frame.pose)
        reach_m = min(camera.reach.depth_m, settings.max_range)
        how = Pass(
            optical_from_world.astype(np.float32),
            _IDENTITY.astype(np.float32),
            BLOCK_SIZE_M,
            *np.array([reach_m, floor.z, track.odometer_m], np.float32),
            ticks,
            True,
        )
        self._local.forget(track.clock_s - settings.memory_time, track.odometer_m - settings.memory_distance)
        self._local.fuse(frame, view, how, track.clock_s)

        drops = classify(view, ground, settings.step_height, settings.robot_height)
        map_from_world = self._map_from_world
        world_from_map = np.linalg.inv(map_from_world)
        position = map_from_world[:3] @ (*base[:2, 3], floor.z, 1)
        how = how._replace(
            optical_from_map=(optical_from_world @ world_from_map).astype(np.float32),
            world_from_map=world_from_map.astype(np.float32),
            block_size_m=np.float32(math.hypot(6 * settings.grid_resolution, settings.robot_height + 0.2)),
            floor_z=np.float32(position[2]),
            refine=False,
        )
        self._building.visit(position, settings.robot_radius, track.odometer_m, frame.stamp)
        self._building.fuse(view, ground, how, map_from_world, settings.robot_height, drops > 0)

    def _localise(self, frame: Frame, base: np.ndarray) -> float:
        """Bring the maps into line with the frame's pose and correction. Returns how far the odometer moved."""
        track, corrections = self._track, self._corrections
        was_reset = track.base is not None and corrections.is_odometry_reset(
            frame.map_from_world, base, track.base
        )
        moved_m = track.advance(frame, base)
        if was_reset:
            _log.warning(
                "The local map was reset, because odometry jumped while the robot stayed where it was."
            )
            self._local.clear()
            self._building.close()
            corrections.map_from_world = frame.map_from_world
            corrections.break_path(track.odometer_m, lost=False)
        elif frame.map_from_world is not None:
            corrections.follow(frame.map_from_world, base, track.odometer_m, self._building)
        return moved_m

    def _freeze(self, base: np.ndarray) -> Snapshot:
        layers, base = self._building.layers, self._map_from_world @ base
        bits = layers.whole.copy()
        return Snapshot(
            stamp=self._track.stamp,
            base_position=base[:2, 3],
            base_yaw=yaw_of(base),
            mounts=self._rig.mounts(self.settings.max_range),
            draw_canvas=self._local.freeze(self._track.viewpoint(), self._floor.z, self._map_from_world),
            draw_grid=partial(
                _grid, bits, (layers.column, layers.row), layers.resolution, self._slam_obstacles
            ),
            draw_floor_seen=lambda: (bits & cells.FLOOR_SEEN) != 0,
            map_from_world=self._corrections.map_from_world,
            anchors=self._building.anchors,
            epoch=self._epoch,
        )


def _grid(bits: np.ndarray, first_cell: tuple[int, int], resolution: float, obstacles: np.ndarray) -> Grid:
    values = cells.occupancy(bits)
    overlay.overlay(values, first_cell, obstacles)
    return Grid(values, np.array(first_cell) * resolution, resolution)
