"""Unknown cells that cut the robot off from observed free space.

A sliver between two frames' wedges, or a hole in the depth, has too little area to be worth a view for its own
sake, and yet it can close a corridor.
"""

import numpy as np
from scipy.spatial import cKDTree

from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_of, center_of, crop
from im2pano3d_ros.planning.roadmap.clearance import gaps
from im2pano3d_ros.planning.roadmap.roadmap import Roadmap
from im2pano3d_ros.planning.roadmap.routes import one_per_square
from im2pano3d_ros.planning.roadmap.search import cheapest_path

_LONGEST_M, _APART_M = 2.0, 0.8
"""Blocked stretches up to this long are sought, towards one place in each square of this side."""
_BLOCKED_COST = 5


def blockers(roadmap: Roadmap, reached: np.ndarray) -> np.ndarray:
    """(N, 2) x and y of the first such cell on each way from the `reached` nodes to other nodes nearby."""
    graph = roadmap.graph
    is_cut_off = graph.lattice.links != 0
    is_cut_off[reached] = False
    starts, ends = graph.places(reached), graph.places(np.flatnonzero(is_cut_off))
    apart_m, nearest = cKDTree(starts).query(ends, distance_upper_bound=_LONGEST_M)
    near = np.flatnonzero(np.isfinite(apart_m))
    near = near[one_per_square(ends[near], _APART_M, 10 * apart_m[near])]
    return np.vstack(
        [np.empty((0, 2)), *(_first_blocker(roadmap, starts[nearest[k]], ends[k]) for k in near)]
    )


def _first_blocker(roadmap: Roadmap, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """(1, 2); or (0, 2) if the way would be shut even if the unknown cells close to free ones were free."""
    grid, full = roadmap.grid, roadmap.clearance.full
    low, high = np.sort(cell_of(grid, np.array([start, end])), axis=0)
    grid = crop(grid, low - 2 * roadmap.clearance.reach, high + 2 * roadmap.clearance.reach)
    is_clear = gaps(grid.cells != FREE, full) >= full
    may_be_clear = (gaps(grid.cells == OCCUPIED, full) >= full) & (gaps(grid.cells == FREE, full) < full)
    weights = np.where(is_clear, 1, np.where(may_be_clear, _BLOCKED_COST, np.inf))
    path = cheapest_path(Grid(weights, grid.origin, grid.resolution), start, end)
    blocked = path[~is_clear[tuple(cell_of(grid, path).T[::-1])]]
    if not len(blocked):
        return blocked
    unknown = center_of(grid, np.argwhere(grid.cells == UNKNOWN)[:, ::-1])
    return unknown[np.argsort(np.hypot(*(unknown - blocked[0]).T))[:1]]
