"""What one frame does to both maps. Nothing else writes to them."""

import logging

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.clearing import SweepContext, ticks_in
from im2pano3d_ros.mapping.depth import sampling
from im2pano3d_ros.mapping.depth.keyframe import Keyframe
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.drift.corrections import Corrections
from im2pano3d_ros.mapping.drift.kidnap import FRAMES_TO_CONFIRM, KidnapDetector
from im2pano3d_ros.mapping.drift.recognition import MapMatcher
from im2pano3d_ros.mapping.floor.height import Floor
from im2pano3d_ros.mapping.floor.segmentation import GroundGrid, classify, find_levels
from im2pano3d_ros.mapping.grid.building import Building
from im2pano3d_ros.mapping.grid.obstacles import Marking
from im2pano3d_ros.mapping.local.local_map import LocalMap
from im2pano3d_ros.mapping.rig import CameraState, Rig
from im2pano3d_ros.mapping.track import Track
from im2pano3d_ros.settings.mapping import MappingSettings

_log = logging.getLogger(__name__)
_IDENTITY = np.eye(4)


class Fusion:
    def __init__(self, settings: MappingSettings, epoch: int) -> None:
        self.epoch = epoch
        self.version = 0
        """The number of frames so far."""
        self.rig, self.track, self.floor, self.corrections = Rig(), Track(), Floor(), Corrections()
        self.local, self.building = LocalMap(), Building(settings)
        self.waiting: MapMatcher | None = None
        """A loaded map that depth has yet to agree with."""
        self._adopted: MapMatcher | None = None
        self._settings = settings
        self._kidnap = KidnapDetector()
        self._suspected_m = 0.0

    @property
    def output_from_world(self) -> np.ndarray:
        known = self.corrections.map_from_world
        return _IDENTITY if known is None else known

    def check(self, frame: Frame) -> None:
        """Raise FrameError for a frame that is sound in itself, but not after those before it."""
        self.rig.check(frame)
        self.track.check(frame)

    def fuse(self, frame: Frame, settings: MappingSettings) -> bool:
        """Returns whether the local map may now look different."""
        is_same_settings, self._settings = settings is self._settings, settings
        self.version += 1
        base = self.rig.base_of(frame, self.track.base)
        self._localise(frame, base)
        camera = self.rig.hear(frame)
        frame, view = camera.observe(frame, base, self.floor, settings)

        last, track = camera.keyframe, self.track
        if (
            last
            and self.building._written
            and not (self.waiting or self._kidnap.mismatches)
            and last.strip_repeat(frame, view)
        ):
            self.local.add(frame, view, track.clock_s, track.odometer_m)
        else:
            self._fuse_in_full(frame, view, base, camera)
        reach_m = min(settings.max_range, camera.reach.depth_m)
        self.local.depth_history.note(frame, reach_m, track.clock_s, track.odometer_m)
        return camera.stillness.has_changed(frame, view, track.clock_s) or not is_same_settings

    def _fuse_in_full(self, frame: Frame, view: View, base: np.ndarray, camera: CameraState) -> None:
        last = camera.keyframe
        ground = self._find_floor(frame, view)
        self.rig.place(frame, base, self.floor.z, self._settings)
        ticks = ticks_in(frame.stamp - last.stamp if last else 0.0) if sampling.is_informative(view) else 0
        context = SweepContext.in_world(
            frame.pose, self.floor.z, camera.reach.depth_m, self.track.odometer_m, ticks
        )
        self._check_against_local_map(frame, view, context)
        self._update_local_map(frame, view, context)
        self._update_building(frame, view, context, ground, base)
        camera.keyframe = Keyframe(frame, view, context.optical_from_map)

    def _localise(self, frame: Frame, base: np.ndarray) -> None:
        """Bring the maps into line with the frame's pose and correction."""
        track, corrections, last_base = self.track, self.corrections, self.track.base
        track.advance(frame, base)
        if frame.map_from_world is None:
            return
        if last_base is not None and corrections.is_odometry_reset(frame.map_from_world, base, last_base):
            _log.warning("The local map was reset, because odometry jumped while the robot stayed in place.")
            self.local.clear()
            self.floor.shift((np.linalg.inv(frame.map_from_world) @ self.output_from_world)[2, 3])
            self.building.close()
            corrections.map_from_world = frame.map_from_world
            corrections.break_path(track.odometer_m, lost=False)
        else:
            corrections.follow(frame.map_from_world, base, track.odometer_m, self.building)

    def _find_floor(self, frame: Frame, view: View) -> GroundGrid:
        revisions, levels = self.floor.revisions, find_levels(view, frame.pose[:, 3])
        ground = self.floor.follow(frame, view, levels, self.track.odometer_m, self._settings.base_height)
        if self.floor.revisions != revisions and self.building.submaps:
            _log.info("The floor was found at z = %.2f m, so the grid starts again.", self.floor.z)
            self._restart_building()
        return ground

    def _check_against_local_map(self, frame: Frame, view: View, context: SweepContext) -> None:
        suspected = self._kidnap.mismatches > 0
        is_kidnapped = self._kidnap.update(self.local.voxels, view, context, frame.camera, self.track.clock_s)
        if self._kidnap.mismatches and not suspected:
            self.building.close()
            self._suspected_m = self.track.mark_break()
        if not is_kidnapped:
            return
        self.local.clear()
        if localised := self.corrections.map_from_world is not None:
            self.corrections.break_path(self._suspected_m, lost=True)
        else:
            self._restart_building()
        _log.warning(
            "The local map was reset, because depth contradicted it for %d frames: odometry has jumped or "
            "the robot was moved.%s",
            FRAMES_TO_CONFIRM,
            "" if localised else " With no map frame to say where to, the grid starts again too.",
        )

    def _update_local_map(self, frame: Frame, view: View, context: SweepContext) -> None:
        track, settings = self.track, self._settings
        self.local.forget(track.clock_s - settings.memory_time, track.odometer_m - settings.memory_distance)
        self.local.carve(view, context)
        self.local.add(frame, view, track.clock_s, track.odometer_m)

    def _update_building(
        self, frame: Frame, view: View, context: SweepContext, ground: GroundGrid, base: np.ndarray
    ) -> None:
        settings, map_from_world = self._settings, self.output_from_world
        drops = classify(view, ground, settings.step_height, settings.robot_height)
        position = map_from_world[:3].dot((base[0, 3], base[1, 3], self.floor.z, 1.0))
        context = context.in_map(map_from_world, position[2])
        if (
            self.waiting
            and frame.map_from_world is not None
            and self.waiting.agrees(view, context, map_from_world)
        ):
            _log.info("Depth agrees with the map in %s, which now counts as measured.", self.waiting.path)
            self.building.visit(position, settings.robot_radius, self.track.odometer_m, self.version)
            self.building.underlay(self.waiting.saved, self.track.odometer_m)
            self.waiting, self._adopted = None, self.waiting
        self.building.visit(position, settings.robot_radius, self.track.odometer_m, self.version)
        transforms = map_from_world.astype(np.float32), frame.pose[:, 3].astype(np.float32)
        footprint = float(base[0, 3]), float(base[1, 3]), float(settings.robot_radius)
        marking = Marking(
            *transforms, float(settings.robot_height), context.odometer_m, self.building.newest, footprint
        )
        self.building.fuse(view, ground, context, marking, self.floor, drops > 0)

    def _restart_building(self) -> None:
        self.building = Building(self._settings)
        self.waiting, self._adopted = self.waiting or self._adopted, None
        self.epoch += 1
