"""The navigator that every policy shares: the shortest path through observed free space, straightened."""

import math

import numpy as np
from scipy.ndimage import binary_dilation, minimum_filter

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, Grid, cell_of, center_of, crop, cut
from im2pano3d_ros.geometry.segments import segment_distance
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.roadmap.clearance import (
    UNSEEN_FLOOR_MARGIN_M,
    Clearance,
    gaps,
    passable_cells,
    way_out,
)
from im2pano3d_ros.planning.roadmap.search import cheapest_path
from im2pano3d_ros.settings.planning import PlanningSettings

_LOOKAHEAD_CELLS = 120
_DETOURS_M = 4.0, 1000.0
"""How far to the side of the robot and its goal a path is sought: first, and failing that."""
_TIGHT_COST = 3
"""Times as much, for a step with less than the whole margin."""
_MARGIN_M = 0.07
"""As under Nav2's inflation, a path stays off corners where it can: the grid knows them only to a cell."""


class SimulatedNavigator:
    """Its paths run through the cells that the planner's roadmap counts as passable."""

    def __init__(self, config: PlanningSettings) -> None:
        self._config = config

    def route(self, snapshot: Snapshot, goal: np.ndarray) -> np.ndarray:
        """The next few corners on the way to `goal`; none if the robot is there, or cannot get there."""
        grid, position, trail = snapshot.grid, snapshot.base_position, snapshot.trail
        ends = np.sort(cell_of(grid, np.array([position, goal])), axis=0)
        for detour_m in _DETOURS_M:
            margin = round((detour_m + 2 * self._config.robot_radius) / grid.resolution)
            low, high = np.maximum(ends[0] - margin, 0), np.minimum(ends[1] + margin, grid.cells.shape[::-1])
            if len(path := cheapest_path(self._weights(snapshot, trail, low, high), position, goal)):
                return straighten(np.vstack([position, path[1:_LOOKAHEAD_CELLS]]), snapshot, self._config)
        return np.empty((0, 2))

    def _weights(self, snapshot: Snapshot, trail: np.ndarray, low: np.ndarray, high: np.ndarray) -> Grid:
        grid = crop(snapshot.grid, low, high)
        clearance = Clearance.of(self._config, grid.resolution)
        gap = gaps(grid.cells != FREE, clearance.wary)
        passable = passable_cells(gap, cell_of(grid, trail), clearance)
        for squeeze in False, True:
            columns, rows = cell_of(grid, way_out(grid, snapshot.base_position, clearance, squeeze)).T
            if passable[rows, columns].any():
                break
        passable[rows, columns] = gap[rows, columns] > 0
        roomy = gap >= min((math.sqrt(clearance.full) + _MARGIN_M / grid.resolution) ** 2, clearance.wary)
        on_seen_floor = gaps(~cut(snapshot.floor_seen, low, high, False), clearance.bare) >= clearance.bare
        roomy &= on_seen_floor | (gap >= clearance.wary)
        weights = np.array([np.inf, _TIGHT_COST, 1], np.float32)[passable * (1 + roomy.view(np.int8))]
        return Grid(weights, grid.origin, grid.resolution)


def straighten(path: np.ndarray, snapshot: Snapshot, config: PlanningSettings) -> np.ndarray:
    """The corners after a path's first point. A short cut keeps the robot's clearance, or at least the path's."""
    grid, clearance_m = snapshot.grid, config.robot_radius + config.clearance_margin
    cells, margin = cell_of(grid, path), math.ceil((clearance_m + UNSEEN_FLOOR_MARGIN_M) / grid.resolution)
    low, high = cells.min(axis=0) - margin, cells.max(axis=0) + margin + 1
    near = crop(grid, low, high)
    free = near.cells == FREE
    outline = ~free & binary_dilation(free)
    glimpsed = minimum_filter(~(free & cut(snapshot.floor_seen, low, high, False)), 5)
    keep_m = clearance_m + np.where(glimpsed[outline], UNSEEN_FLOOR_MARGIN_M, _MARGIN_M)
    return path[_corners(path, center_of(near, np.argwhere(outline)[:, ::-1]), keep_m)]


@jit()
def _corners(path: np.ndarray, outline: np.ndarray, keep_m: np.ndarray) -> np.ndarray:
    for k, (x, y) in enumerate(outline):
        keep_m[k] = min(keep_m[k], np.sqrt(((path[:, 0] - x) ** 2 + (path[:, 1] - y) ** 2).min())) - 0.004
    corners = [0]
    while corners[-1] < len(path) - 1:
        end = len(path) - 1
        while end > corners[-1] + 1 and not _is_clear(path[corners[-1]], path[end], outline, keep_m):
            end -= 1
        corners.append(end)
    return np.array(corners)[1:]


@jit()
def _is_clear(start: np.ndarray, end: np.ndarray, outline: np.ndarray, keep_m: np.ndarray) -> bool:
    dx, dy = end[0] - start[0], end[1] - start[1]
    for k in range(len(outline)):
        x, y = outline[k, 0] - start[0], outline[k, 1] - start[1]
        if segment_distance(x, y, dx, dy) < keep_m[k]:
            return False
    return True
