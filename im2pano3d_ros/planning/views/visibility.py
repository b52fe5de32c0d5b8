"""What a view would reveal, by casting rays through the observed grid and on into unknown space."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_of, center_of, cut
from im2pano3d_ros.planning.views.cameras import MAX_RANGE_M, RAYS, YAWS, FieldOfView
from im2pano3d_ros.planning.views.targets import USUAL_DENSITY, Targets

_CELL_M = 0.1
_CLOSE_LOOK_M = 1.0
_WORDS = 20
"""Of 64 targets each. Places are cast from in order, so any targets beyond these are the farthest."""


class ViewGains(NamedTuple):
    area_m2: np.ndarray
    """(places, YAWS) the unknown space in view, judged on measurements alone."""
    targets: np.ndarray
    """(places, YAWS, words) uint64, with a bit for each target in view."""


class Visibility:
    """The observed grid, coarsened for casting rays, and with a margin so that they need no bounds."""

    def __init__(self, grid: Grid) -> None:
        self.stride = max(1, round(_CELL_M / grid.resolution))
        side = self.stride * grid.resolution
        self._margin = math.ceil(MAX_RANGE_M / side) + 3
        shape = [-(-cells // self.stride) + 2 * self._margin for cells in grid.cells.shape]
        self.grid = Grid(np.full(shape, UNKNOWN, np.int8), grid.origin - self._margin * side, side)
        self._retry_cm = np.zeros(shape, np.uint16)
        """A blind spot counts only from closer than this. 0 for any other cell."""
        self._blind = np.empty(0, np.int64)
        self.known_m2 = 0.0
        self.update(grid, np.array([(0, 0), grid.cells.shape[::-1]]))

    def update(self, grid: Grid, box: np.ndarray) -> None:
        """Take the cells between a low and a high (column, row)."""
        low, high = box[0] // self.stride, -(-box[1] // self.stride)
        (x0, y0), (x1, y1) = low + self._margin, high + self._margin
        # An obstacle in any part blocks a cell, and only a wholly unknown cell is unknown.
        old, new = self.grid.cells[y0:y1, x0:x1], block_maximum(grid.cells, low, high, self.stride)
        revealed = np.count_nonzero(old == UNKNOWN) - np.count_nonzero(new == UNKNOWN)
        old[:], self.known_m2 = new, self.known_m2 + revealed * self.grid.resolution**2

    def set_blind_spots(self, points: np.ndarray, looked_from_m: np.ndarray) -> None:
        """Give up on these cells, which stayed unknown when looked at, but for one more try from half as far."""
        retry_cm = self._retry_cm.ravel()
        retry_cm[self._blind], self._blind = 0, self._index(points, 0)
        retry_cm[self._blind] = 100 * MAX_RANGE_M
        limit_cm = np.where(looked_from_m > _CLOSE_LOOK_M, 50 * looked_from_m, 1).astype(np.uint16)
        np.minimum.at(retry_cm, self._blind, limit_cm)

    def cast(
        self, places: np.ndarray, cameras: Sequence[FieldOfView], targets: Targets | None = None
    ) -> ViewGains:
        """Without `targets`, only the area is worked out."""
        grid, starts, none = self.grid, self._index(places, self._margin - 2), np.empty((0, 0), np.float32)
        layout = targets.floor if targets else grid
        x, y = (center_of(grid, np.zeros(2)) - layout.origin) / layout.resolution
        density, threshold = (targets.density, targets.threshold) if targets else (none, none)
        numbers, count = np.full(density.shape, -1, np.int32), 0
        bits = np.zeros((len(places), len(YAWS), _WORDS if targets else 0), np.uint64)
        area_m2, counted = np.zeros(bits.shape[:2], np.float32), np.zeros((RAYS, len(YAWS)), bool)
        for camera in cameras:
            sees = camera.sees(_bearings(RAYS), YAWS)
            along, count = _cast(
                (grid.cells, self._retry_cm, starts),
                (*_rays(RAYS, round(camera.far_m / grid.resolution), grid.resolution), sees, camera.near_m),
                (density, threshold, x, y, grid.resolution / layout.resolution),
                (numbers, count, bits),
            )
            area_m2, counted = area_m2 + along @ (sees & ~counted), counted | sees
        return ViewGains(area_m2, np.ascontiguousarray(bits[..., : -(-count // 64)]))

    def still_unknown(
        self, position: np.ndarray, yaw: float, camera: FieldOfView
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first unknown cells on the lines of sight from a pose, as (x, y), and their distances."""
        grid, count, width = self.grid, 2 * RAYS, self.grid.cells.shape[1]
        in_view = camera._replace(fov=camera.fov - 0.1).sees(_bearings(count), np.array([yaw]))[:, 0]
        cells, distances, _ = _rays(count, round(camera.far_m / grid.resolution), grid.resolution)
        index = self._index(position, self._margin - 2) + cells[in_view] @ np.array([1, width])
        states, distances = grid.cells.ravel()[index], distances[in_view]
        unknown = (
            (states == UNKNOWN) & (distances >= camera.near_m) & ~np.maximum.accumulate(states == OCCUPIED, 1)
        )
        first = unknown & (unknown.cumsum(axis=1) <= 3)
        index, once = np.unique(index[first], return_index=True)
        return center_of(grid, np.column_stack(np.divmod(index, width)[::-1])), distances[first][once]

    def _index(self, points: np.ndarray, inset: int) -> np.ndarray:
        cells = cell_of(self.grid, points).clip(inset, np.array(self.grid.cells.shape[::-1]) - inset - 1)
        return cells[..., 1] * self.grid.cells.shape[1] + cells[..., 0]


