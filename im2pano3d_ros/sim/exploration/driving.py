"""The navigator that every policy shares: the shortest path through observed free space, straightened."""

import math

import numpy as np

from im2pano3d_ros.mapping.snapshot import Grid
from im2pano3d_ros.planning.plane import cell_of
from im2pano3d_ros.planning.reach import Reach
from im2pano3d_ros.settings.planning import PlanningSettings

_LOOKAHEAD_CELLS = 120


def route(grid: Grid, position: np.ndarray, goal: np.ndarray, config: PlanningSettings) -> np.ndarray:
    """The next few corners on the way to `goal`; none if the robot is there, or cannot get there."""
    reach = Reach(grid, position, config, 1.5 * math.dist(position, goal) + 2)
    if np.isinf(reach.distance_m(goal)):
        reach = Reach(grid, position, config)
    if not 0 < reach.distance_m(goal) < math.inf:
        return np.empty((0, 2))
    return straighten(position, reach.path_to(goal)[1:_LOOKAHEAD_CELLS], reach.grid, reach.passable)


def straighten(position: np.ndarray, path: np.ndarray, layout: Grid, passable: np.ndarray) -> np.ndarray:
    """The fewest of a path's points, taken greedily, that are joined by straight lines over passable cells."""
    corners = []
    while len(path):
        lines = cell_of(layout, np.linspace(position, path, 2 * len(path) + 2))
        is_clear = passable[lines[..., 1], lines[..., 0]] | (lines == lines[0]).all(axis=-1)
        farthest = np.flatnonzero(is_clear.all(axis=0)).max(initial=0)
        position, path = path[farthest], path[farthest + 1 :]
        corners.append(position)
    return np.reshape(corners, (-1, 2))
