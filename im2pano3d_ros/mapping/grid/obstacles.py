"""The building's obstacles near the robot. Here the map frame is that of the `ActiveWindow`.

Each slice of an occupied cell keeps one measured obstacle point, and stays occupied until a ray
passes through that very point. So rays over a box or under a table do not clear it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.clearing import FIELDS, SweepContext, coded_depth, sweep
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.floor.segmentation import GroundGrid, locate
from im2pano3d_ros.mapping.grid.cells import (
    CROSSED,
    DROP_SEEN,
    ERASED,
    FLOOR_SEEN,
    OBSTACLES,
    SLICES,
    Layers,
    cell_of,
    record,
    unfree,
)
from im2pano3d_ros.mapping.local import voxels
from im2pano3d_ros.mapping.local.voxels import Voxels, block_key, claim_block, claim_record, find_record

OBSTACLE_POINT = np.dtype([*FIELDS, ("slice", "u1"), ("submap", "i4")])
CAPACITY = 2**20

_INSIDE_M = f32(0.004)
"""An obstacle point lies just under its surface, so that a wall on the line between two cells marks its own."""
_WIDEST_GAP_M = 0.35
"""A wider one may be a doorway."""
_BODY_M = 0.3
"""How far a person's body reaches out over their feet."""


class Marking(NamedTuple):
    map_from_world: np.ndarray
    eye: np.ndarray
    """(x, y, z, 1) of the camera, in the world frame."""
    robot_height: float
    odometer_m: float
    submap: int
    footprint: tuple[float, float, float]
    """The robot's x and y in the world frame, and its radius."""


class Obstacles:
    """Keeps the OBSTACLES bits of the layers' `whole` in step with the obstacle points."""

    def __init__(self) -> None:
        self.voxels = voxels.allocate(OBSTACLE_POINT, CAPACITY)
        self._removed = np.empty(CAPACITY, np.int32)

    def points(self) -> np.ndarray:
        records = self.voxels.records[: self.voxels.used[voxels.RECORDS]]
        return np.compress(records["weight"] > 0, records)

    def clear(self, view: View, context: SweepContext, robot_height: float, layers: Layers) -> None:
        block_size_m = f32(math.hypot(6 * layers.resolution, robot_height + 0.2))
        count = sweep(self.voxels, block_size_m, view, context, np.zeros(0, bool), self._removed)
        _unmark(self.voxels, self._removed[:count], view, context, layers)

    def mark(self, view: View, ground: GroundGrid, marking: Marking, layers: Layers) -> None:
        """Add the view's OBSTACLE samples."""
        _mark(self.voxels, view, ground, marking, layers)

    def stand(self, base_xy: np.ndarray, radius: float, layers: Layers) -> None:
        """Nothing else is where the robot is."""
        _stand(self.voxels, base_xy[0], base_xy[1], radius, layers)

    def replace(self, points: np.ndarray, layers: Layers) -> None:
        """Start again from these points."""
        np.bitwise_and(layers.whole, 0xFF ^ OBSTACLES, out=layers.whole)
        voxels.clear(self.voxels)
        _restore(self.voxels, points, layers)

    def are_gone(self, points: np.ndarray, submap: int, layers: Layers) -> np.ndarray:
        """For each of some earlier points, whether it has been cleared, or measured again in `submap`.

        It also brings their `doubt` up to date.
        """
        gone = np.empty(len(points), bool)
        _are_gone(self.voxels, points, submap, layers, gone)
        return gone


@inline
def _claim(store: Voxels, layers: Layers, x: float, y: float, z: float, level: int) -> int:
    """Mark a slice of the cell at (x, y), and return the number of its point; -1 if there can be none."""
    row, column = cell_of(layers, x, y)
    if row < 0:
        return -1
    number = claim_record(store, claim_block(store, block_key(column, row, 0), x, y, z), column, row, level)
    if number >= 0:
        layers.whole[row, column] |= 1 << level
    return number


