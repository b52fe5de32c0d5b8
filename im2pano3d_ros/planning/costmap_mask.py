"""A soft mask for Nav2's KeepoutFilter, which makes predicted floor cheaper than the unknown."""

import math
from dataclasses import replace
from threading import Lock

import numpy as np
from scipy.ndimage import maximum_filter

from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, Grid, crop, cut, laid_over
from im2pano3d_ros.mapping.grid.overlay import SLAM_OBSTACLE
from im2pano3d_ros.planning.results import Occupancy
from im2pano3d_ros.planning.roadmap.clearance import gaps
from im2pano3d_ros.settings.planning import PlanningSettings

_CHEAPEST, _DEAREST = 20, 98
"""Nav2 charges 2.54 times the value. 0 would pass for measured floor, and 99 or 100 would block."""
_UNSURE = 0.45, 0.6
"""Chances of an obstacle that are too near even to act on."""
_BODY_M = 0.2
"""A cell is charged for the likeliest obstacle this near, or a thin predicted wall would cost little to cross."""
_PERIOD_S = 1.0
"""Nav2 logs and redraws on every mask."""


def costmap_mask(occupancy: Occupancy, slam_map: Grid | None, inflation_radius: float) -> Grid:
    """UNKNOWN, which leaves a cost alone, except where nothing was measured and the prediction is confident.

    It has the layout of `slam_map` if there is one, because the filter's redraw ignores the mask's origin.
    """
    whole = Grid(occupancy.probability, occupancy.origin, occupancy.resolution)
    layout = slam_map or whole
    mask = Grid(np.full(layout.cells.shape, UNKNOWN, np.int8), layout.origin, layout.resolution)
    predicted = np.isfinite(occupancy.probability) & ~occupancy.observed
    if predicted.any():
        columns, rows = (np.flatnonzero(predicted.any(axis=axis)) for axis in (0, 1))
        margin = math.ceil(_keep_off_m(inflation_radius, whole, mask) / whole.resolution) + 1
        low, high = np.array([columns[0], rows[0]]) - margin, np.array([columns[-1], rows[-1]]) + margin + 1
        chance = cut(occupancy.probability, low, high, np.nan)
        is_sure = (chance < _UNSURE[0]) | (chance > _UNSURE[1])
        worst = maximum_filter(np.nan_to_num(chance), 2 * round(_BODY_M / whole.resolution) + 1)
        cost = _CHEAPEST + (_DEAREST - _CHEAPEST) * np.minimum(worst / _UNSURE[1], 1)
        values = np.where(is_sure, np.rint(cost), UNKNOWN).astype(np.int8)
        seen = np.where(
            cut(occupancy.observed, low, high, False), (chance > 0.5) * np.int8(OCCUPIED), np.int8(UNKNOWN)
        )
        camera = Grid(seen, whole.origin + low * whole.resolution, whole.resolution)
        part, values = laid_over(replace(camera, cells=values), mask)
        mask.cells[part] = values
        _keep_off(mask, camera, inflation_radius)
        if slam_map:
            margin = math.ceil(_keep_off_m(inflation_radius, mask, mask) / mask.resolution)
            low, high = np.array([(each.start - margin, each.stop + margin) for each in part[::-1]]).T
            _keep_off(mask, crop(slam_map, low, high), inflation_radius)
    mask.cells.flags.writeable = False
    return mask


def _keep_off(mask: Grid, measured: Grid, inflation_radius: float) -> None:
    """Clear the mask over what was measured, and over the inflation of its obstacles."""
    least_gap = math.ceil((_keep_off_m(inflation_radius, measured, mask) / measured.resolution) ** 2)
    is_near = (measured.cells != UNKNOWN) | (gaps(measured.cells >= SLAM_OBSTACLE, least_gap) < least_gap)
    part, is_near = laid_over(replace(measured, cells=is_near), mask)
    mask.cells[part][is_near] = UNKNOWN


def _keep_off_m(inflation_radius: float, measured: Grid, mask: Grid) -> float:
    """Cells' centres may be half a diagonal from what is in them."""
    return inflation_radius + (measured.resolution + mask.resolution) * math.sqrt(0.5)


class MaskFeed:
    """Says which mask to publish and when: each method returns one to publish now, or None.

    `now_s` is from any clock that does not run backwards. `config` may be replaced. Thread-safe.
    """

    def __init__(self, config: PlanningSettings) -> None:
        self.config = config
        self._lock = Lock()
        self._pending: tuple[Occupancy, Grid | None] | None = None
        self._published: Grid | None = None
        self._published_s = self._updated_s = -math.inf

    def update(self, occupancy: Occupancy, slam_map: Grid | None, now_s: float) -> Grid | None:
        """Call with each prediction from new frames."""
        with self._lock:
            self._pending, self._updated_s = (occupancy, slam_map), now_s
        return self.poll(now_s)

    def poll(self, now_s: float) -> Grid | None:
        """Call a few times a second, to notice stale input and to send a mask that was held back."""
        with self._lock:
            if now_s - self._updated_s > self.config.mask_timeout:
                return self._withdraw()
            if self._pending is None or now_s - self._published_s < _PERIOD_S:
                return None
            mask, self._pending = costmap_mask(*self._pending, self.config.mask_inflation_radius), None
            if self._published and _same(mask, self._published):
                return None
            self._published, self._published_s = mask, now_s
            return mask

    def withdraw(self) -> Grid | None:
        """Call on reset and on shutdown: the last mask outlives its publisher."""
        with self._lock:
            return self._withdraw()

    def _withdraw(self) -> Grid | None:
        last, self._pending = self._published, None
        if last is None or (last.cells == UNKNOWN).all():
            return None
        self._published = Grid(np.full_like(last.cells, UNKNOWN), last.origin, last.resolution)
        return self._published


def _same(a: Grid, b: Grid) -> bool:
    return (
        a.resolution == b.resolution
        and np.array_equal(a.origin, b.origin)
        and np.array_equal(a.cells, b.cells)
    )
