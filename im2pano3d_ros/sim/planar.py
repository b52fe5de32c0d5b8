"""A stand-in for a level depth camera and the mapper, which casts rays in the plan and is a hundred times faster.

Poses and ranges are exact, and there is no local map, so its snapshots have no panorama.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_of, crop, cut
from im2pano3d_ros.mapping.snapshot import LocalScene, Mount, Snapshot

_SEEN_UNDER_M = 0.3
"""The floor can be seen under, and beyond, an obstacle that starts higher than this."""
_TALL_M = 0.7
"""The top third of the band of a robot 1 m high."""


class Relief(NamedTuple):
    """What stands in the robot's height band, as rasters with the layout of a `Grid`."""

    blocked: np.ndarray
    """bool: the robot cannot be there."""
    bottom: np.ndarray
    """float32 height of the lowest part of what is in a blocked cell."""
    top: np.ndarray
    """float32 height of its highest part."""
    label: np.ndarray
    """uint8 class of its highest part."""
    origin: np.ndarray
    resolution: float


@dataclass(frozen=True, eq=False)
class PlainLayers:
    """A snapshot's `building`, from whole rasters. There is no SLAM map."""

    grid: Grid
    floor_seen: np.ndarray
    voids: np.ndarray
    tall: np.ndarray
    drops: np.ndarray

    @property
    def measured(self) -> Grid:
        return self.grid

    def near(self, center: np.ndarray, radius_m: float) -> "PlainLayers":
        corners = cell_of(self.grid, center + np.array([[-radius_m], [radius_m]]))
        low, high = corners.clip(0, self.grid.cells.shape[::-1])
        layers = self.floor_seen, self.voids, self.tall, self.drops
        return PlainLayers(crop(self.grid, low, high), *(cut(each, low, high, False) for each in layers))


class PlanarMapper:
    """Call `look` for each frame. The camera is taken to be over the middle of the base."""

    def __init__(self, relief: Relief, mount: Mount, robot_radius: float = 0.2) -> None:
        self._relief, self._mount, self._radius = relief, mount, robot_radius
        shape, placement = relief.blocked.shape, (relief.origin, relief.resolution)
        self.grid = Grid(np.full(shape, UNKNOWN, np.int8), *placement)
        self.labels = Grid(np.full(shape, UNLABELLED, np.uint8), *placement)
        """The class of each obstacle that has been seen."""
        self.seen_s = Grid(np.full(shape, np.inf, np.float32), *placement)
        """The stamp at which each cell first came into sight."""
        self._floor_seen, self._nowhere = np.zeros(shape, bool), np.zeros(shape, bool)
        self._tall = relief.top > _TALL_M
        self._position, self._yaw, self._stamp, self._version = np.zeros(2), 0.0, 0.0, 0

    def look(self, position: np.ndarray, yaw: float, stamp: float = 0.0) -> None:
        """Add the frame that is taken with the base at (x, y) and `yaw`."""
        self._position, self._yaw, self._stamp = np.array(position, float), yaw, stamp
        self._version += 1
        relief, mount = self._relief, self._mount
        x, y = (self._position - relief.origin) / relief.resolution
        seen = self.grid.cells, self.labels.cells, self.seen_s.cells, self._floor_seen
        height_m = float(mount.position[2])
        depths = np.array([height_m / math.tan(mount.vertical_fov / 2), mount.max_range]) / relief.resolution
        _cast(relief[:4], seen, (x, y, yaw + mount.yaw), height_m, mount.horizontal_fov, depths, float(stamp))
        _stand(relief.blocked, self.grid.cells, self._floor_seen, x, y, self._radius / relief.resolution)

    def snapshot(self) -> Snapshot:
        grid = Grid(self.grid.cells.copy(), self.grid.origin, self.grid.resolution)
        tall = self._tall & (grid.cells == OCCUPIED)
        return Snapshot(
            stamp=self._stamp,
            version=self._version,
            base_position=self._position,
            base_yaw=self._yaw,
            mounts=(self._mount,),
            local=cast(LocalScene, None),
            building=PlainLayers(grid, self._floor_seen.copy(), self._nowhere, tall, self._nowhere),
        )


@jit()
def _cast(
    relief: tuple[np.ndarray, ...],
    seen: tuple[np.ndarray, ...],
    camera: tuple[float, float, float],
    height_m: float,
    fov: float,
    depths: np.ndarray,
    stamp: float,
) -> None:
    """Lengths in the plan are in cells. `depths` are the least at which the floor is in the image, and the most."""
    (blocked, bottom, top, label), (cells, labels, seen_s, floor_seen), (x, y, yaw) = relief, seen, camera
    half_width = math.tan(fov / 2)
    for across in np.linspace(-half_width, half_width, int(2.5 * half_width * depths[1]) + 2):
        # Not a unit vector: the distance along it is the camera's depth.
        dx, dy = math.cos(yaw) - across * math.sin(yaw), math.sin(yaw) + across * math.cos(yaw)
        column, row, depth, shadow_end = math.floor(x), math.floor(y), 0.0, 0.0
        per_column, per_row = 1 / max(abs(dx), 1e-9), 1 / max(abs(dy), 1e-9)
        next_column, next_row = abs(column + (dx > 0) - x) * per_column, abs(row + (dy > 0) - y) * per_row
        while depth < depths[1] and 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1]:
            if not blocked[row, column]:
                if depth >= shadow_end:
                    cells[row, column], seen_s[row, column] = FREE, min(seen_s[row, column], stamp)
                    floor_seen[row, column] |= depth >= depths[0]
            elif depth >= shadow_end * (0.98 - top[row, column] / height_m):
                cells[row, column], labels[row, column] = OCCUPIED, label[row, column]
                seen_s[row, column] = min(seen_s[row, column], stamp)
                if bottom[row, column] < _SEEN_UNDER_M:
                    if top[row, column] >= height_m:
                        break
                    shadow_end = max(shadow_end, depth * height_m / (height_m - top[row, column]))
            if next_column < next_row:
                column, depth, next_column = (
                    column + (1 if dx > 0 else -1),
                    next_column,
                    next_column + per_column,
                )
            else:
                row, depth, next_row = row + (1 if dy > 0 else -1), next_row, next_row + per_row


@jit()
def _stand(
    blocked: np.ndarray, cells: np.ndarray, floor_seen: np.ndarray, x: float, y: float, radius: float
) -> None:
    for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, cells.shape[0])):
        for column in range(max(int(x - radius), 0), min(int(x + radius) + 1, cells.shape[1])):
            if math.hypot(column + 0.5 - x, row + 0.5 - y) <= radius and not blocked[row, column]:
                cells[row, column], floor_seen[row, column] = FREE, True
