"""A soft mask for Nav2's KeepoutFilter, which makes predicted floor cheaper than the unknown."""

import math
from threading import Lock

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.geometry.grid import (
    OCCUPIED,
    UNKNOWN,
    Grid,
    cell_centers,
    cell_of,
    center_of,
    crop,
    values_at,
)
from im2pano3d_ros.planning.results import Occupancy
from im2pano3d_ros.settings.planning import PlanningSettings

_CHEAPEST, _DEAREST = 20, 98
"""Nav2 charges 2.54 times the value. 0 would pass for measured floor, and 99 or 100 would block."""
_UNSURE = 0.45, 0.6
"""Chances of an obstacle that are too near even to act on."""
_SLAM_OBSTACLE = 50
_PERIOD_S = 1.0
"""Nav2 logs and redraws on every mask."""


def costmap_mask(occupancy: Occupancy, slam_map: Grid | None, inflation_radius: float) -> Grid:
    """UNKNOWN, which leaves a cost alone, except where nothing was measured and the prediction is confident.

    It has the layout of `slam_map` if there is one, because the filter's redraw ignores the mask's origin.
    """
    chance = occupancy.probability
    usable = ~occupancy.observed & ((chance < _UNSURE[0]) | (chance > _UNSURE[1]))
    camera = Grid(np.full(chance.shape, UNKNOWN, np.int8), occupancy.origin, occupancy.resolution)
    layout = slam_map or camera
    mask = Grid(np.full(layout.cells.shape, UNKNOWN, np.int8), layout.origin, layout.resolution)
    if not usable.any():
        return mask

    used = np.argwhere(usable)[:, ::-1]
    corners = center_of(camera, np.array([used.min(axis=0) - 1, used.max(axis=0) + 1]))
    low, high = cell_of(mask, corners).clip(0, mask.cells.shape[::-1])
    points = cell_centers(crop(mask, low, high))
    camera.cells[usable] = np.round(_CHEAPEST + (_DEAREST - _CHEAPEST) * chance[usable].clip(0, 1))
    values = values_at(camera, points)

    seen = np.where(occupancy.observed, (chance > 0.5) * np.int8(OCCUPIED), np.int8(UNKNOWN))
    for measured in filter(None, (Grid(seen, camera.origin, camera.resolution), slam_map)):
        values[_near_measurement(measured, corners, points, mask.resolution, inflation_radius)] = UNKNOWN
    mask.cells[low[1] : high[1], low[0] : high[0]] = values
    return mask


def _near_measurement(
    measured: Grid, corners: np.ndarray, points: np.ndarray, side: float, inflation_radius: float
) -> np.ndarray:
    """Whether the cell of `side` at each point holds a measurement, or lies in an obstacle's inflation."""
    half_diagonals = (side + measured.resolution) * math.sqrt(0.5)
    margin = math.ceil((inflation_radius + 2 * half_diagonals) / measured.resolution) + 1
    low, high = cell_of(measured, corners)
    part = crop(measured, low - margin, high + margin)
    near = part.cells != UNKNOWN
    if (obstacles := part.cells >= _SLAM_OBSTACLE).any():
        near |= distance_transform_edt(~obstacles) * part.resolution <= inflation_radius + half_diagonals
    return values_at(Grid(near.astype(np.int8), part.origin, part.resolution), points) == 1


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