def open_area_m2(camera: FieldOfView) -> float:
    """The gain of a view in which everything is unknown."""
    depth = USUAL_DENSITY * max(camera.far_m - camera.near_m, 0)
    return camera.fov * (1 - (1 + depth) * math.exp(-depth)) / USUAL_DENSITY**2


def block_maximum(cells: np.ndarray, low: np.ndarray, high: np.ndarray, stride: int) -> np.ndarray:
    """The largest value in each block of `stride` x `stride` cells, from block `low` up to `high`; -1 outside."""
    fine = cut(cells, low * stride, high * stride, -1)
    rows = np.maximum.reduce([fine[k::stride] for k in range(stride)])
    return np.maximum.reduce([rows[:, k::stride] for k in range(stride)])


def _bearings(count: int) -> np.ndarray:
    return np.arange(count) * math.tau / count + 1e-4


@lru_cache(maxsize=16)
def _rays(count: int, range_cells: int, side_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that each ray from a cell's middle crosses, with its distance and its length in each, in metres.

    Each shares a side with the last, so a ray cannot slip through a diagonal wall.
    """
    direction = np.column_stack([np.cos(_bearings(count)), np.sin(_bearings(count))])
    crossings = ((np.arange(range_cells + 1) + 0.5)[:, None] / np.abs(direction)[:, None]).reshape(count, -1)
    edges = np.sort(crossings, axis=1)[:, : int(1.5 * range_cells) + 2].clip(max=range_cells)
    middle = (edges[:, 1:] + edges[:, :-1]) / 2
    cells = np.round(middle[..., None] * direction[:, None]).astype(np.int64)
    return cells, (middle * side_m).astype(np.float32), (np.diff(edges) * side_m).astype(np.float32)


@jit(error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
def _cast(observed: tuple, rays: tuple, expected: tuple, found: tuple) -> tuple[np.ndarray, int]:
    """Returns (starts, rays) the unknown area in each ray's sector, and how many targets now have a number."""
    (grid, retry, starts), (cells, distances, lengths, sees, near_m) = observed, rays
    (density, threshold, x0, y0, scale), (numbers, count, bits) = expected, found
    states, retry_cm, width = grid.ravel(), retry.ravel(), grid.shape[1]
    areas, sector = np.zeros((len(starts), len(cells)), np.float32), math.tau / len(cells)
    for i, start in enumerate(starts):
        start_x, start_y = x0 + scale * (start % width), y0 + scale * (start // width)
        for ray in range(len(cells)):
            area, usual_chance, chance = 0.0, 1.0, 1.0
            for step in range(cells.shape[1]):
                dx, dy, distance, length = (
                    cells[ray, step, 0],
                    cells[ray, step, 1],
                    distances[ray, step],
                    lengths[ray, step],
                )
                cell = np.uint64(start + dy * width + dx)
                if states[cell] == FREE:
                    continue
                if states[cell] == OCCUPIED or not length or 0 < retry_cm[cell] < 100 * distance:
                    break
                if distance < near_m:
                    continue
                usual_chance *= 1 / (1 + USUAL_DENSITY * length)
                area += usual_chance * length * distance * sector
                x, y = start_x + scale * dx, start_y + scale * dy
                if not (0 <= x < density.shape[1] and 0 <= y < density.shape[0]):
                    continue
                at = np.uint64(y), np.uint64(x)
                if (chance if threshold[at] > 0 else usual_chance) > abs(threshold[at]):
                    if numbers[at] < 0 and count < 64 * bits.shape[2]:
                        numbers[at], count = count, count + 1
                    word, bit = numbers[at] // 64, np.uint64(1) << np.uint64(numbers[at] % 64)
                    for yaw in range(sees.shape[1] if word >= 0 else 0):
                        if sees[ray, yaw]:
                            bits[i, yaw, word] |= bit
                chance *= 1 / (1 + density[at] * length)
            areas[i, ray] = area
    return areas, count
