"""The observed grid, with the prediction filled in where nothing was observed."""

import numpy as np

from im2pano3d_ros.mapping.snapshot import OCCUPIED, UNKNOWN, Grid
from im2pano3d_ros.planning.plane import cell_of, crop
from im2pano3d_ros.planning.results import Occupancy
from im2pano3d_ros.planning.sightlines import STEP_M, STEPS, Sightlines

_LEAST_DOUBT = 0.02
"""A prediction is never 0 or 1, which are kept for measurements."""
_GROWTH_CELLS = 64


def predict_occupancy(grid: Grid, voids: np.ndarray, sightlines: Sightlines) -> Occupancy:
    """Covers `grid`, and reaches past it where the prediction does."""
    low, high = (cell_of(grid, sightlines.center + sign * STEPS * STEP_M) for sign in (-1, 1))
    floor = sightlines.sample(
        sightlines.floor[..., None],
        grid.origin + low * grid.resolution,
        tuple((high - low)[::-1]),
        grid.resolution,
    )[..., 0]
    # The network has never seen a drop, and would lay a floor over one that is too deep to measure.
    floor[crop(Grid(voids.view(np.int8), grid.origin, grid.resolution), low, high).cells == 1] = np.nan
    estimated = ~np.isnan(floor)
    estimated[len(floor) // 2, floor.shape[1] // 2] = True  # Never empty, even with the lens covered.
    columns, rows = (np.flatnonzero(estimated.any(axis=axis)) for axis in (0, 1))
    floor = floor[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    low = low + np.array([columns[0], rows[0]])
    grid, (column, row) = _covering(grid, low, low + floor.shape[::-1])

    observed = grid.cells != UNKNOWN
    probability = np.where(observed, grid.cells == OCCUPIED, np.float32(np.nan))
    window = np.s_[row : row + floor.shape[0], column : column + floor.shape[1]]
    np.copyto(probability[window], (1 - floor).clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT), where=~observed[window])
    return Occupancy(probability, observed, grid.origin, grid.resolution)


def _covering(grid: Grid, low: np.ndarray, high: np.ndarray) -> tuple[Grid, np.ndarray]:
    """The grid, grown in large steps to hold the cells from `low` to `high`; and where `low` is in it."""
    size = np.array(grid.cells.shape[::-1])
    before, after = (
        -(-np.maximum(short, 0) // _GROWTH_CELLS) * _GROWTH_CELLS for short in (-low, high - size)
    )
    return (crop(grid, -before, size + after) if (before + after).any() else grid), low + before
