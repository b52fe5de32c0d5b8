"""How much a view would reveal, by casting the cameras' rays through the observed and the expected plan."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_of, center_of, cut
from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Mount
from im2pano3d_ros.planning.views.expectation import USUAL_DENSITY, GainPrior

YAWS = wrap(np.arange(48) * math.tau / 48)
"""The headings that are scored, and the directions that rays are cast in."""

_CELL_M = 0.1
_MAX_RANGE_M = 6.0
_CLOSE_LOOK_M = 1.0


def yaw_index(yaw: np.ndarray | float) -> np.ndarray:
    """Of the nearest of `YAWS`."""
    return np.round(yaw / YAWS[1]).astype(np.int64) % len(YAWS)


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


class Cameras:
    """The robot's cameras, grouped by the distances at which they see the band, farthest-sighted first."""

    def __init__(self, mounts: Sequence[Mount], robot_height: float) -> None:
        self.mounts = [(mount, band_range(mount, robot_height)) for mount in mounts]
        self.spans = sorted({span for _, span in self.mounts}, key=lambda span: -span[1])
        shares = np.zeros((len(self.spans), len(YAWS), len(YAWS)), np.float32)
        for mount, span in self.mounts:
            off_axis = np.abs(wrap(YAWS[:, None] - YAWS - mount.yaw))
            share = ((mount.horizontal_fov / 2 - off_axis) / YAWS[1] + 0.5).clip(0, 1)
            np.maximum(shares[self.spans.index(span)], share, out=shares[self.spans.index(span)])
        half = len(YAWS) // 2
        left = np.maximum.accumulate(shares[..., : half + 1], axis=2)
        right = np.maximum.accumulate(shares[..., :half:-1], axis=2)[..., ::-1]
        swept = np.concatenate([left, np.maximum(right, shares[..., :1])], axis=2)
        self._facing, self._swept = (
            np.diff(np.maximum.accumulate(each), axis=0, prepend=np.float32(0)) for each in (shares, swept)
        )
        """(spans, rays, YAWS) how much of each ray is in view, and in no earlier span's."""

    def facing(self, along: np.ndarray) -> np.ndarray:
        """From (spans, places, rays) to (places, YAWS): the sum over the rays in view at each heading."""
        return (along @ self._facing).sum(axis=0)

    def turning(self, along: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """As `facing`, with all that comes into view on the shorter turn from each place's heading."""
        first, places = yaw_index(headings), np.arange(len(headings))
        return _rolls((_rolls(along)[:, places, first] @ self._swept).sum(axis=0))[places, -first % len(YAWS)]


def _rolls(values: np.ndarray) -> np.ndarray:
    """(..., YAWS, YAWS) the last axis, starting from each of its elements."""
    return sliding_window_view(np.concatenate([values, values], axis=-1), len(YAWS), axis=-1)


class Visibility:
    """The building's plan, coarsened for casting rays, and with a margin so that they need no bounds."""

    def __init__(self, layout: Grid) -> None:
        self._stride = max(1, round(_CELL_M / layout.resolution))
        side = self._stride * layout.resolution
        self._margin = math.ceil(_MAX_RANGE_M / side) + 3
        shape = [cells // self._stride + 2 * self._margin for cells in layout.cells.shape]
        self._grid = Grid(np.full(shape, UNKNOWN, np.int8), layout.origin - self._margin * side, side)
        self._hidden_beyond_m = np.full(self._grid.cells.size, np.inf, np.float32)
        self._hidden, self._hidden_points = np.empty(0, np.int64), np.empty((0, 2))

    def update(self, grid: Grid, box: np.ndarray) -> None:
        """Take the cells between a low and a high (column, row)."""
        stride = self._stride
        low, high = box[0] // stride, -(-box[1] // stride)
        fine = cut(grid.cells, low * stride, high * stride, UNKNOWN)
        parts = [fine[row::stride, column::stride] for row in range(stride) for column in range(stride)]
        (x0, y0), (x1, y1) = low + self._margin, high + self._margin
        # The largest state wins: an obstacle in any part blocks the cell, and only a wholly unknown cell is unknown.
        self._grid.cells[y0:y1, x0:x1] = np.maximum.reduce(parts)

    def hide(self, points: np.ndarray, looked_from_m: np.ndarray) -> None:
        """Give up on these cells, which stayed unknown when looked at, bar one more try from half as far."""
        if points is self._hidden_points:
            return
        self._hidden_beyond_m[self._hidden], self._hidden_points = np.inf, points
        self._hidden = self._index(
            cell_of(self._grid, points).clip(0, np.array(self._grid.cells.shape[::-1]) - 1)
        )
        limit_m = np.where(looked_from_m > _CLOSE_LOOK_M, looked_from_m / 2, 0).astype(np.float32)
        np.minimum.at(self._hidden_beyond_m, self._hidden, limit_m)

    def cast(self, places: np.ndarray, cameras: Cameras, prior: GainPrior) -> np.ndarray:
        """(2, spans, places, rays) square metres: the gain, and the unknown space with no prediction."""
        grid, starts = self._grid, self._starts(places)
        x, y = (center_of(grid, np.zeros(2)) - prior.origin) / prior.resolution
        plan = grid.cells, self._hidden_beyond_m, prior.cells, (x, y, grid.resolution / prior.resolution)
        spans = (_cast(*plan, starts, *self._rays(len(YAWS), far), near) for near, far in cameras.spans)
        return np.stack(list(spans), axis=1)

    def still_unknown(
        self, position: np.ndarray, yaw: float, cameras: Cameras
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first unknown cells on the lines of sight from a pose, as (x, y), and their distances."""
        found, count = [], 4 * len(YAWS)
        for mount, (near, far) in cameras.mounts:
            offsets, distances, _ = self._rays(count, far)
            off_axis = np.abs(wrap(np.arange(count) * math.tau / count - yaw - mount.yaw))
            in_view = off_axis < mount.horizontal_fov / 2 - 0.05
            index, distances = self._index(self._starts(position) + offsets[in_view]), distances[in_view]
            states = self._grid.cells.ravel()[index]
            unknown = (
                (states == UNKNOWN) & (distances >= near) & ~np.maximum.accumulate(states == OCCUPIED, axis=1)
            )
            first = unknown & (unknown.cumsum(axis=1) <= 3)
            found.append((index[first], distances[first]))
        index, distances = (np.concatenate(column) for column in zip(*found, strict=True))
        index, once = np.unique(index, return_index=True)
        cells = np.column_stack(np.divmod(index, self._grid.cells.shape[1])[::-1])
        return center_of(self._grid, cells), distances[once]

    def _starts(self, places: np.ndarray) -> np.ndarray:
        inset = self._margin - 2
        return cell_of(self._grid, places).clip(inset, np.array(self._grid.cells.shape[::-1]) - inset - 1)

    def _index(self, cells: np.ndarray) -> np.ndarray:
        return cells[..., 1] * self._grid.cells.shape[1] + cells[..., 0]

    def _rays(self, count: int, range_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cells, distances, lengths = _ray_cells(count, round(range_m / self._grid.resolution))
        side = np.float32(self._grid.resolution)
        return cells, distances * side, lengths * side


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


@jit(error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
def _cast(
    plan: np.ndarray,
    hidden_beyond_m: np.ndarray,
    prior: np.ndarray,
    to_outlook: tuple[float, float, float],
    starts: np.ndarray,
    cells: np.ndarray,
    distances: np.ndarray,
    lengths: np.ndarray,
    near_m: float,
) -> np.ndarray:
    """(2, starts, rays) square metres in each ray's sector, with the prediction and without."""
    gains, sector = np.zeros((2, len(starts), len(cells)), np.float32), math.tau / len(cells)
    states, (x0, y0, scale), width = plan.ravel(), to_outlook, plan.shape[1]
    offsets = cells[..., 1] * width + cells[..., 0]
    for i in range(len(starts)):
        start = starts[i, 1] * width + starts[i, 0]
        for ray in range(len(cells)):
            gain, plain_gain, alive, plain_alive = 0.0, 0.0, 1.0, 1.0
            for step in range(offsets.shape[1]):
                cell = np.uint64(start + offsets[ray, step])
                if states[cell] == FREE:
                    continue
                distance, length = distances[ray, step], lengths[ray, step]
                if states[cell] == OCCUPIED or distance > hidden_beyond_m[cell]:
                    break
                if distance < near_m:
                    continue
                column, row = starts[i, 0] + cells[ray, step, 0], starts[i, 1] + cells[ray, step, 1]
                x, y, density, worth = x0 + scale * column, y0 + scale * row, USUAL_DENSITY, 1.0
                if 0 <= x < prior.shape[1] and 0 <= y < prior.shape[0]:
                    density, worth = prior[int(y), int(x), 0], prior[int(y), int(x), 1]
                plain_alive *= 1 / (1 + USUAL_DENSITY * length)
                alive *= 1 / (1 + density * length)
                area = length * distance * sector
                plain_gain += plain_alive * area
                gain += alive * area * worth
            gains[0, i, ray], gains[1, i, ray] = gain, plain_gain
    return gains
