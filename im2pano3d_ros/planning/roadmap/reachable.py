"""Where the robot can go to look at a thing."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import OCCUPIED, Grid
from im2pano3d_ros.geometry.poses import bearing
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.results import Pose

_STANDOFF_M, _FARTHEST_M = 0.8, 4.0
"""From the base to the thing's outline: at best, and at most."""
_DRIVING_COST = 0.05
"""A metre of driving is as bad as standing this much farther from the best distance."""
_IN_WALL_M = 0.25
"""A wall this close to its middle may be the one that it hangs on, or is set in."""
_SUPPORT_M = 0.7
"""With no clear line, obstacles this close may be a table or a shelf that the thing is on."""


@dataclass(frozen=True, eq=False)
class Reachable:
    """The places at which the robot can stop, and which observed free space joins to it."""

    places: np.ndarray
    """(N, 2)"""
    distances_m: np.ndarray
    """(N,) the lengths of the paths."""
    snapshot: Snapshot
    floor_plan: FloorPlan | None = None

    def approach(self, footprint: np.ndarray, standoff_m: float = _STANDOFF_M) -> Pose | None:
        """A pose that faces the thing whose (N, 2) corners are given in order, with no wall in between."""
        center, edges = footprint.mean(axis=0), np.roll(footprint, -1, axis=0) - footprint
        outline = np.concatenate(np.linspace(footprint, footprint + edges, 12 if len(footprint) > 1 else 1))
        reach_m = _FARTHEST_M + np.hypot(*(footprint - center).T).max()
        near = np.flatnonzero(np.hypot(*(self.places - center).T) < reach_m)
        gaps_m = cdist(self.places[near], outline).min(axis=1)
        order = np.argsort(np.abs(gaps_m - standoff_m) + _DRIVING_COST * self.distances_m[near])
        if not len(order := order[gaps_m[order] < _FARTHEST_M]):
            return None
        grid, plan = self.snapshot.building.near(center, reach_m).grid, self.floor_plan
        places, gaps_m = self.places[near[order]], gaps_m[order]
        clear_m = _clear_m(grid, OCCUPIED, places, center)
        usable = clear_m >= gaps_m - _SUPPORT_M
        if plan:
            to_wall_m = _clear_m(plan.grid(plan.wall), 0.5, places, center)
            usable &= to_wall_m >= np.hypot(*(center - places).T) - _IN_WALL_M
        if not usable.any():
            return None
        best = places[np.argmax(usable * (1 + (clear_m >= gaps_m - grid.resolution)))]
        return Pose(best, float(bearing(center - best)))


def _clear_m(raster: Grid, least: float, starts: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far the line from each of (N, 2) `starts` to `end` goes before a cell of `least` or more; or infinity."""
    starts, end = ((points - raster.origin) / raster.resolution for points in (starts, end))
    return _clear_cells(np.ascontiguousarray(raster.cells >= least), starts, end) * raster.resolution


@jit()
def _clear_cells(blocked: np.ndarray, starts: np.ndarray, end: np.ndarray) -> np.ndarray:
    clear = np.full(len(starts), np.inf)
    for k in range(len(starts)):
        dx, dy = end[0] - starts[k, 0], end[1] - starts[k, 1]
        length = math.hypot(dx, dy)
        for step in range(int(2 * length)):
            x, y = starts[k, 0] + dx * step / (2 * length), starts[k, 1] + dy * step / (2 * length)
            if 0 <= x < blocked.shape[1] and 0 <= y < blocked.shape[0] and blocked[int(y), int(x)]:
                clear[k] = step / 2
                break
    return clear
