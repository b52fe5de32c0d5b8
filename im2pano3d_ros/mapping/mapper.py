"""The maps behind a lock: frames in, snapshots out."""

import math
from pathlib import Path
from threading import Lock

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.geometry.poses import yaw_of
from im2pano3d_ros.mapping.depth.sampling import SensorRange, sample
from im2pano3d_ros.mapping.drift.recognition import MapMatcher
from im2pano3d_ros.mapping.floor.search import first_guess
from im2pano3d_ros.mapping.fusion import Fusion
from im2pano3d_ros.mapping.grid import overlay, tiles
from im2pano3d_ros.mapping.grid.frozen import FrozenBuilding
from im2pano3d_ros.mapping.grid.map_file import read_map, write_map
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.local_map import FrozenLocalMap
from im2pano3d_ros.mapping.local.surfels import relabel
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.mapping.validation import checked
from im2pano3d_ros.settings.mapping import MappingSettings


class Mapper:
    """The half of an `Extrapolator` that needs no network. Its methods are described there.

    `settings` may be replaced by ones that differ where they are `live`.
    """

    def __init__(self, settings: MappingSettings) -> None:
        self.settings = settings
        self._lock = Lock()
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

    def save(self, path: Path) -> None:
        with self._lock:
            waiting = self._fusion.waiting
            if self._fusion.track.base is None:
                if waiting is None:
                    raise InputError("there is no map to save yet: no frame has been fused")
                saved = waiting.saved
            elif waiting and waiting.path == path.resolve():
                raise InputError(
                    f"{path} was loaded and is not yet recognised, so saving over it would lose it: "
                    "localise the robot, save to another file, or reset first"
                )
            else:
                saved = self._fusion.building.saved()
        write_map(path, saved, self.settings)

    def load(self, path: Path) -> None:
        loaded = MapMatcher(read_map(path, self.settings), self.settings.grid_resolution, path.resolve())
        with self._lock:
            self._fusion.waiting = loaded

    def _freeze(self, base: np.ndarray) -> Snapshot:
        fusion = self._fusion
        layers, base = fusion.building.layers, fusion.output_from_world @ base
        if self._local is None:
            self._local = fusion.local.freeze(
                fusion.output_from_world, fusion.track.viewpoint(), fusion.floor.z
            )
        rows, columns = layers.whole.shape
        extent = tiles.Box(layers.column, layers.row, layers.column + columns, layers.row + rows)
        parts = tiles.split(layers.whole.copy(), extent, tiles.side(layers.resolution))
        return Snapshot(
            stamp=fusion.track.stamp,
            base_position=base[:2, 3],
            base_yaw=yaw_of(base),
            mounts=fusion.rig.mounts(self.settings.max_range),
            version=fusion.version,
            local=self._local,
            building=FrozenBuilding(parts, extent, layers.resolution, self._slam_obstacles),
            map_from_world=fusion.corrections.map_from_world,
            anchors=fusion.building.anchors,
            epoch=fusion.epoch,
            floor_z=float(fusion.output_from_world[2, 3] + fusion.floor.z),
        )