@kernel
def _restore(store: Voxels, points: np.ndarray, layers: Layers) -> None:
    for point in points:
        number = _claim(store, layers, point.x, point.y, point.z, point.slice)
        if number >= 0:
            store.records[number] = point


@inline
def _remove(point: Any, layers: Layers) -> None:
    point.weight = 0
    row, column = cell_of(layers, point.x, point.y)
    if row >= 0:
        layers.whole[row, column] &= ~(1 << point.slice)


@kernel
def _are_gone(store: Voxels, points: np.ndarray, submap: int, layers: Layers, gone: np.ndarray) -> None:
    for at in range(len(points)):
        row, column = cell_of(layers, points[at].x, points[at].y)
        number = find_record(store, column, row, points[at].slice) if row >= 0 else -1
        gone[at] = False
        if number >= 0:
            record = store.records[number]
            gone[at], points[at].doubt = record.weight == 0 or record.submap == submap, record.doubt


@inline
def _gap_to(view: View, sample: int, neighbour: int, resolution: float) -> tuple[float, float, float, int]:
    """Far samples skip cells. The way to a neighbour on the same surface, and in how many steps to fill it."""
    (x, y, z), (next_x, next_y, next_z) = v.vector(view, v.POINT, sample), v.vector(view, v.POINT, neighbour)
    dx, dy, dz = next_x - x, next_y - y, next_z - z
    length = max(abs(dx), abs(dy))
    if not (resolution < length < _WIDEST_GAP_M and view.kind[index(neighbour)] == v.OBSTACLE):
        return dx, dy, dz, 0
    (ax, ay, az), (bx, by, bz) = v.vector(view, v.NORMAL, sample), v.vector(view, v.NORMAL, neighbour)
    off_plane = max(abs(ax * dx + ay * dy + az * dz), abs(bx * dx + by * dy + bz * dz))
    return dx, dy, dz, int(length / resolution) + 1 if off_plane < 0.5 * resolution else 0


@inline
def _store_point(
    store: Voxels,
    view: View,
    sample: int,
    position: tuple[float, float, float],
    level: int,
    keeps_lower: bool,
    marking: Marking,
    layers: Layers,
) -> None:
    nx, ny, nz = v.rotate(marking.map_from_world, *v.vector(view, v.NORMAL, sample))
    x, y, z = v.transform(marking.map_from_world, *position)
    x, y = x - _INSIDE_M * nx, y - _INSIDE_M * ny
    number = _claim(store, layers, x, y, z, level)
    if number >= 0:
        point = store.records[index(number)]
        if keeps_lower and point.weight and point.z < z and point.seen_m == f32(marking.odometer_m):
            return
        point.x, point.y, point.z, point.nx, point.ny, point.nz = x, y, z, nx, ny, nz
        point.depth_dm = coded_depth(f32(1) / view.planes[v.INVERSE, index(sample)])
        point.seen_m, point.weight, point.doubt = marking.odometer_m, min(point.weight + 1, 255), 0
        point.slice, point.submap = level, marking.submap


@kernel
def _mark(store: Voxels, view: View, ground: GroundGrid, marking: Marking, layers: Layers) -> None:
    per_metre, half_cell = f32(SLICES / marking.robot_height), f32(layers.resolution / 2)
    # From the bottom of the image up, so that each slice keeps its highest point: the easiest to see past.
    for sample in range(len(view.kind) - 1, -1, -1):
        if view.kind[index(sample)] not in (v.OBSTACLE, v.SPECKLE):
            continue
        x, y, z = v.vector(view, v.POINT, sample)
        if view.kind[index(sample)] == v.SPECKLE:
            row, column = cell_of(layers, *v.transform(marking.map_from_world, x, y, z)[:2])
            if row >= 0:
                unfree(layers, row, column)
            continue
        row, column = locate(ground, x, y)
        height = z - ground.cells[index(max(row, 0)), index(column)].z
        level = min(max(int(height * per_metre), 0), SLICES - 1)
        # The lowest slice keeps a low point, since a ray through that goes on to floor that is in range.
        keeps_lower = (
            level == 0
            and 5 * height > marking.eye[2] - z + height
            and view.kind[sample + view.width] == v.OBSTACLE
        )
        _store_point(store, view, sample, (x, y, z), level, keeps_lower, marking, layers)
        half_x, half_y, _ = v.vector(view, v.HALF_SIZE, sample)
        if max(half_x, half_y) > half_cell:
            for neighbour in (sample + 1, sample + view.width):
                dx, dy, dz, steps = _gap_to(view, sample, neighbour, layers.resolution)
                for step in range(1, steps):
                    along = f32(step / steps)
                    _store_point(
                        store,
                        view,
                        sample,
                        (x + along * dx, y + along * dy, z + along * dz),
                        level,
                        keeps_lower,
                        marking,
                        layers,
                    )


