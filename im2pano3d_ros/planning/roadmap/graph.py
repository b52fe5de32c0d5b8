"""Where the robot can drive, as a graph that is redrawn only where the grid has changed.

The grid is cut into squares. Each connected piece of passable cells in a square is a node, and pieces that
touch are linked, so two nodes are joined exactly when a path of passable cells joins them.
"""

import math
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, Grid, cell_of, center_of, cut
from im2pano3d_ros.planning.roadmap.clearance import Clearance, gaps, passable_cells

SQUARE_M = 0.4
PIECES = 2
"""In one square. A third could only be a sliver, and is left out."""


class Graph(NamedTuple):
    """A node's number is `PIECES` times its square's, row after row, plus its piece's."""

    cells: np.ndarray
    """(nodes, 2) the column and row at which each stands."""
    links: np.ndarray
    """(nodes,) a bit for each of `steps` that leads to a neighbour."""
    steps: np.ndarray
    """From the first node of a square to each node of the 3 x 3 squares round it."""
    pieces: np.ndarray
    """Each cell's piece of its square, or -1 where it is not passable."""
    gap: np.ndarray
    side: int
    """Cells along a square."""
    width: int
    """Squares in a row."""


class Roadmap:
    """For one layout of grid and one clearance. It starts as if every cell were unknown."""

    def __init__(self, layout: Grid, clearance: Clearance) -> None:
        self.grid = Grid(np.full_like(layout.cells, UNKNOWN), layout.origin, layout.resolution)
        self.clearance = clearance
        side = max(2, round(SQUARE_M / layout.resolution))
        rows, width = (-(-cells // side) for cells in layout.cells.shape)
        squares = (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
        self.graph = Graph(
            np.zeros((rows * width * PIECES, 2), np.int32),
            np.zeros(rows * width * PIECES, np.int32),
            (squares[:, None] * PIECES + np.arange(PIECES)).ravel(),
            np.full((rows * side, width * side), -1, np.int8),
            np.zeros((rows * side, width * side), np.int32),
            side,
            width,
        )

    def fits(self, grid: Grid, clearance: Clearance) -> bool:
        own = self.grid
        layouts = ((*each.cells.shape, *each.origin, each.resolution) for each in (own, grid))
        return clearance == self.clearance and len(set(layouts)) == 1

    def update(self, grid: Grid, trail: np.ndarray) -> np.ndarray | None:
        """Returns the low and high (column, row) of a box round the cells that changed, if any did."""
        old, self.grid = self.grid.cells, grid
        graph, reach, trail = self.graph, self.clearance.reach, cell_of(grid, trail)
        changed = _changed_box(old, grid.cells)
        # Another planner may have driven the robot through a gap that was closed here.
        x, y = trail[((trail >= 0) & (trail < old.shape[::-1])).all(axis=1)].T
        if (shut := (graph.pieces[y, x] < 0) & (graph.gap[y, x] >= self.clearance.bare)).any():
            ends = np.column_stack([x[shut], y[shut]])
            changed = np.array([np.minimum(changed[0], ends.min(0)), np.maximum(changed[1], ends.max(0) + 1)])
        if changed[0, 0] > changed[1, 0]:
            return None
        squares = (changed + np.array([[-reach], [reach + graph.side]])) // graph.side
        low, high = (squares * graph.side).clip(0, graph.gap.shape[::-1])
        gap = gaps(cut(grid.cells, low - reach, high + reach, UNKNOWN) != FREE, self.clearance.wary)
        passable = passable_cells(gap, trail - low + reach, self.clearance)
        box, inner = np.s_[low[1] : high[1], low[0] : high[0]], np.s_[reach:-reach, reach:-reach]
        graph.gap[box], graph.pieces[box] = gap[inner], passable[inner].view(np.int8) * (PIECES + 1) - 1
        _redraw(graph, low // graph.side, high // graph.side, self.clearance.full)
        return changed

    def nodes_at(self, cells: np.ndarray) -> np.ndarray:
        """The node that each (column, row) belongs to; -1 where it is not passable."""
        graph = self.graph
        column, row = cells.clip(0, np.array(graph.pieces.shape[::-1]) - 1).T
        piece = graph.pieces[row, column]
        first = (row // graph.side * graph.width + column // graph.side) * PIECES
        return np.where((piece >= 0) & (column == cells[:, 0]) & (row == cells[:, 1]), first + piece, -1)

    def places(self, nodes: np.ndarray) -> np.ndarray:
        return center_of(self.grid, self.graph.cells[nodes])

    def stops(self, nodes: np.ndarray, thin_from: int, floor_seen: np.ndarray) -> np.ndarray:
        """Those at which the robot can stop; from number `thin_from` on, only the first in each 2 x 2 squares."""
        return _stops(self.graph, nodes, thin_from, floor_seen, self.clearance)

    def can_stop_at(self, cell: np.ndarray, floor_seen: np.ndarray) -> bool:
        """For a (column, row) that is passable."""
        return _can_stop(self.graph.gap, floor_seen, int(cell[0]), int(cell[1]), self.clearance)


@jit(inline="always")
def _can_stop(gap: np.ndarray, floor_seen: np.ndarray, x: int, y: int, clearance: Clearance) -> bool:
    """The berth is wider unless all the floor under the robot has been seen."""
    if not clearance.full <= gap[y, x] < clearance.wary:
        return gap[y, x] >= clearance.wary
    reach = int(math.sqrt(clearance.bare - 1))
    for dy in range(-reach, reach + 1):
        for dx in range(-reach, reach + 1):
            if not floor_seen[y + dy, x + dx] and dx * dx + dy * dy < clearance.bare:
                return False
    return True


@jit()
def _stops(
    graph: Graph, nodes: np.ndarray, thin_from: int, floor_seen: np.ndarray, clearance: Clearance
) -> np.ndarray:
    cells, gap, width = graph.cells, graph.gap, graph.width
    taken, kept, count = np.zeros(len(cells) // PIECES, np.bool_), np.empty_like(nodes), 0
    for k, node in enumerate(nodes):
        row, column = divmod(node // PIECES, width)
        block = row // 2 * width + column // 2
        if not taken[block] and _can_stop(gap, floor_seen, cells[node, 0], cells[node, 1], clearance):
            taken[block], kept[count], count = k >= thin_from, node, count + 1
    return kept[:count]


@jit()
def _changed_box(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = old.shape[1], old.shape[0], 0, 0
    for row in range(len(old)):
        before, after, differ = old[row], new[row], np.int8(0)
        for column in range(len(before)):
            differ = np.int8(differ | (before[column] ^ after[column]))
        if differ:
            y0, y1 = min(y0, row), row + 1
            for column in range(len(before)):
                if before[column] != after[column]:
                    x0, x1 = min(x0, column), max(x1, column + 1)
    return np.array([[x0, y0], [x1, y1]])


@jit()
def _redraw(graph: Graph, low: np.ndarray, high: np.ndarray, full: int) -> None:
    """Between two squares, in which passable cells are marked `PIECES`."""
    side, stack = graph.side, np.empty((graph.side**2, 2), np.int64)
    for y in range(low[1], high[1]):
        for x in range(low[0], high[0]):
            square = graph.pieces[y * side : (y + 1) * side, x * side : (x + 1) * side]
            gap = graph.gap[y * side : (y + 1) * side, x * side : (x + 1) * side]
            piece, node = 0, (y * graph.width + x) * PIECES
            for cell in range(side * side):
                if square[cell // side, cell % side] == PIECES:
                    stack[0, 0], stack[0, 1] = cell % side, cell // side
                    column, row = _fill(square, gap, stack, piece if piece < PIECES else -1, full)
                    if piece < PIECES:
                        graph.cells[node + piece, 0] = x * side + column
                        graph.cells[node + piece, 1] = y * side + row
                    piece += 1
    for y in range(max(low[1] - 1, 0), min(high[1] + 1, len(graph.pieces) // side)):
        for x in range(max(low[0] - 1, 0), min(high[0] + 1, graph.width)):
            _link(graph.pieces, graph.links[(y * graph.width + x) * PIECES :], x * side, y * side, side)


@jit()
def _fill(square: np.ndarray, gap: np.ndarray, stack: np.ndarray, piece: int, full: int) -> tuple[int, int]:
    """Number the cells that are joined to the first of `stack`. Returns the most central that has room."""
    side, count, best, least = len(square), 1, (0, 0), np.inf
    square[stack[0, 1], stack[0, 0]] = piece
    while count:
        count -= 1
        x, y = stack[count, 0], stack[count, 1]
        badness = (x - side // 2) ** 2 + (y - side // 2) ** 2 + (side * side if gap[y, x] < full else 0)
        if badness < least:
            best, least = (x, y), badness
        for row in range(max(y - 1, 0), min(y + 2, side)):
            for column in range(max(x - 1, 0), min(x + 2, side)):
                if square[row, column] == PIECES:
                    square[row, column], stack[count, 0], stack[count, 1] = piece, column, row
                    count += 1
    return best


@jit()
def _link(pieces: np.ndarray, links: np.ndarray, left: int, bottom: int, side: int) -> None:
    """Follow the rim of one square, whose nodes are the first of `links`."""
    links[:PIECES] = 0
    for y in range(bottom, bottom + side):
        for x in range(left, left + side, 1 if y in (bottom, bottom + side - 1) else side - 1):
            if pieces[y, x] < 0:
                continue
            for row in range(max(y - 1, 0), min(y + 2, len(pieces))):
                for column in range(max(x - 1, 0), min(x + 2, pieces.shape[1])):
                    up, right = (
                        (row >= bottom) + (row >= bottom + side),
                        (column >= left) + (column >= left + side),
                    )
                    if pieces[row, column] >= 0:
                        links[pieces[y, x]] |= 1 << ((3 * up + right) * PIECES + pieces[row, column])
