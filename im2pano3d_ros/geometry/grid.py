"""A raster that is placed in the floor's plane, and the ways to index, cut and resample one."""

from dataclasses import dataclass

import numpy as np

UNKNOWN, FREE, OCCUPIED = -1, 0, 100


@dataclass(frozen=True, eq=False)
class Grid:
    """A plan with the values and layout of nav_msgs/OccupancyGrid."""

    cells: np.ndarray
    """int8, rows along y and columns along x."""
    origin: np.ndarray
    """(x, y) of the low corner of cell [0, 0]."""
    resolution: float


def cell_of(grid: Grid, points: np.ndarray) -> np.ndarray:
    """(..., 2) column and row of each (x, y), which may lie outside the grid."""
    return np.floor((points - grid.origin) / grid.resolution).astype(np.int64)


def center_of(grid: Grid, cells: np.ndarray) -> np.ndarray:
    """(..., 2) x and y of each (column, row)."""
    return grid.origin + (cells + 0.5) * grid.resolution


def cell_centers(grid: Grid) -> np.ndarray:
    """(rows, columns, 2) x and y of every cell."""
    return center_of(grid, np.moveaxis(np.indices(grid.cells.shape)[::-1], 0, -1))


def cut(array: np.ndarray, low: np.ndarray, high: np.ndarray, fill: float) -> np.ndarray:
    """A copy of `array` from the (column, row) `low` up to `high`, with `fill` where that lies outside it."""
    part = np.full((*(high - low)[::-1], *array.shape[2:]), fill, array.dtype)
    start, stop = np.maximum(low, 0), np.minimum(high, array.shape[1::-1])
    if (start < stop).all():
        (x0, y0), (x1, y1) = start - low, stop - low
        part[y0:y1, x0:x1] = array[start[1] : stop[1], start[0] : stop[0]]
    return part


def crop(grid: Grid, low: np.ndarray, high: np.ndarray) -> Grid:
    return Grid(cut(grid.cells, low, high, UNKNOWN), grid.origin + low * grid.resolution, grid.resolution)


def laid_over(source: Grid, layout: Grid) -> tuple[tuple[slice, slice], np.ndarray]:
    """The part of `layout` that `source` covers, and the source's value at each cell of it."""
    window, values = [], source.cells
    for axis, offset in enumerate((layout.origin - source.origin)[::-1]):
        centers = offset + (np.arange(layout.cells.shape[axis]) + 0.5) * layout.resolution
        index = np.floor(centers / source.resolution).astype(np.int64)
        window.append(slice(*np.searchsorted(index, [0, source.cells.shape[axis]])))
        values = values.take(index[window[-1]], axis=axis)
    return (window[0], window[1]), values


def values_at(grid: Grid, points: np.ndarray) -> np.ndarray:
    """The grid's value under each (x, y); UNKNOWN outside it."""
    cells = cell_of(grid, points)
    inside = ((cells >= 0) & (cells < grid.cells.shape[::-1])).all(axis=-1)
    values = np.full(inside.shape, UNKNOWN, grid.cells.dtype)
    values[inside] = grid.cells[cells[inside][:, 1], cells[inside][:, 0]]
    return values


def resampled(source: Grid, layout: Grid, fill: float) -> np.ndarray:
    """The source's value at each cell of `layout`, and `fill` outside it."""
    cells = np.full(layout.cells.shape, fill, source.cells.dtype)
    part, values = laid_over(source, layout)
    cells[part] = values
    return cells
