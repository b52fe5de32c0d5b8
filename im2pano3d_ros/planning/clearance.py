"""The cells that the middle of a round robot may be in. Radii are in cells, from centre to centre."""

import math

import numpy as np
from numba import njit
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.mapping.snapshot import FREE, OCCUPIED, UNKNOWN

_SQUEEZE = 0.6
"""A camera's wedge is narrower than the robot where it starts, so the first step passes unknown cells closer."""
_TRAIL_CELLS = 2


def way_out(cells: np.ndarray, radii: np.ndarray, exit_cells: int) -> np.ndarray:
    """The cells by which a robot in the middle of `cells` may make for a clear one."""
    middle = len(cells) // 2
    offsets = np.arange(len(cells)) - middle
    way = (cells == FREE) & (np.hypot(offsets[:, None], offsets) <= exit_cells)
    for state, radius, share in (UNKNOWN, radii[0], _SQUEEZE), (OCCUPIED, radii[1], 1.0):
        if (cells == state).any():
            gap = distance_transform_edt(cells != state)
            way &= gap >= share * min(radius, gap[middle, middle]) - 1e-6
    return way


@njit(cache=True, nogil=True)
def clear_cells(cells: np.ndarray, unknown_radius: float, obstacle_radius: float) -> np.ndarray:
    rows, columns = cells.shape
    clear = cells == FREE
    clear[0] = clear[-1] = False
    clear[:, 0] = clear[:, -1] = False
    for row in range(rows):
        up, down = cells[max(row - 1, 0)], cells[min(row + 1, rows - 1)]
        for column in range(columns):
            state = cells[row, column]
            if state == FREE:
                continue
            left, right = cells[row, max(column - 1, 0)], cells[row, min(column + 1, columns - 1)]
            # Only the outline of a region can be its nearest part.
            if up[column] == state and down[column] == state and left == state and right == state:
                continue
            radius = (obstacle_radius if state == OCCUPIED else unknown_radius) - 1e-6
            for y in range(max(row - int(radius), 0), min(row + int(radius) + 1, rows)):
                half = int(math.sqrt(radius * radius - (y - row) ** 2))
                for x in range(max(column - half, 0), min(column + half + 1, columns)):
                    clear[y, x] = False
    return clear


@njit(cache=True, nogil=True)
def open_trail(cells: np.ndarray, trail: np.ndarray, radius: float, passable: np.ndarray) -> None:
    """Make passable the cells beside a trail of (column, row) that have the bare `radius` free."""
    rows, columns = cells.shape
    reach = math.ceil(radius)
    edge = reach + _TRAIL_CELLS
    tight = [
        (x, y)
        for x, y in trail
        if edge <= x < columns - edge and edge <= y < rows - edge and not passable[y, x]
    ]
    for x, y in tight:
        for row in range(y - _TRAIL_CELLS, y + _TRAIL_CELLS + 1):
            for column in range(x - _TRAIL_CELLS, x + _TRAIL_CELLS + 1):
                fits = True
                for dy in range(-reach, reach + 1):
                    for dx in range(-reach, reach + 1):
                        fits &= cells[row + dy, column + dx] == FREE or dx * dx + dy * dy >= radius**2 - 1e-6
                passable[row, column] |= fits
