"""The baseline: go and look at the nearest frontier between free and unknown space."""

import math

import numpy as np
from scipy.ndimage import binary_dilation, label
from scipy.spatial import cKDTree

from im2pano3d_ros.evaluation.exploration.reach import Reach
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, Grid, center_of, values_at
from im2pano3d_ros.geometry.poses import bearing, wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.notes import Notes, Trail
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.settings.planning import PlanningSettings

_SIZES_M = 1.5, 0.75, 0.25
"""Short frontiers wait until no long one is left."""
_STANDOFF_M = 0.8
_PIECE_M = 3.0
_PATCH_M = 0.3


class NearestFrontier:
    """Nearest is in time, turning included. It stops short of a frontier and points the camera at its middle, drops
    a goal as soon as the frontier is gone, and blacklists a frontier that a look does not move.
    """

    def __init__(self, config: PlanningSettings) -> None:
        self._config = config
        self._blacklist = Notes()
        self._trail = Trail()
        self._opening_turns = 3
        """It begins by looking all round."""
        self._goal: tuple[NextView, np.ndarray] | None = None

    def choose(self, snapshot: Snapshot) -> NextView | None:
        if self._opening_turns:
            self._opening_turns -= 1
            return NextView(
                snapshot.base_position, snapshot.base_yaw + snapshot.mounts[0].horizontal_fov, 0.0
            )
        trail = self._trail.up_to(snapshot)
        for size_m, to_middle in *((size_m, True) for size_m in _SIZES_M), (_SIZES_M[-1], False):
            for horizon_m in 8, 24, math.inf:
                reach = Reach(snapshot.grid, snapshot.base_position, self._config, horizon_m, trail)
                frontier, middles = _frontier(reach.grid, size_m)
                view = self._kept(snapshot, reach, frontier)
                if view := view or self._nearest(snapshot, reach, middles if to_middle else frontier):
                    return view
                if not reach.cut_short:
                    break
        return None

    def _kept(self, snapshot: Snapshot, reach: Reach, frontier: np.ndarray) -> NextView | None:
        if self._goal is None:
            return None
        (view, target), self._goal = self._goal, None
        if not (np.linalg.norm(frontier - target, axis=1) < _PATCH_M).any():
            return None
        there = math.dist(view.position, snapshot.base_position) < 0.1
        if there and abs(wrap(view.yaw - snapshot.base_yaw)) < 0.1:
            self._blacklist.add(target, snapshot)
        elif there or reach.can_stop_at(view.position):
            self._goal = view, target
        return self._goal[0] if self._goal else None

    def _nearest(self, snapshot: Snapshot, reach: Reach, frontier: np.ndarray) -> NextView | None:
        frontier = frontier[cKDTree(self._blacklist.points(snapshot.anchors)).query(frontier)[0] > _PATCH_M]
        places = np.vstack([snapshot.base_position, reach.places(0.2)])
        pairs = cKDTree(places).sparse_distance_matrix(cKDTree(frontier), _STANDOFF_M, output_type="ndarray")
        place, targets = pairs["i"], frontier[pairs["j"]]
        travel_s, heading = reach.travel(places, snapshot.base_yaw)
        yaws = wrap(bearing(targets - places[place]) - snapshot.mounts[0].yaw)
        order = np.argsort(travel_s[place] + np.abs(wrap(yaws - heading[place])) / self._config.turn_speed)
        # A frontier that is in the picture already will not move if the robot stays as it is.
        in_view = np.abs(wrap(yaws - snapshot.base_yaw)) < 0.4 * snapshot.mounts[0].horizontal_fov
        order = order[~((pairs["v"][order] < 0.15) | (in_view[order] & (travel_s[place[order]] < 1)))]
        for batch in np.array_split(order, len(order) // 500 + 1):
            lines = np.linspace(places[place[batch]], targets[batch], round(30 * _STANDOFF_M))
            for best in batch[(values_at(reach.grid, lines) == FREE).all(axis=0)][:1]:
                self._goal = NextView(places[place[best]], float(yaws[best]), 0.0), targets[best]
                return self._goal[0]
        return None


def _frontier(grid: Grid, size_m: float) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) the free cells that border on unknown ones, in stretches of at least `size_m`; and their middles."""
    border = (grid.cells == FREE) & binary_dilation(grid.cells == UNKNOWN)
    stretch = label(border, np.ones((3, 3)))[0][border]
    long_enough = np.bincount(stretch)[stretch] * grid.resolution >= size_m
    points = center_of(grid, np.argwhere(border)[long_enough, ::-1])
    return points, _middles(points, stretch[long_enough])


def _middles(points: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """The point nearest the middle of each stretch. A long one is cut into pieces."""
    pieces = np.column_stack([stretch, points // _PIECE_M])
    piece = np.unique(pieces, axis=0, return_inverse=True)[1].ravel()
    means = np.column_stack([np.bincount(piece, axis) / np.bincount(piece) for axis in points.T])
    order = np.lexsort((np.linalg.norm(points - means[piece], axis=1), piece))
    return points[order[np.unique(piece[order], return_index=True)[1]]]
