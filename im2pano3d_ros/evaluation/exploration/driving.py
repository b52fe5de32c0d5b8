"""The navigator that every policy shares: the shortest path through observed free space, straightened."""

import math

import numpy as np
from scipy.ndimage import binary_dilation, minimum_filter

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.evaluation.exploration.reach import Reach
from im2pano3d_ros.geometry.grid import FREE, cell_of, center_of, crop, cut
from im2pano3d_ros.geometry.segments import segment_distance
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.notes import Trail
from im2pano3d_ros.planning.roadmap.clearance import GLIMPSE_BERTH_M
from im2pano3d_ros.settings.planning import PlanningSettings

_LOOKAHEAD_CELLS = 120
_BERTH_M = 0.07
"""As under Nav2's inflation, a path stays off corners where it can: the grid knows them only to a cell."""


class SimulatedNavigator:
    def __init__(self, config: PlanningSettings) -> None:
        self._config, self._trail = config, Trail()

    def route(self, snapshot: Snapshot, goal: np.ndarray) -> np.ndarray:
        """The next few corners on the way to `goal`; none if the robot is there, or cannot get there."""
        position, trail = snapshot.base_position, self._trail.up_to(snapshot)
        for horizon_m in 2 * math.dist(position, goal) + 3, math.inf:
            reach = Reach(
                snapshot.grid, position, self._config, horizon_m, trail, _BERTH_M, snapshot.floor_seen
            )
            if reach.distance_m(goal) < math.inf:
                path = reach.path_to(goal)[1:_LOOKAHEAD_CELLS]
                return straighten(np.vstack([position, path]), snapshot, self._config)
        return np.empty((0, 2))


def straighten(path: np.ndarray, snapshot: Snapshot, config: PlanningSettings) -> np.ndarray:
    """The corners after a path's first point. A short cut keeps the robot's clearance, or at least the path's."""
    grid, clearance_m = snapshot.grid, config.robot_radius + config.clearance_margin
    cells, margin = cell_of(grid, path), math.ceil((clearance_m + GLIMPSE_BERTH_M) / grid.resolution)
    low, high = cells.min(axis=0) - margin, cells.max(axis=0) + margin + 1
    near = crop(grid, low, high)
    free = near.cells == FREE
    outline = ~free & binary_dilation(free)
    glimpsed = minimum_filter(~(free & cut(snapshot.floor_seen, low, high, False)), 5)
    keep_m = clearance_m + np.where(glimpsed[outline], GLIMPSE_BERTH_M, _BERTH_M)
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
