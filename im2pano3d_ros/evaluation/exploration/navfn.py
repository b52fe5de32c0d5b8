"""The costs that Nav2's global costmap and its NavFn planner give a map, and the cheapest path over them."""

import math

import numpy as np

from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, Grid
from im2pano3d_ros.planning.roadmap import search
from im2pano3d_ros.planning.roadmap.clearance import gaps

INSCRIBED, LETHAL, NO_INFORMATION = 253, 254, 255
_COST_SCALING = 3.0
_NEUTRAL, _FACTOR = 50, 0.8


def costmap(grid: Grid, robot_radius: float, inflation_radius: float) -> np.ndarray:
    """A static layer under an inflation layer, which leaves an unknown cell alone unless it blocks it."""
    most = math.floor((max(inflation_radius, robot_radius) / grid.resolution) ** 2 + 1e-6) + 1
    gap_m, reach = np.sqrt(np.arange(most + 1)) * grid.resolution, math.isqrt(most) + 1
    by_gap = ((INSCRIBED - 1) * np.exp(-_COST_SCALING * (gap_m - robot_radius).clip(0))).astype(np.uint8)
    by_gap[gap_m <= robot_radius + 1e-9], by_gap[0], by_gap[most] = INSCRIBED, LETHAL, 0
    cost = by_gap[gaps(np.pad(grid.cells == OCCUPIED, reach), most)[reach:-reach, reach:-reach]]
    cost[(grid.cells == UNKNOWN) & (cost < INSCRIBED)] = NO_INFORMATION
    return cost


def apply_mask(cost: np.ndarray, mask: Grid) -> np.ndarray:
    """What KeepoutFilter makes of a costmap with the mask's layout."""
    masked = np.round(mask.cells.clip(0) * (LETHAL / 100)).astype(np.uint8)
    return np.where((mask.cells != UNKNOWN) & ((masked > cost) | (cost == NO_INFORMATION)), masked, cost)


def cheapest_path(layout: Grid, cost: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """(N, 2) points from `start` to `goal`, with unknown space allowed; none if the goal is cut off."""
    steps = np.append(np.floor(_NEUTRAL + _FACTOR * np.arange(INSCRIBED)), [np.inf, np.inf, LETHAL - 1])
    weights = (steps / _NEUTRAL).astype(np.float32)[cost]
    return search.cheapest_path(Grid(weights, layout.origin, layout.resolution), start, goal)
