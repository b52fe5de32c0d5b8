"""The baseline: go and look at the nearest frontier between free and unknown space."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation, label
from scipy.spatial import cKDTree

from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, Grid, center_of, values_at
from im2pano3d_ros.geometry.poses import bearing, wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.anchored import AnchoredPoints
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.planning.roadmap.clearance import Clearance
from im2pano3d_ros.planning.roadmap.roadmap import Roadmap
from im2pano3d_ros.planning.roadmap.routes import Routes
from im2pano3d_ros.settings.planning import PlanningSettings

_SIZES_M = 1.5, 0.75, 0.25
"""Short frontiers wait until no long one is left."""
_STANDOFF_M = 0.8
_PIECE_M = 3.0
_PATCH_M = 0.3
_PLACES_APART_M = 0.2
_HEADING_BASELINE_M = 0.6


class NearestFrontier:
    """Nearest is in time, turning included. It stops short of a frontier and points the camera at its middle, drops
    a goal as soon as the frontier is gone, and blacklists a frontier that a look does not move.
    """

    def __init__(self, config: PlanningSettings) -> None:
        self._config = config
        self._blacklist = AnchoredPoints()
        self._roadmap = Roadmap(_PLACES_APART_M)
        self._opening_turns = 3
        """It begins by looking all round."""
        self._goal: tuple[NextView, np.ndarray] | None = None

    def choose(self, snapshot: Snapshot) -> NextView | None:
        if self._opening_turns:
            self._opening_turns -= 1
            return NextView(
                snapshot.base_position, snapshot.base_yaw + snapshot.mounts[0].horizontal_fov, 0.0
            )
        grid, roadmap = snapshot.grid, self._roadmap
        if not roadmap.holds(grid, clearance := Clearance.of(self._config, grid.resolution)):
            roadmap.lay_out(grid, clearance)
        roadmap.update(grid, np.ones_like(snapshot.floor_seen), snapshot.trail)
        if not len((routes := Routes(roadmap, snapshot.base_position, math.inf)).paths.reached):
            routes = Routes(roadmap, snapshot.base_position, math.inf, squeeze=True)
        border, goal = _border(grid), self._goal
        for size_m, to_middle in *((size_m, True) for size_m in _SIZES_M), (_SIZES_M[-1], False):
            points, stretch = (each[border.length_m >= size_m] for each in border[:2])
            if goal and math.dist(goal[0].position, snapshot.base_position) < _STANDOFF_M:
                self._goal = (
                    goal  # So close, a short frontier is in the picture, and would not be chosen again.
                )
            view = self._kept(snapshot, routes, points)
            if view := view or self._nearest(
                snapshot, routes, _middles(points, stretch) if to_middle else points
            ):
                return view
        return None

    def _kept(self, snapshot: Snapshot, routes: Routes, frontier: np.ndarray) -> NextView | None:
        if self._goal is None:
            return None
        (view, target), self._goal = self._goal, None
        if not (np.linalg.norm(frontier - target, axis=1) < _PATCH_M).any():
            return None
        there = math.dist(view.position, snapshot.base_position) < 0.1
        if there and abs(wrap(view.yaw - snapshot.base_yaw)) < 0.1:
            self._blacklist.add(target, snapshot)
        elif there or (
            routes.distance_m(view.position[None]) < math.inf
            and self._roadmap.can_stop_at(view.position[None])
        ):
            self._goal = view, target
        return self._goal[0] if self._goal else None

    def _nearest(self, snapshot: Snapshot, routes: Routes, frontier: np.ndarray) -> NextView | None:
        frontier = frontier[cKDTree(self._blacklist.points(snapshot.anchors)).query(frontier)[0] > _PATCH_M]
        places = np.vstack([snapshot.base_position, routes.stops])
        pairs = cKDTree(places).sparse_distance_matrix(cKDTree(frontier), _STANDOFF_M, output_type="ndarray")
        place, targets = pairs["i"], frontier[pairs["j"]]
        travel_s, heading = self._travel(snapshot, routes)
        yaws = wrap(bearing(targets - places[place]) - snapshot.mounts[0].yaw)
        order = np.argsort(travel_s[place] + np.abs(wrap(yaws - heading[place])) / self._config.turn_speed)
        # A frontier that is in the picture already will not move if the robot stays as it is.
        in_view = np.abs(wrap(yaws - snapshot.base_yaw)) < 0.4 * snapshot.mounts[0].horizontal_fov
        order = order[~((pairs["v"][order] < 0.15) | (in_view[order] & (travel_s[place[order]] < 1)))]
        for batch in np.array_split(order, len(order) // 500 + 1):
            lines = np.linspace(places[place[batch]], targets[batch], round(30 * _STANDOFF_M))
            for best in batch[(values_at(snapshot.grid, lines) == FREE).all(axis=0)][:1]:
                self._goal = NextView(places[place[best]], float(yaws[best]), 0.0), targets[best]
                return self._goal[0]
        return None

    def _travel(self, snapshot: Snapshot, routes: Routes) -> tuple[np.ndarray, np.ndarray]:
        """Seconds of turning and driving, and the heading on arrival: for the robot's own place, and each stop."""
        nodes = routes.nodes
        graph, here, (cost, parent, *_) = self._roadmap.graph, snapshot.base_position, routes.paths
        length_m, baseline = (
            cost[nodes] * snapshot.grid.resolution,
            _HEADING_BASELINE_M / snapshot.grid.resolution,
        )
        last = nodes
        for _ in range(round(_HEADING_BASELINE_M / _PLACES_APART_M)):
            last = parent[last]
        first, reached = np.arange(len(cost)), routes.paths.reached
        first[reached] = np.where(cost[reached] > baseline, parent[reached], reached)
        for _ in range(len(reached).bit_length()):
            first[reached] = first[first[reached]]
        places = graph.places(nodes)
        # Paths run in only eight directions, so one that is nearly straight is taken as straight.
        straight = length_m < 1.08 * np.hypot(*(places - here).T) + 0.1
        leave = bearing(np.where(straight[:, None], places, graph.places(first[nodes])) - here)
        arrive = np.where(straight, leave, bearing(places - graph.places(last)))
        turn = np.abs(wrap(leave - snapshot.base_yaw)) + np.abs(wrap(arrive - leave))
        seconds = length_m / self._config.drive_speed + turn / self._config.turn_speed
        return np.append(0, seconds), np.append(snapshot.base_yaw, arrive)


class _Border(NamedTuple):
    """The free cells that touch unknown ones."""

    points: np.ndarray
    stretch: np.ndarray
    """The number of the connected stretch that each is in."""
    length_m: np.ndarray
    """Of that stretch."""


def _border(grid: Grid) -> _Border:
    border = (grid.cells == FREE) & binary_dilation(grid.cells == UNKNOWN)
    stretch = label(border, np.ones((3, 3)))[0][border]
    points = center_of(grid, np.argwhere(border)[:, ::-1])
    return _Border(points, stretch, np.bincount(stretch)[stretch] * grid.resolution)


def _middles(points: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """The point nearest the middle of each stretch. A long one is cut into pieces."""
    pieces = np.column_stack([stretch, points // _PIECE_M])
    piece = np.unique(pieces, axis=0, return_inverse=True)[1].ravel()
    means = np.column_stack([np.bincount(piece, axis) / np.bincount(piece) for axis in points.T])
    order = np.lexsort((np.linalg.norm(points - means[piece], axis=1), piece))
    return points[order[np.unique(piece[order], return_index=True)[1]]]
