"""The costs that Nav2's global costmap and its NavFn planner give a map, and the cheapest path over them."""

import heapq
import math

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, Grid, cell_of, center_of

INSCRIBED, LETHAL, NO_INFORMATION = 253, 254, 255
_COST_SCALING = 3.0
_NEUTRAL, _FACTOR = 50, 0.8


def costmap(grid: Grid, robot_radius: float, inflation_radius: float) -> np.ndarray:
    """A static layer under an inflation layer, which leaves an unknown cell alone unless it blocks it."""
    obstacles = grid.cells == OCCUPIED
    gap_m = (
        distance_transform_edt(~obstacles) * grid.resolution
        if obstacles.any()
        else np.full(obstacles.shape, 1e3)
    )
    cost = ((INSCRIBED - 1) * np.exp(-_COST_SCALING * (gap_m - robot_radius).clip(0))).astype(np.uint8)
    cost[gap_m > inflation_radius] = 0
    cost[grid.cells == UNKNOWN] = NO_INFORMATION
    cost[gap_m <= robot_radius] = INSCRIBED
    cost[obstacles] = LETHAL
    return cost


def apply_mask(cost: np.ndarray, mask: Grid) -> np.ndarray:
    """What KeepoutFilter makes of a costmap with the mask's layout."""
    masked = np.round(mask.cells.clip(0) * (LETHAL / 100)).astype(np.uint8)
    return np.where((mask.cells != UNKNOWN) & ((masked > cost) | (cost == NO_INFORMATION)), masked, cost)


def cheapest_path(layout: Grid, cost: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """(N, 2) points from `start` to `goal`, with unknown space allowed; none if the goal is cut off."""
    step = np.where(cost == NO_INFORMATION, LETHAL - 1, np.floor(_NEUTRAL + _FACTOR * cost))
    step[(cost == INSCRIBED) | (cost == LETHAL)] = np.inf
    step[[0, -1]] = step[:, [0, -1]] = np.inf
    width = step.shape[1]
    first, last = cell_of(layout, np.array([start, goal])) @ np.array([1, width])
    cells = _search(step.ravel(), width, first, last)
    return center_of(layout, np.column_stack(np.divmod(cells, width)[::-1]))


@jit()
def _search(step: np.ndarray, width: int, first: int, last: int) -> np.ndarray:
    total, parent = np.full(len(step), np.inf), np.full(len(step), -1)
    total[first], heap = 0.0, [(0.0, first)]
    while heap:
        so_far, cell = heapq.heappop(heap)
        if cell == last:
            path = [last]
            while path[-1] != first:
                path.append(parent[path[-1]])
            return np.array(path[::-1])
        if so_far > total[cell]:
            continue
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                neighbour = cell + dy * width + dx
                through = so_far + step[neighbour] * math.hypot(dx, dy)
                if through < total[neighbour]:
                    total[neighbour], parent[neighbour] = through, cell
                    heapq.heappush(heap, (through, neighbour))
    return np.empty(0, np.int64)
