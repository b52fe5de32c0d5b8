"""What one frame does to both maps. Nothing else writes to them."""

import logging
from collections import deque
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.archive import Archive
from im2pano3d_ros.mapping.clearing import SweepContext, ticks_in
from im2pano3d_ros.mapping.depth import sampling
from im2pano3d_ros.mapping.depth.keyframe import Keyframe
from im2pano3d_ros.mapping.depth.view import SURFACE, View
from im2pano3d_ros.mapping.drift.continuity import FRAMES_TO_CONFIRM, Continuity
from im2pano3d_ros.mapping.drift.placement import Placement
from im2pano3d_ros.mapping.evidence.recording import record_view
from im2pano3d_ros.mapping.floor.height import Floor
from im2pano3d_ros.mapping.floor.segmentation import CELL_M, GroundGrid, classify, find_levels, trace
from im2pano3d_ros.mapping.grid.building import BuildingGrid
from im2pano3d_ros.mapping.grid.obstacles import Marking
from im2pano3d_ros.mapping.grid.tiles import Box
from im2pano3d_ros.mapping.local.local_map import LocalMap
from im2pano3d_ros.mapping.rig import CameraState, Rig
from im2pano3d_ros.mapping.track import Track
from im2pano3d_ros.settings.mapping import MappingSettings

_log = logging.getLogger(__name__)
_RECOGNISE_EVERY = 10
"""Frames that are fused in full, of which the first few in each submap are also held against a loaded map."""
_EARLY_VIEWS, _EARLY_STEP_M = 48, 0.25
"""So many views, this far apart, are kept until the floor's height is certain."""


class _PosedView(NamedTuple):
    view: View
    context: SweepContext
    eye: np.ndarray
    """(x, y, z, 1) of the camera, in the world frame."""
    base: np.ndarray


