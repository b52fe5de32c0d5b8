"""The measured grid as the two clouds that an obstacle layer of Nav2 reads: one marks, and one clears.

At each update the layer first clears along rays from the robot, and then marks. So rays that run through
everything known, followed by a mark on every occupied cell, leave a copy of the grid. A keepout filter could
take the grid itself, but it logs a warning for each one, and cannot tell when they stop coming.
"""

import numpy as np

from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, Grid, cell_of, center_of, crop

XYZ = np.dtype([(axis, "<f4") for axis in "xyz"])
_CLEARED_M = 5.0


def occupied_points(grid: Grid) -> np.ndarray:
    """(N, 2) the middle of each cell that holds an obstacle or a drop."""
    return center_of(grid, np.argwhere(grid.cells == OCCUPIED)[:, ::-1])


def clearing_points(grid: Grid, base_position: np.ndarray) -> np.ndarray:
    """(N, 2) ends of rays from the base. Each stops before the first unknown cell, so as not to call it free."""
    steps, base = round(_CLEARED_M / grid.resolution), cell_of(grid, base_position)
    square = crop(grid, base - steps, base + steps + 1)
    # One ray to each cell on the square's edge crosses every cell inside it.
    along, edge = np.arange(-steps, steps), np.full(2 * steps, steps)
    x, y = np.concatenate([edge, -along, -edge, along]), np.concatenate([along, edge, -along, -edge])
    shares = np.linspace(0, 1, steps + 1)
    columns, rows = (steps + np.rint(np.outer(ends, shares)).astype(np.intp) for ends in (x, y))
    is_known = square.cells[rows, columns] != UNKNOWN
    is_known[:, 0] = True
    last, rays = np.logical_and.accumulate(is_known, axis=1).sum(axis=1) - 1, np.arange(len(x))
    return center_of(square, np.column_stack([columns[rays, last], rows[rays, last]]))


def floor_cloud(points: np.ndarray, floor_z: float, cloud_from_grid: np.ndarray) -> np.ndarray:
    """(N,) XYZ for (N, 2) places on the grid's floor."""
    lifted = np.column_stack([points, np.full(len(points), floor_z), np.ones(len(points))])
    return np.ascontiguousarray(lifted @ cloud_from_grid[:3].T, "<f4").view(XYZ).ravel()
