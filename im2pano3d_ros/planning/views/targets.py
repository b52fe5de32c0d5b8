"""What the floor plan expects of unknown space: how far rays will go in it, and what there is to see.

What there is to see is drawn as a sample of points, the targets, so that what one view adds to others can be
counted exactly, and quickly, with sets of bits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter

from im2pano3d_ros.geometry.grid import UNKNOWN, Grid, resampled
from im2pano3d_ros.networks.floor_plan.result import FloorPlan

USUAL_DENSITY = 0.5
"""Obstacles that a ray meets in each metre of unknown space indoors, where nothing is predicted."""
TARGET_M2 = 0.08
"""The expected floor that one target stands for."""

_CELL_M = 0.2
_EDGE_M = 3.0
_ERROR_WEIGHT = 0.5
"""A cell that the network expects to get wrong is worth a look beyond its chance of floor."""
_FLOOR_WHEN_SEEKING, _SOUGHT_WEIGHT = 0.12, 0.5
_SOUGHT_SPREAD_M = 0.4
_RARE_SHARE = 0.01
"""A class that is expected on less of the unseen floor than this steers the robot less."""


@dataclass(frozen=True, eq=False)
class Targets:
    """Rasters with one layout, on a lattice that is fixed in the map, so that the sample is steady."""

    floor: Grid
    """The predicted chance of floor; NaN where there has been no prediction."""
    density: np.ndarray
    """Obstacles to expect in a metre."""
    threshold: np.ndarray
    """A cell's target is in sight if a ray's chance of getting there is above this. Infinite where it has none.
    A negative one is for a target that is there in case the plan is wrong, and so uses `USUAL_DENSITY`."""

    @classmethod
    def between(
        cls,
        corners: np.ndarray,
        observed: Grid,
        plan: FloorPlan | None,
        earlier: Grid | None,
        sought: int | None,
        doubt: float = 0.0,
    ) -> "Targets":
        """Between a low and a high (x, y). `sought` is a class, which then counts for more than floor.

        `earlier` is the last call's `floor`. It stands in for the plan beyond its edges and close to them.
        `doubt` is the weight, beside the plan's 1, of all unknown space being alike.
        """
        low, high = np.floor(corners / _CELL_M).astype(np.int64)
        layout = Grid(np.full((high - low + 1)[::-1], np.nan, np.float32), low * _CELL_M, _CELL_M)
        # A quarter of a cell off, since the middle lies on the border between two finer cells.
        shifted = Grid(observed.cells, observed.origin - _CELL_M / 4, observed.resolution)
        unknown = resampled(shifted, layout, UNKNOWN) == UNKNOWN
        if earlier:
            layout.cells[:] = resampled(earlier, layout, np.nan)
        if plan:
            is_central = plan.grid(
                minimum_filter(plan.covered, 2 * round(_EDGE_M / plan.resolution), mode="constant")
            )
            is_first = resampled(plan.grid(plan.covered), layout, False) & np.isnan(layout.cells)
            is_new = is_first | resampled(is_central, layout, False)
            np.copyto(layout.cells, resampled(plan.grid(plan.floor), layout, 0), where=is_new)
        floor = worth = np.nan_to_num(layout.cells, nan=1 / (1 + USUAL_DENSITY))
        if plan:
            worth = floor + _ERROR_WEIGHT * resampled(plan.grid(plan.error), layout, 0)
        if plan and sought is not None:
            # Rays end at the edge of a predicted thing, and a sight of its edge is enough to find it.
            spread = gaussian_filter(plan.classes[..., sought], _SOUGHT_SPREAD_M / plan.resolution)
            chance = resampled(plan.grid(spread), layout, 0)
            share = chance[unknown].sum() / (np.nansum(layout.cells[unknown]) + 1e-6)
            worth = _FLOOR_WHEN_SEEKING * worth + _SOUGHT_WEIGHT * chance / max(share, _RARE_SHARE)
        draw = _dither(low, high, 0.7548777, 0.5698403) * (TARGET_M2 / _CELL_M**2)
        is_target = unknown & (draw < worth + doubt / (1 + USUAL_DENSITY))
        threshold = np.where(draw < worth, 1, -1) * _dither(low, high, 0.4142136, 0.2360680)
        threshold[~is_target] = np.inf
        density = (1 - floor) / (floor + np.float32(0.01))
        return cls(layout, density, threshold.astype(np.float32))


def _dither(low: np.ndarray, high: np.ndarray, per_column: float, per_row: float) -> np.ndarray:
    """Numbers from 0 to 1 that are spread more evenly over any patch of cells than random ones."""
    total = np.arange(low[0], high[0] + 1) * per_column + np.arange(low[1], high[1] + 1)[:, None] * per_row
    return total - np.floor(total)
