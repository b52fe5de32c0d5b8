"""Where the robot can go to look at a thing."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.geometry.grid import OCCUPIED, Grid, values_at
from im2pano3d_ros.geometry.poses import bearing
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
    grid: Grid
    walls: Grid | None = None
    """The predicted chance of a wall."""

    def approach(self, footprint: np.ndarray) -> Pose | None:
        """A pose that faces the thing whose (N, 2) corners are given in order, with no wall in between."""
        center, edges = footprint.mean(axis=0), np.roll(footprint, -1, axis=0) - footprint
        near = np.hypot(*(self.places - center).T) < _FARTHEST_M + np.hypot(*(footprint - center).T).max()
        places, outline = self.places[near], np.concatenate(np.linspace(footprint, footprint + edges, 12))
        offsets = outline - places[:, None]
        nearest = offsets[np.arange(len(places)), np.hypot(*offsets.T).argmin(axis=0)]
        gap_m, directions = np.hypot(*nearest.T), np.exp(1j * bearing(center - places))
        along_m = np.arange(0, _FARTHEST_M, self.grid.resolution / 2)

        def blocked(raster: Grid, least: float, lengths_m: np.ndarray) -> np.ndarray:
            lines = directions[:, None] * along_m
            points = places[:, None] + np.stack([lines.real, lines.imag], axis=-1)
            return np.logical_or.reduce(
                (values_at(raster, points) >= least) & (along_m < lengths_m[:, None]), 1
            )

        usable = (gap_m < _FARTHEST_M) & ~blocked(self.grid, OCCUPIED, gap_m - _SUPPORT_M)
        if self.walls:
            usable &= ~blocked(self.walls, 0.5, np.hypot(*(center - places).T) - _IN_WALL_M)
        if not usable.any():
            return None
        cost = np.abs(gap_m - _STANDOFF_M) + _DRIVING_COST * self.distances_m[near]
        hidden = blocked(self.grid, OCCUPIED, gap_m - self.grid.resolution)
        best = np.lexsort((cost, hidden, ~usable))[0]
        return Pose(places[best], float(np.angle(directions[best])))