@inline
def _erase_up_to_surface(point: Any, behind_m: float, layers: Layers) -> None:
    """A wall has turned out nearer than it was, so the space that was free before it is now inside it."""
    for step in range(int(2 * behind_m / layers.resolution)):
        along = 0.5 * step * layers.resolution
        row, column = cell_of(layers, point.x + along * point.nx, point.y + along * point.ny)
        if row >= 0:
            record(layers, row, column, ERASED)


@inline
def _doubt_above(store: Voxels, point: Any, layers: Layers) -> None:
    """The lower part of something has gone, so the rest may have too, even if no ray can pass through it."""
    row, column = cell_of(layers, point.x, point.y)
    (rows, columns), cells = layers.whole.shape, round(_BODY_M / layers.resolution)
    for near_row in range(max(row - cells, 0), min(row + cells + 1, rows)):
        for near_column in range(max(column - cells, 0), min(column + cells + 1, columns)):
            for level in range(point.slice + 1 if point.slice else 0, SLICES):
                if layers.whole[near_row, near_column] & (1 << level):
                    number = find_record(store, near_column, near_row, level)
                    if number >= 0:
                        store.records[number].doubt |= 1


@kernel
def _unmark(store: Voxels, removed: np.ndarray, view: View, context: SweepContext, layers: Layers) -> None:
    for number in removed:
        point = store.records[number]
        _remove(point, layers)
        seen = v.project(view, *v.transform(context.optical_from_map, point.x, point.y, point.z))
        is_seen_through = (1 - seen.per_depth * seen.depth) > 2 * v.noise_m(view, seen.depth) * seen.per_depth
        if view.kind[seen.sample] >= v.EMPTY and is_seen_through:
            _doubt_above(store, point, layers)
        if view.kind[seen.sample] >= v.SURFACE and abs(point.nz) < 0.5:
            _erase_up_to_surface(point, -v.in_front_m(view, seen), layers)


@kernel
def _stand(store: Voxels, x: float, y: float, radius: float, layers: Layers) -> None:
    size, cells = layers.resolution, int(radius / layers.resolution) + 1
    for i in range(-cells, cells + 1):
        for j in range(-cells, cells + 1):
            row, column = cell_of(layers, x + i * size, y + j * size)
            center_x, center_y = (column + 0.5) * size, (row + 0.5) * size
            distance = np.sqrt((center_x - x) ** 2 + (center_y - y) ** 2)
            if row < 0 or (distance > radius and (i or j)):
                continue
            # Near the rim, an obstacle or a drop is more likely real, and the pose a little off.
            if distance < radius - 0.1 or not (i or j):
                for level in range(SLICES):
                    if layers.whole[row, column] & (1 << level):
                        store.records[_claim(store, layers, center_x, center_y, 0.0, level)].weight = 0
                layers.whole[row, column] &= ~OBSTACLES
                record(layers, row, column, CROSSED | FLOOR_SEEN)
            else:
                record(
                    layers,
                    row,
                    column,
                    CROSSED | (0 if layers.whole[row, column] & DROP_SEEN else FLOOR_SEEN),
                )
