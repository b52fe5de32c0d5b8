"""How much a view would reveal, by casting the cameras' rays through the observed and the expected plan."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numba import njit

from im2pano3d_ros.mapping.snapshot import FREE, OCCUPIED, UNKNOWN, Grid, Mount
from im2pano3d_ros.planning.expectation import USUAL_DENSITY
from im2pano3d_ros.planning.plane import cell_of, center_of, crop, wrap

YAWS = wrap(np.arange(48) * math.tau / 48)
"""The headings that are scored, and the directions that rays are cast in."""

Expected = Callable[[Grid], tuple[np.ndarray, np.ndarray]]
"""As `Expectation.over`."""

_CELL_M = 0.1
_MAX_RANGE_M = 6.0
_DOUBT_WEIGHT = 0.25
"""A square metre of unknown space is worth as much as four metres of surface that are a metre off."""
_CLOSE_LOOK_M = 1.0


def band_range(mount: Mount, robot_height: float) -> tuple[float, float]:
    """From how near to how far a camera's rays are between the floor and the robot's height."""
    height = float(mount.position[2])
    lower, upper = (
        math.tan(np.clip(mount.pitch + sign * mount.vertical_fov / 2, -1.5, 1.5)) for sign in (-1, 1)
    )
    near, far = 0.0, min(mount.max_range, _MAX_RANGE_M)
    if height > robot_height:
        near = (robot_height - height) / lower if lower < 0 else math.inf
    elif lower > 0:
        far = min(far, (robot_height - height) / lower)
    if upper < 0:
        far = min(far, -height / upper)
    return near, max(far, 0.0)


class Visibility:
    """The plan round some places, coarsened for casting rays from them."""

    def __init__(
        self,
        grid: Grid,
        places: np.ndarray,
        mounts: Sequence[Mount],
        robot_height: float,
        expected: Expected | None = None,
    ) -> None:
        self._mounts = [(mount, band_range(mount, robot_height)) for mount in mounts]
        self._grid = _coarsen(grid, places, max(far for _, (_, far) in self._mounts))
        shape: tuple[int, ...] = self._grid.cells.shape
        usual: tuple[np.ndarray, np.ndarray] = (
            np.full(shape, USUAL_DENSITY, np.float32),
            np.zeros(shape, np.float32),
        )
        self._density, self._doubt_m = expected(self._grid) if expected else usual
        self._hidden_beyond_m = np.full(shape, np.inf, np.float32)

    def hide(self, points: np.ndarray, looked_from_m: np.ndarray) -> None:
        """Give up on cells that stayed unknown when looked at, bar one more try from half as far."""
        cells = cell_of(self._grid, points)
        inside = ((cells >= 0) & (cells < self._grid.cells.shape[::-1])).all(axis=1)
        limit_m = np.where(looked_from_m > _CLOSE_LOOK_M, looked_from_m / 2, 0)
        np.minimum.at(self._hidden_beyond_m, (cells[inside, 1], cells[inside, 0]), limit_m[inside])

    def gains(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(places, YAWS) square metres: the gain of each view, and the unknown space in it with no prediction."""
        along = {
            span: _cast(
                self._grid.cells.ravel(),
                self._density.ravel(),
                self._doubt_m.ravel(),
                self._hidden_beyond_m.ravel(),
                self._index(places),
                *self._rays(len(YAWS), span[1]),
                span[0],
            )
            for span in {span for _, span in self._mounts}
        }
        total, covered = (
            np.zeros((2, len(places), len(YAWS)), np.float32),
            np.zeros((len(YAWS),) * 2, np.float32),
        )
        for mount, span in sorted(self._mounts, key=lambda each: -each[1][1]):
            off_axis = np.abs(wrap(YAWS[:, None] - YAWS - mount.yaw))
            share = (
                ((mount.horizontal_fov / 2 - off_axis) / YAWS[1] + 0.5)
                .clip(0, 1 - covered)
                .astype(np.float32)
            )
            total += along[span] @ share
            covered += share
        return total[0], total[1]

    def still_unknown(self, position: np.ndarray, yaw: float) -> tuple[np.ndarray, np.ndarray]:
        """The first unknown cells on the lines of sight from a pose, as (x, y), and their distances."""
        found, count = [], 4 * len(YAWS)
        for mount, (near, far) in self._mounts:
            offsets, distances, _ = self._rays(count, far)
            off_axis = np.abs(wrap(np.arange(count) * math.tau / count - yaw - mount.yaw))
            in_view = off_axis < mount.horizontal_fov / 2 - 0.05
            index, distances = self._index(position) + offsets[in_view], distances[in_view]
            states = self._grid.cells.ravel()[index]
            unknown = (
                (states == UNKNOWN) & (distances >= near) & ~np.maximum.accumulate(states == OCCUPIED, axis=1)
            )
            first = unknown & (unknown.cumsum(axis=1) <= 3)
            found.append((index[first], distances[first]))
        index, distances = (np.concatenate(column) for column in zip(*found, strict=True))
        return center_of(
            self._grid, np.column_stack(np.divmod(index, self._grid.cells.shape[1])[::-1])
        ), distances

    def _index(self, places: np.ndarray) -> np.ndarray:
        return cell_of(self._grid, places) @ np.array([1, self._grid.cells.shape[1]])

    def _rays(self, count: int, range_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cells, distances, lengths = _ray_cells(count, round(range_m / self._grid.resolution))
        side = np.float32(self._grid.resolution)
        return cells @ np.array([1, self._grid.cells.shape[1]]), distances * side, lengths * side


def _coarsen(grid: Grid, places: np.ndarray, range_m: float) -> Grid:
    stride = max(1, round(_CELL_M / grid.resolution))
    margin = math.ceil(range_m / grid.resolution) + 3 * stride
    cells = cell_of(grid, places)
    low, high = (
        (cells.min(axis=0) - margin) // stride * stride,
        (cells.max(axis=0) + margin) // stride * stride,
    )
    fine = crop(grid, low, high)
    parts = [fine.cells[row::stride, column::stride] for row in range(stride) for column in range(stride)]
    # The largest state wins: an obstacle in any part blocks the cell, and only a wholly unknown cell is unknown.
    return Grid(np.maximum.reduce(parts), fine.origin, stride * grid.resolution)


@lru_cache(maxsize=16)
def _ray_cells(count: int, range_cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that each ray from a cell's middle crosses, with its distance and its length in each.

    Each shares a side with the last, so a ray cannot slip through a diagonal wall.
    """
    angles = np.arange(count) * math.tau / count + 1e-4
    direction = np.column_stack([np.cos(angles), np.sin(angles)])
    crossings = ((np.arange(range_cells + 1) + 0.5)[:, None] / np.abs(direction)[:, None]).reshape(count, -1)
    edges = np.sort(crossings, axis=1)[:, : int(1.5 * range_cells) + 2].clip(max=range_cells)
    middle = (edges[:, 1:] + edges[:, :-1]) / 2
    cells = np.round(middle[..., None] * direction[:, None]).astype(np.int64)
    return cells, middle.astype(np.float32), np.diff(edges).astype(np.float32)


@njit(cache=True, nogil=True, fastmath={"contract", "arcp", "reassoc"})
def _cast(
    states: np.ndarray,
    density: np.ndarray,
    doubt_m: np.ndarray,
    hidden_beyond_m: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    distances: np.ndarray,
    lengths: np.ndarray,
    near_m: float,
) -> np.ndarray:
    """(2, starts, rays) square metres in each ray's sector, with the prediction and without."""
    gains = np.zeros((2, len(starts), len(offsets)), np.float32)
    for i in range(len(starts)):
        for ray in range(len(offsets)):
            gain, plain_gain, alive, plain_alive = 0.0, 0.0, 1.0, 1.0
            for step in range(offsets.shape[1]):
                cell = np.uint64(starts[i] + offsets[ray, step])
                if states[cell] == FREE:
                    continue
                distance, length = distances[ray, step], lengths[ray, step]
                if states[cell] == OCCUPIED or distance > hidden_beyond_m[cell]:
                    break
                if distance < near_m:
                    continue
                plain_alive /= 1 + USUAL_DENSITY * length
                alive /= 1 + density[cell] * length
                plain_gain += plain_alive * length * distance
                # The rays that end here do so on a predicted surface, and resolve its error.
                gain += alive * length * distance * (1 + _DOUBT_WEIGHT * density[cell] * doubt_m[cell])
            gains[0, i, ray], gains[1, i, ray] = gain, plain_gain
    return gains * np.float32(math.tau / len(offsets))
