"""Obstacles from another mapper, such as glass that a lidar sees and the camera does not."""

import math

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import OCCUPIED, Grid
from im2pano3d_ros.mapping.grid.tiles import Box

SLAM_OBSTACLE = 65
"""The least value in another mapper's grid that is an obstacle. It is map_server's default threshold."""
_RESOLUTIONS_M = (0.005, 1.0)


def obstacle_cells(grid: Grid, resolution: float) -> np.ndarray:
    """(2, N) columns and rows, counted from the frame's origin, of the cells that `grid`'s obstacles cover.

    They are sorted by row.
    """
    cells, origin = np.asarray(grid.cells), np.asarray(grid.origin, float)
    if cells.ndim != 2 or origin.shape != (2,) or not np.all(np.abs(origin) < 1e8):
        raise InputError("a map needs a 2D array of cells, and a finite origin (x, y)")
    if not _RESOLUTIONS_M[0] <= grid.resolution <= _RESOLUTIONS_M[1]:
        low, high = _RESOLUTIONS_M
        raise InputError(f"a map's resolution must be from {low:g} to {high:g} m, not {grid.resolution:g}")
    rows, columns = np.nonzero((cells >= SLAM_OBSTACLE) & (cells <= OCCUPIED))
    pieces = math.ceil(grid.resolution / resolution - 1e-3)
    within = (np.indices((pieces, pieces)).reshape(2, -1).T + 0.5) / pieces
    points = origin + (np.column_stack([columns, rows])[:, None] + within) * grid.resolution
    found = np.floor(points.reshape(-1, 2) / resolution).astype(np.int64)
    return found[np.argsort(found[:, 1], kind="stable")].T.copy()


def overlay(cells: np.ndarray, box: Box, obstacles: np.ndarray) -> None:
    """Write `obstacle_cells` into `cells`, which is laid out as `box`."""
    columns, rows = obstacles[:, slice(*np.searchsorted(obstacles[1], [box.bottom, box.top]))]
    inside = (columns >= box.left) & (columns < box.right)
    cells[rows[inside] - box.bottom, columns[inside] - box.left] = OCCUPIED
