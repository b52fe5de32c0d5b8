"""The observed grid, with the prediction filled in where nothing was observed."""

import math

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, Grid, cell_of, crop, cut, laid_over
from im2pano3d_ros.planning.results import Occupancy
from im2pano3d_ros.planning.views.sightlines import STEP_M, Sightlines, profile_cells

_LEAST_DOUBT = 0.02
"""A prediction is never 0 or 1, which are kept for measurements."""
_GROWTH_CELLS = 64


def predict_occupancy(
    grid: Grid, voids: np.ndarray, sightlines: Sightlines, hidden: Grid | None = None
) -> Occupancy:
    """Covers `grid`, and reaches past it where the prediction does. `hidden` is from `hidden.floor_odds`."""
    profile = np.where(sightlines.in_sight > 0.5, 1 - sightlines.floor, np.nan)
    chance, low = draw(profile, sightlines.center, grid)
    if hidden:
        part, odds = laid_over(hidden, Grid(chance, grid.origin + low * grid.resolution, grid.resolution))
        chance[part] /= chance[part] + (1 - chance[part]) * np.exp(odds)
    chance.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT, out=chance)
    high = low + chance.shape[::-1]
    # The network has never seen a drop, and would lay a floor over one that is too deep to measure.
    chance[cut(voids, low, high, False)] = np.nan
    grid, (column, row) = _covering(grid, low, high)
    probability, observed = _measured(grid.cells)
    window = np.s_[row : row + chance.shape[0], column : column + chance.shape[1]]
    np.copyto(probability[window], chance, where=~observed[window])
    return Occupancy(probability, observed, grid.origin, grid.resolution)


def draw(profile: np.ndarray, center: np.ndarray, layout: Grid) -> tuple[np.ndarray, np.ndarray]:
    """A profile on the cells round `center`, as far out as it is not NaN; and the first cell's (column, row)."""
    places = profile_cells(layout.resolution)
    steps = np.flatnonzero(~np.isnan(profile).all(axis=0)).max(initial=0) + 1
    half = min(math.ceil(steps * STEP_M / layout.resolution), len(places) // 2)
    within = slice(len(places) // 2 - half, len(places) // 2 + half)
    drawn = np.append(profile, np.float32(np.nan)).take(places[within, within])
    return drawn, cell_of(layout, center + layout.resolution / 2) - half


@jit()
def _measured(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    probability, observed = np.empty(cells.size, np.float32), np.empty(cells.size, np.bool_)
    states = cells.ravel()
    for i in range(len(states)):
        observed[i] = states[i] != UNKNOWN
        probability[i] = np.float32(states[i] == OCCUPIED) if states[i] != UNKNOWN else np.float32(np.nan)
    return probability.reshape(cells.shape), observed.reshape(cells.shape)


def _covering(grid: Grid, low: np.ndarray, high: np.ndarray) -> tuple[Grid, np.ndarray]:
    """The grid, grown in large steps to hold the cells from `low` to `high`; and where `low` is in it."""
    size = np.array(grid.cells.shape[::-1])
    before, after = (
        -(-np.maximum(short, 0) // _GROWTH_CELLS) * _GROWTH_CELLS for short in (-low, high - size)
    )
    return (crop(grid, -before, size + after) if (before + after).any() else grid), low + before
