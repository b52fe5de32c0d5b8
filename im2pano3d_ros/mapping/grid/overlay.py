"""Obstacles from another mapper, such as glass that a lidar sees and the camera does not."""

import math

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import OCCUPIED, Grid

_OCCUPIED_FROM = 65
"""map_server's default threshold."""
_RESOLUTIONS_M = (0.005, 1.0)


def obstacle_cells(grid: Grid, resolution: float) -> np.ndarray:
    """(N, 2) columns and rows, counted from the frame's origin, of the cells that `grid`'s obstacles cover."""
    cells, origin = np.asarray(grid.cells), np.asarray(grid.origin, float)
    if cells.ndim != 2 or origin.shape != (2,) or not np.all(np.abs(origin) < 1e7):
        raise InputError("a map needs a 2D array of cells, and a finite origin (x, y)")
    if not _RESOLUTIONS_M[0] <= grid.resolution <= _RESOLUTIONS_M[1]:
        low, high = _RESOLUTIONS_M
        raise InputError(f"a map's resolution must be from {low:g} to {high:g} m, not {grid.resolution:g}")
    rows, columns = np.nonzero((cells >= _OCCUPIED_FROM) & (cells <= OCCUPIED))
    pieces = math.ceil(grid.resolution / resolution - 1e-3)
    within = (np.indices((pieces, pieces)).reshape(2, -1).T + 0.5) / pieces
    points = origin + (np.column_stack([columns, rows])[:, None] + within) * grid.resolution
    return np.floor(points.reshape(-1, 2) / resolution).astype(np.int32)


def overlay(cells: np.ndarray, first_cell: tuple[int, int], obstacles: np.ndarray) -> None:
    """Write `obstacles` into `cells`, whose [0, 0] is `first_cell` (column, row) from the frame's origin."""
    columns, rows = obstacles[:, 0] - first_cell[0], obstacles[:, 1] - first_cell[1]
    inside = (rows >= 0) & (columns >= 0) & (rows < cells.shape[0]) & (columns < cells.shape[1])
    cells[rows[inside], columns[inside]] = OCCUPIED
