"""The maps behind a lock: frames in, snapshots out."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from threading import Lock

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.geometry.poses import yaw_of
from im2pano3d_ros.mapping.archive import places_of
from im2pano3d_ros.mapping.depth.sampling import SensorRange, sample
from im2pano3d_ros.mapping.floor.search import first_guess
from im2pano3d_ros.mapping.fusion import Fusion
from im2pano3d_ros.mapping.grid import overlay
from im2pano3d_ros.mapping.grid.map_file import SavedGrid, read_map, write_map
from im2pano3d_ros.mapping.grid.nodes import SET_ASIDE
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.local_map import FrozenLocalMap
from im2pano3d_ros.mapping.local.surfels import relabel
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.mapping.validation import checked, read_only
from im2pano3d_ros.settings.mapping import MappingSettings


class Mapper:
    """The half of an `Extrapolator` that needs no network. Its methods are described there.

    `settings` may be replaced by ones that differ where they are `live`.
    """

    def __init__(self, settings: MappingSettings) -> None:
        self.settings = settings
        self._lock, self._saving = Lock(), Lock()
        self._fusion = Fusion(settings, epoch=0)
        self._snapshot: Snapshot | None = None
        self._local: FrozenLocalMap | None = None
        """Snapshots share it until a frame shows something new."""
        self._slam_obstacles = np.zeros((2, 0), np.int64)

    def add(self, frame: Frame) -> None:
        frame = checked(frame)
        with self._lock:
            self._fusion.check(frame)
            local, self._local, self._snapshot = self._local, None, None
            if not self._fusion.fuse(frame, self.settings):
                self._local = local

    def relabel(self, frame: Frame) -> None:
        """Late labels for a frame that was added a while ago. They change no shape, but people are removed."""
        frame = checked(frame)
        if frame.labels is not None:
            view = sample(self._fusion.rig.levelled(frame), self.settings, SensorRange())
            with self._lock:
                relabel(self._fusion.local.voxels, view, frame.labels)
                self._local = self._snapshot = None

    def floor_under(self, frame: Frame) -> float:
        """The floor's height in the world frame: as it is known, or else as this frame would first guess it."""
        floor_z = self._fusion.floor.z
        return first_guess(frame, self.settings.base_height)[0] if math.isnan(floor_z) else floor_z

    def snapshot(self) -> Snapshot | None:
        with self._lock:
            if self._snapshot is None and self._fusion.track.base is not None:
                self._snapshot = self._freeze(self._fusion.track.base)
            return self._snapshot

    def canvas_from(self, center: np.ndarray) -> Canvas:
        """The local map as seen from any point, in the world frame."""
        with self._lock:
            local = self._fusion.local.freeze(np.eye(4), np.array(center, float), self._fusion.floor.z)
        return local.canvas

    def set_slam_map(self, grid: Grid | None) -> None:
        resolution = self.settings.grid_resolution
        found = self._slam_obstacles[:, :0] if grid is None else overlay.obstacle_cells(grid, resolution)
        with self._lock:
            if not np.array_equal(found, self._slam_obstacles):
                self._slam_obstacles, self._snapshot = found, None

    def reset(self) -> None:
        with self._lock:
            self._fusion = Fusion(self.settings, self._fusion.epoch + 1)
            self._local = self._snapshot = None

    def save(self, path: Path, extras: Callable[[Snapshot], Mapping[str, np.ndarray]] = lambda _: {}) -> None:
        """`extras` gives arrays to keep with a storey, from a snapshot with that storey's number and anchors."""
        with self._saving:
            with self._lock:
                archive, building, base = self._fusion.archive, self._fusion.building, self._fusion.track.base
                if base is None and not archive.waiting:
                    raise InputError("there is no map to save yet: no frame has been fused")
                if base is None:
                    if archive.is_loaded_from(path):
                        return
                    saved, storeys = list(archive.waiting), []
                else:
                    saved, snapshot, nodes = archive.carried_over, self._freeze(base), building.nodes
                    building.close()
                    storeys = [
                        (building.placed(nodes["grid"] == grid), self._as_on_storey(snapshot, grid))
                        for grid in sorted(set(nodes["grid"].tolist()) - {SET_ASIDE})
                    ]
                archive.check_overwrite(path)
            # Closed submaps only gain removals, which these tables know nothing of, so fusion may go on.
            for placed, storey in storeys:
                if blocks := placed.flattened():
                    saved.append(
                        SavedGrid(
                            blocks, places_of(nodes, storey.storey), extras(storey) or storey.saved_arrays
                        )
                    )
            checksum = write_map(path, saved, self.settings)
            if base is not None:
                archive.held.add(checksum)

    def load(self, path: Path) -> None:
        grids, checksum = read_map(path, self.settings)
        with self._lock:
            self._fusion.archive.load(grids, checksum)

    def _as_on_storey(self, snapshot: Snapshot, grid: int) -> Snapshot:
        anchors, extras = self._fusion.building.anchors_of(grid), self._fusion.archive.extras.get(grid, {})
        return replace(snapshot, storey=grid, anchors=anchors, saved_arrays=extras)

    def _freeze(self, base: np.ndarray) -> Snapshot:
        fusion, building = self._fusion, self._fusion.building
        output_from_world = fusion.placement.output_from_world
        if self._local is None:
            self._local = fusion.local.freeze(output_from_world, fusion.track.viewpoint(), fusion.floor.z)
        correction = fusion.placement.corrections.map_from_world
        floor_z = output_from_world[2] @ (base[0, 3], base[1, 3], fusion.floor.z, 1)
        base = output_from_world @ base
        return Snapshot(
            stamp=fusion.track.stamp,
            version=fusion.version,
            epoch=fusion.epoch,
            storey=building.grid,
            floor_z=float(floor_z),
            base_position=read_only(base[:2, 3], float),
            base_yaw=yaw_of(base),
            mounts=fusion.rig.mounts(self.settings.max_range),
            local=self._local,
            building=building.freeze(self._slam_obstacles),
            map_from_world=None if correction is None else read_only(correction, float),
            anchors=building.anchors,
            trail=read_only(fusion.placement.trail.points, float),
            saved_arrays=fusion.archive.extras.get(building.grid, {}),
        )