class Fusion:
    def __init__(self, settings: MappingSettings, epoch: int) -> None:
        self.epoch = epoch
        self.version = 0
        """The number of frames so far."""
        self.rig, self.track, self.floor = Rig(), Track(), Floor()
        self.local, self.building = LocalMap(), BuildingGrid(settings)
        self.placement, self.archive = Placement(self.building, self.track), Archive(settings.grid_resolution)
        self._settings = settings
        self._continuity = Continuity()
        self._early: deque[_PosedView] = deque(maxlen=_EARLY_VIEWS)

    def check(self, frame: Frame) -> None:
        """Raise FrameError for a frame that is sound in itself, but not after those before it."""
        self.rig.check(frame)
        self.track.check(frame)

    def fuse(self, frame: Frame, settings: MappingSettings) -> bool:
        """Returns whether the local map may now look different."""
        is_same_settings, self._settings = settings is self._settings, settings
        self.version, grid = self.version + 1, self.building.grid
        base = self.rig.base_of(frame, self.track.base)
        self._localise(frame, base)
        camera = self.rig.hear(frame)
        frame, view = camera.observe(frame, base, self.floor, settings)

        last, track = camera.keyframe, self.track
        if last and self.building.is_open and last.strip_repeat(frame, view):
            self.local.add(frame, view, track.clock_s, track.odometer_m)
        else:
            self._fuse_in_full(frame, view, base, camera)
        reach_m = min(settings.max_range, camera.reach.depth_m)
        self.local.depth_history.note(frame, reach_m, track.clock_s, track.odometer_m)
        is_same_grid = self.building.grid == grid
        self.epoch += not is_same_grid
        return camera.stillness.has_changed(frame, view, track.clock_s) or not (
            is_same_settings and is_same_grid
        )

    def _fuse_in_full(self, frame: Frame, view: View, base: np.ndarray, camera: CameraState) -> None:
        last = camera.keyframe
        ground = self._find_floor(frame, view, base)
        self.rig.place(frame, base, self.floor.z, self._settings)
        ticks = ticks_in(frame.stamp - last.stamp if last else 0.0) if sampling.is_informative(view) else 0
        context = SweepContext.in_world(
            frame.pose, self.floor.z, camera.reach.depth_m, self.track.odometer_m, ticks
        )
        posed = _PosedView(view, context, frame.pose[:, 3], base)
        self._check_continuity(posed, frame.camera)
        box = self._open_submap(posed, ground, base)
        self._update_local_map(frame, view, context)
        self._update_building(posed, ground, box)
        self._keep_if_early(posed)
        if self.placement.review():
            self._forget_surroundings()
        if self.archive.waiting and frame.map_from_world is not None:
            self._recognise(box)
        camera.keyframe = Keyframe(frame, view, context.optical_from_map)

    def _localise(self, frame: Frame, base: np.ndarray) -> None:
        """Bring the maps into line with the frame's pose and correction."""
        corrections, new = self.placement.corrections, frame.map_from_world
        self.track.advance(frame, base)
        if new is None:
            return
        old = self.placement.output_from_world
        if corrections.absorb_odometry_reset(new):
            _log.warning("The local map was reset, because odometry jumped while the robot stayed in place.")
            self.floor.shift((np.linalg.inv(new) @ old)[2, 3])
            self._forget_surroundings()
            self._continuity = Continuity()
        elif corrections.follow(new, self._under(base)):
            self._forget_surroundings()

    def _forget_surroundings(self) -> None:
        """What was seen lately no longer lies where the world frame says."""
        self.local.clear()
        self._early.clear()

    def _under(self, base: np.ndarray) -> np.ndarray:
        """(x, y, z, 1) of the floor under the base, in the world frame."""
        return np.array((base[0, 3], base[1, 3], self.floor.z, 1.0))

    def _find_floor(self, frame: Frame, view: View, base: np.ndarray) -> GroundGrid:
        revisions, levels = self.floor.revisions, find_levels(view, frame.pose[:, 3])
        ground = self.floor.follow(frame, view, levels, self.track.odometer_m, self._settings.base_height)
        if self.floor.revisions != revisions:
            self._judge_again(base)
        return ground

    def _keep_if_early(self, posed: _PosedView) -> None:
        if not self.floor.may_be_revised:
            self._early.clear()
        elif (
            sum(posed.context.odometer_m - each.context.odometer_m < _EARLY_STEP_M for each in self._early)
            < self.rig.camera_count
        ):
            self._early.append(posed)

    def _judge_again(self, base: np.ndarray) -> None:
        """The floor is not at the height by which the views so far were judged."""
        self.placement.revise_floor((self.placement.output_from_world @ self._under(base))[2], self._settings)
        for posed in list(self._early):
            np.minimum(posed.view.kind, SURFACE, out=posed.view.kind)
            ground = trace(find_levels(posed.view, posed.eye), posed.eye[:3], self.floor.z, (0.0, 0.0))
            self._update_building(posed, ground, self._open_submap(posed, ground, base))

    def _check_continuity(self, posed: _PosedView, camera: str) -> None:
        change, is_lasting = self._continuity.update(posed.view, posed.context.optical_from_map, camera)
        if is_lasting:
            _log.warning(
                "The local map was reset, because depth contradicted it for %d frames: odometry has jumped, the "
                "robot was moved, or something large has come or gone. The grid is kept.",
                FRAMES_TO_CONFIRM,
            )
            self._forget_surroundings()
        if (wrong_since_s := self.placement.notice(change)) is not None:
            self.local.withdraw(wrong_since_s)
            self._early.clear()

    def _open_submap(self, posed: _PosedView, ground: GroundGrid, base: np.ndarray) -> Box:
        """Make ready to record a view while the robot is at `base`. Returns the cells that it may reach."""
        box = self._cells_in_view(ground, posed.base)
        self.building.make_room(box)
        if self.placement.visit(self.placement.output_from_world[:3].dot(self._under(base)), self.version):
            self._forget_surroundings()
        return box

    def _update_local_map(self, frame: Frame, view: View, context: SweepContext) -> None:
        track, settings = self.track, self._settings
        self.local.forget(track.clock_s - settings.memory_time, track.odometer_m - settings.memory_distance)
        self.local.carve(view, context)
        self.local.add(frame, view, track.clock_s, track.odometer_m)

    def _update_building(self, posed: _PosedView, ground: GroundGrid, box: Box) -> None:
        (view, context, eye, base), settings, building = posed, self._settings, self.building
        drops = classify(view, ground, settings.step_height, settings.robot_height)
        window = building.writable(box, self.track.odometer_m)
        map_from_world = window.window_from_map.dot(self.placement.output_from_world)
        position = map_from_world[:3].dot(self._under(base))
        context = context.in_map(map_from_world, position[2])
        transforms = map_from_world.astype(np.float32), eye.astype(np.float32)
        footprint = float(base[0, 3]), float(base[1, 3]), float(settings.robot_radius)
        marking = Marking(
            *transforms, float(settings.robot_height), context.odometer_m, building.newest, footprint
        )
        layers, obstacles, cells = window.layers, window.obstacles, np.subtract(box, window.box[:2] * 2)
        obstacles.stand(position, settings.robot_radius, layers)
        record_view(view, ground, context, marking, self.floor, drops > 0, layers, obstacles, cells)

    def _recognise(self, box: Box) -> None:
        frames = self.building.frames_in_submap
        if frames < FRAMES_TO_CONFIRM or frames % _RECOGNISE_EVERY == 0:
            self.archive.recognise(self.building, box, self.track.odometer_m)

    def _cells_in_view(self, ground: GroundGrid, base: np.ndarray) -> Box:
        """A box round a view's ground and the robot, in the output frame."""
        # Plain numbers, since each small NumPy call costs as much as hundreds of samples.
        (a, b, c, d), (e, f, g, h) = self.placement.output_from_world[:2].tolist()
        (rows, columns), z, resolution = ground.cells.shape, self.floor.z, self.building.resolution
        x0, y0 = float(ground.x), float(ground.y)
        corners = [(x, y) for x in (x0, x0 + columns * CELL_M) for y in (y0, y0 + rows * CELL_M)]
        xs = [a * x + b * y + c * z + d for x, y in [*corners, base[:2, 3].tolist()]]
        ys = [e * x + f * y + g * z + h for x, y in [*corners, base[:2, 3].tolist()]]
        robot = Box.round((xs[-1], ys[-1]), self._settings.robot_radius, resolution)
        return Box.between(min(xs), min(ys), max(xs), max(ys), resolution).joined(robot)
