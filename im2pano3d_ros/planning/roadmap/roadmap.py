"""Where the robot can drive and stop in the observed grid. It is redrawn only where the grid has changed."""

import math

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, Grid, cell_of, cut
from im2pano3d_ros.planning.roadmap.clearance import Clearance, gaps, passable_cells
from im2pano3d_ros.planning.roadmap.graph import SQUARE_M, Graph

_TILE_CELLS = 512
"""Changes are boxed tile by tile, so that two far apart do not redraw all that lies between."""


class Roadmap:
    def __init__(self, square_m: float = SQUARE_M) -> None:
        self._square_m = square_m
        self._start_afresh(Grid(np.empty((0, 0), np.int8), np.zeros(2), 1.0), Clearance(0, 0, 0, 0))

    def holds(self, part: Grid, clearance: Clearance) -> bool:
        """Whether `update` can take it as it is. If not, call `lay_out` with the whole grid first."""
        return clearance == self.clearance and _offset(part, self.grid) is not None

    def lay_out(self, layout: Grid, clearance: Clearance) -> None:
        """Replace `graph`. What has been drawn is kept if the grid has only grown, and by whole squares."""
        old, floor_seen, graph, gap = self.grid, self._floor_seen, self.graph, self._gap
        low = _offset(graph.pieces, layout) if clearance == self.clearance else None
        self._start_afresh(layout, clearance)
        if low is not None and not (low % graph.side).any():
            self.grid.cells[_window(low, old.cells)], self._floor_seen[_window(low, old.cells)] = (
                old.cells,
                floor_seen,
            )
            self._gap[_window(low, gap)] = gap
            self.graph.paste(graph, low)

    def update(self, part: Grid, floor_seen: np.ndarray, trail: np.ndarray) -> np.ndarray:
        """Take in any part of the grid. Returns (N, 2, 2) the low and high (column, row) of boxes round changes.

        `trail` is (M, 2), where the robot has been.
        """
        grid, clearance, low = self.grid, self.clearance, _offset(part, self.grid)
        assert low is not None
        window = _window(low, part.cells)
        boxes = _changed_boxes(np.ascontiguousarray(grid.cells[window]), part.cells) + low
        grid.cells[window], self._floor_seen[window] = part.cells, floor_seen
        trail = cell_of(grid, trail)
        # Another planner may have driven the robot through a gap that is closed here.
        x, y = trail[((trail >= 0) & (trail < grid.cells.shape[::-1])).all(axis=1)].T
        if (shut := (self.graph.pieces.cells[y, x] < 0) & (self._gap[y, x] >= clearance.retraced)).any():
            ends = np.column_stack([x[shut], y[shut]])
            boxes = np.vstack([boxes, [[ends.min(axis=0), ends.max(axis=0) + 1]]])
        for box in boxes:
            self._redraw(box, trail)
        return boxes

    def can_stop_at(self, points: np.ndarray) -> np.ndarray:
        """For passable (x, y). The margin is wider unless all the floor under the robot has been seen."""
        return _can_stop(self._gap, self._floor_seen, cell_of(self.grid, points), self.clearance)

    def _start_afresh(self, layout: Grid, clearance: Clearance) -> None:
        self.grid = Grid(np.full_like(layout.cells, UNKNOWN), layout.origin, layout.resolution)
        self.clearance, self.graph = clearance, Graph(layout, self._square_m)
        self._floor_seen = np.zeros(layout.cells.shape, bool)
        self._gap = np.zeros(self.graph.pieces.cells.shape, np.int32)

    def _redraw(self, box: np.ndarray, trail: np.ndarray) -> None:
        clearance, reach, side = self.clearance, self.clearance.reach, self.graph.side
        low, high = ((box + np.array([[-reach], [reach + side]])) // side * side).clip(
            0, self._gap.shape[::-1]
        )
        gap = gaps(cut(self.grid.cells, low - reach, high + reach, UNKNOWN) != FREE, clearance.wary)
        passable, inner = (
            passable_cells(gap, trail - low + reach, clearance),
            np.s_[reach:-reach, reach:-reach],
        )
        self._gap[low[1] : high[1], low[0] : high[0]] = gap[inner]
        self.graph.draw(passable[inner], gap[inner] >= clearance.full, low)


def _offset(inner: Grid, outer: Grid) -> np.ndarray | None:
    """The (column, row) of `outer` at which `inner` begins; None unless its cells are all cells of `outer`."""
    cells = (inner.origin - outer.origin) / outer.resolution
    low = np.round(cells).astype(np.int64)
    is_inside = (low >= 0).all() and (low + inner.cells.shape[::-1] <= outer.cells.shape[::-1]).all()
    return (
        low
        if is_inside and inner.resolution == outer.resolution and np.abs(cells - low).max() < 1e-3
        else None
    )


def _window(low: np.ndarray, cells: np.ndarray) -> tuple[slice, slice]:
    return np.s_[low[1] : low[1] + cells.shape[0], low[0] : low[0] + cells.shape[1]]


@jit()
def _can_stop(gap: np.ndarray, floor_seen: np.ndarray, cells: np.ndarray, clearance: Clearance) -> np.ndarray:
    can_stop, reach = np.empty(len(cells), np.bool_), int(math.sqrt(clearance.bare - 1))
    for k in range(len(cells)):
        x, y = cells[k, 0], cells[k, 1]
        can_stop[k] = gap[y, x] >= clearance.full
        if can_stop[k] and gap[y, x] < clearance.wary:
            for dy in range(-reach, reach + 1):
                for dx in range(-reach, reach + 1):
                    can_stop[k] &= floor_seen[y + dy, x + dx] or dx * dx + dy * dy >= clearance.bare
    return can_stop


@jit()
def _changed_boxes(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    (rows, columns), count = old.shape, 0
    boxes = np.empty(((rows // _TILE_CELLS + 1) * (columns // _TILE_CELLS + 1), 2, 2), np.int64)
    for bottom in range(0, rows, _TILE_CELLS):
        for left in range(0, columns, _TILE_CELLS):
            x0, y0, x1, y1 = columns, rows, 0, 0
            for row in range(bottom, min(bottom + _TILE_CELLS, rows)):
                before, after = old[row, left : left + _TILE_CELLS], new[row, left : left + _TILE_CELLS]
                differ = np.int8(0)
                for k in range(len(before)):
                    differ = np.int8(differ | (before[k] ^ after[k]))
                for k in range(len(before) if differ else 0):
                    if before[k] != after[k]:
                        x0, y0, x1, y1 = min(x0, left + k), min(y0, row), max(x1, left + k + 1), row + 1
            if y1:
                boxes[count, 0, 0], boxes[count, 0, 1], boxes[count, 1, 0], boxes[count, 1, 1] = (
                    x0,
                    y0,
                    x1,
                    y1,
                )
                count += 1
    return boxes[:count]
