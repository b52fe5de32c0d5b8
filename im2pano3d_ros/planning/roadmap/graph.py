"""Passable cells, as a graph that is far smaller and is connected in just the same way.

The raster is cut into squares. Each connected piece of passable cells in a square is a node, and pieces that
touch are linked.
"""

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import Grid, cell_of, center_of
from im2pano3d_ros.planning.roadmap.search import NO_WEIGHTS, LatticeGraph, Paths, lattice_steps, search

SQUARE_M = 0.4
PIECES = 2
"""In one square. A third could only be a sliver, and is left out."""


class Graph:
    """Over the cells of `layout`, none of which is passable at first."""

    def __init__(self, layout: Grid, square_m: float = SQUARE_M) -> None:
        self.side = max(2, round(square_m / layout.resolution))
        """Cells along a square."""
        self.shape = rows, columns = tuple(-(-cells // self.side) for cells in layout.cells.shape)
        """In squares."""
        pieces = np.full((rows * self.side, columns * self.side), -1, np.int8)
        self.pieces = Grid(pieces, layout.origin, layout.resolution)
        """Each cell's piece of its square, or -1 where it is not passable."""
        self._cells = np.zeros((rows, columns, PIECES, 2), np.int32)
        self._links = np.zeros((rows, columns, PIECES), np.int32)
        self.lattice = LatticeGraph(
            self._cells.reshape(-1, 2), self._links.ravel(), lattice_steps(columns, PIECES)
        )

    def draw(self, passable: np.ndarray, roomy: np.ndarray, low: np.ndarray) -> None:
        """Replace whole squares, from the (column, row) `low` on. Nodes stand in `roomy` cells where they can."""
        (x, y), (rows, columns) = low, passable.shape
        self.pieces.cells[y : y + rows, x : x + columns] = passable.view(np.int8) * (PIECES + 1) - 1
        _draw(self.pieces.cells, self._cells, self._links, np.ascontiguousarray(roomy), x, y, self.side)

    def paste(self, other: "Graph", low: np.ndarray) -> None:
        """Copy in a smaller graph, whose first cell is at `low`, a corner of a square."""
        (x, y), (rows, columns), side = low // self.side, other.shape, self.side
        self.pieces.cells[y * side : (y + rows) * side, x * side : (x + columns) * side] = other.pieces.cells
        self._cells[y : y + rows, x : x + columns] = other._cells + low.astype(np.int32)
        self._links[y : y + rows, x : x + columns] = other._links

    def nodes_at(self, points: np.ndarray) -> np.ndarray:
        """The node that each (x, y) belongs to; -1 where it is not passable."""
        cells = cell_of(self.pieces, points)
        column, row = cells.clip(0, np.array(self.pieces.cells.shape[::-1]) - 1).T
        piece = self.pieces.cells[row, column]
        first = (row // self.side * self.shape[1] + column // self.side) * PIECES
        return np.where((piece >= 0) & (column == cells[:, 0]) & (row == cells[:, 1]), first + piece, -1)

    def places(self, nodes: np.ndarray) -> np.ndarray:
        """(N, 2) x and y."""
        return center_of(self.pieces, self.lattice.cells[nodes])

    def paths_from(self, nodes: np.ndarray, start_m: np.ndarray, limit_m: float) -> Paths:
        side_m = self.pieces.resolution
        return search(
            self.lattice, NO_WEIGHTS, nodes.astype(np.int64), start_m / side_m, limit_m / side_m, -1
        )


@jit()
def _draw(
    pieces: np.ndarray,
    cells: np.ndarray,
    links: np.ndarray,
    roomy: np.ndarray,
    left: int,
    bottom: int,
    side: int,
) -> None:
    """Number the pieces under `roomy`, whose passable cells are marked `PIECES`, and link them."""
    stack, x0, y0 = np.empty((side * side, 2), np.int64), left // side, bottom // side
    x1, y1 = x0 + roomy.shape[1] // side, y0 + roomy.shape[0] // side
    for y in range(y0, y1):
        for x in range(x0, x1):
            square, piece = pieces[y * side : (y + 1) * side, x * side : (x + 1) * side], 0
            room = roomy[y * side - bottom :, x * side - left :]
            for row in range(side):
                for column in range(side):
                    if square[row, column] == PIECES:
                        stack[0, 0], stack[0, 1] = column, row
                        dx, dy = _fill(square, room, stack, piece if piece < PIECES else -1)
                        if piece < PIECES:
                            cells[y, x, piece, 0], cells[y, x, piece, 1] = x * side + dx, y * side + dy
                        piece += 1
    for y in range(max(y0 - 1, 0), min(y1 + 1, links.shape[0])):
        for x in range(max(x0 - 1, 0), min(x1 + 1, links.shape[1])):
            _link(pieces, links[y, x], x * side, y * side, side)


@jit()
def _fill(square: np.ndarray, roomy: np.ndarray, stack: np.ndarray, piece: int) -> tuple[int, int]:
    """Number the cells that are joined to the first of `stack`. Returns the most central, roomy if any is."""
    side, count, best, least = len(square), 1, (0, 0), np.inf
    square[stack[0, 1], stack[0, 0]] = piece
    while count:
        count -= 1
        x, y = stack[count, 0], stack[count, 1]
        badness = (x - side // 2) ** 2 + (y - side // 2) ** 2 + (0 if roomy[y, x] else side * side)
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
    """Follow the rim of one square, whose nodes' links are `links`."""
    links[:] = 0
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
