"""The observed grid, with the floor plan filled in where nothing was observed."""

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, cell_of, crop, cut
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.results import Occupancy

_LEAST_DOUBT = 0.02
"""A prediction is never 0 or 1, which are kept for measurements."""
_GROWTH_CELLS = 64


def predict_occupancy(snapshot: Snapshot, floor_plan: FloorPlan) -> Occupancy:
    """Covers the snapshot's grid, and reaches past it, in large steps, where the floor plan does."""
    grid, size = snapshot.grid, np.array(snapshot.grid.cells.shape[::-1])
    corners = floor_plan.origin + np.array([(0, 0), floor_plan.floor.shape[::-1]]) * floor_plan.resolution
    low, high = cell_of(grid, corners + grid.resolution / 2)
    before, after = (
        -(-np.maximum(short, 0) // _GROWTH_CELLS) * _GROWTH_CELLS for short in (-low, high - size)
    )
    whole = crop(grid, -before, size + after) if (before + after).any() else grid
    observed = whole.cells != UNKNOWN
    probability = np.where(observed, whole.cells == OCCUPIED, np.float32(np.nan))

    scale = grid.resolution / floor_plan.resolution
    x, y = (grid.origin + (low + 0.5) * grid.resolution - floor_plan.origin) / floor_plan.resolution
    chance = 1 - _interpolated(floor_plan.floor, floor_plan.covered, x, y, scale, *(high - low))
    # The network has never seen a drop, and would lay a floor over one that is too deep to measure.
    chance[cut(snapshot.voids, low, high, False)] = np.nan
    window = np.s_[low[1] + before[1] : high[1] + before[1], low[0] + before[0] : high[0] + before[0]]
    np.copyto(probability[window], chance.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT), where=~observed[window])
    probability.flags.writeable = observed.flags.writeable = False
    return Occupancy(probability, observed, np.broadcast_to(whole.origin, 2), whole.resolution)


@jit()
def _interpolated(
    values: np.ndarray, covered: np.ndarray, x0: float, y0: float, scale: float, columns: int, rows: int
) -> np.ndarray:
    """Bilinear samples, `scale` cells apart from (x0, y0) on. NaN next to any cell that is not covered."""
    samples, known = np.empty((rows, columns), np.float32), np.where(covered, values, np.float32(np.nan))
    last_row, last_column = values.shape[0] - 1, values.shape[1] - 1
    for row in range(rows):
        y = min(max(y0 + row * scale - 0.5, 0), last_row)
        below, above, up = known[int(y)], known[min(int(y) + 1, last_row)], y - int(y)
        for column in range(columns):
            x = min(max(x0 + column * scale - 0.5, 0), last_column)
            left, right, along = int(x), min(int(x) + 1, last_column), x - int(x)
            lower, upper = (
                below[left] + along * (below[right] - below[left]),
                above[left] + along * (above[right] - above[left]),
            )
            samples[row, column] = lower + up * (upper - lower)
    return samples
