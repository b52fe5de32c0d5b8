"""The square of cells that the network reads. It is turned to run along the walls, which spares it learning yaw."""

import math
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import OCCUPIED, Grid

CELL_M = 0.2
SIDE = 128
"""Cells along the window's side when predicting. Any multiple of 16 works."""

_MOST_POINTS = 1200
_PROFILE_BIN_M = 0.04
"""With wider bins, stepped walls and furniture line up at wrong angles."""


class Window(NamedTuple):
    corner: np.ndarray
    """(x, y) of the outer corner of cell [0, 0]."""
    axes: np.ndarray
    """(2, 2) whose columns are the steps in (x, y) from one column to the next, and from one row to the next."""
    side: int

    @classmethod
    def around(cls, center: np.ndarray, yaw: float, side: int = SIDE) -> "Window":
        """It moves in whole steps of two cells, so that a moving robot does not make the prediction flicker."""
        cos, sin = math.cos(yaw), math.sin(yaw)
        turn = np.array([[cos, -sin], [sin, cos]])
        first = 2 * np.round(center @ turn / (2 * CELL_M)) - side / 2
        return cls(CELL_M * turn @ first, CELL_M * turn, side)

    def place_of(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) fractional column and row of each (x, y). Cell centres are at half-integers."""
        return (points - self.corner) @ np.linalg.inv(self.axes).T

    def tally(self, grid: Grid, table: np.ndarray, samples: int) -> np.ndarray:
        """(side, side, K) uint8 sums of `table[byte]` over `samples` squared points in each cell.

        `grid` has one byte a cell, and `table` is (256, K) bool with K a multiple of 8. Outside the grid, sums are 0.
        """
        start, steps = (self.corner - grid.origin) / grid.resolution, self.axes / grid.resolution
        # Eight counts share a 64-bit word, and one addition serves them all.
        words = np.ascontiguousarray(table).view(np.uint64)
        return _count(grid.cells.view(np.uint8), words, start, steps, self.side, samples).view(np.uint8)


def wall_yaw(grid: Grid, center: np.ndarray, reach_m: float = SIDE * CELL_M / 2) -> float:
    """The direction, within 45 degrees of the x axis, along and across which most obstacles near `center` line up."""
    low, high = (
        np.maximum((center + side - grid.origin) // grid.resolution, 0) for side in (-reach_m, reach_m)
    )
    points = _outline(grid.cells[int(low[1]) : int(high[1]), int(low[0]) : int(high[0])].copy())
    if len(points) < 2:
        return 0.0
    points = (points - points.mean(axis=0)) * min(grid.resolution / _PROFILE_BIN_M, 1.4)
    best = 0.0
    for offsets in np.arange(-44.0, 46, 2), np.arange(-2, 2.1, 0.2):
        yaws = best + np.radians(offsets)
        best = yaws[_profile_sharpness(points, yaws).argmax()]
    return float(best)


@jit()
def _count(
    cells: np.ndarray, table: np.ndarray, start: np.ndarray, steps: np.ndarray, side: int, samples: int
) -> np.ndarray:
    counts, (rows, columns) = np.zeros((side, side, table.shape[1]), np.uint64), cells.shape
    step_x, step_y = steps[0, 0] / samples, steps[1, 0] / samples
    for line in range(side * samples):
        x = start[0] + steps[0, 1] * (line + 0.5) / samples - step_x / 2
        y = start[1] + steps[1, 1] * (line + 0.5) / samples - step_y / 2
        sums = counts[line // samples]
        for column in range(side):
            for _ in range(samples):
                x, y = x + step_x, y + step_y
                if 0 <= x < columns and 0 <= y < rows:
                    code = cells[np.uintp(y), np.uintp(x)]
                    for word in range(table.shape[1]):
                        sums[column, word] += table[code, word]
    return counts


@jit()
def _outline(cells: np.ndarray) -> np.ndarray:
    """(N, 2) column and row of a fair sample of the occupied cells at the edges of obstacles."""
    points, found = np.empty((_MOST_POINTS, 2)), 0
    for row in range(1, cells.shape[0] - 1):
        for column in range(1, cells.shape[1] - 1):
            if cells[row, column] != OCCUPIED:
                continue
            beside = (
                cells[row - 1, column],
                cells[row + 1, column],
                cells[row, column - 1],
                cells[row, column + 1],
            )
            if min(beside) != OCCUPIED:
                # Reservoir sampling, with a hash in place of a random number.
                slot = found if found < _MOST_POINTS else (found * found * 2654435761 >> 7) % (found + 1)
                if slot < _MOST_POINTS:
                    points[slot, 0], points[slot, 1] = column, row
                found += 1
    return points[:found]


@jit(fastmath=True)
def _profile_sharpness(points: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """For each yaw, the sum of squares of the points' histograms along and across it."""
    middle = int(1.5 * np.abs(points).max()) + 3
    sharpness, profiles = np.zeros(len(yaws)), np.zeros((2, 2 * middle))
    for number, yaw in enumerate(yaws):
        cos, sin = math.cos(yaw), math.sin(yaw)
        profiles[:] = 0
        for k in range(len(points)):
            x, y = points[k, 0], points[k, 1]
            for axis, place in enumerate((middle + cos * x + sin * y, middle + cos * y - sin * x)):
                below = int(place)
                profiles[axis, below] += below + 1 - place
                profiles[axis, below + 1] += place - below
        sharpness[number] = ((profiles[:, 1:] + profiles[:, :-1]) ** 2).sum()
    return sharpness
