"""The views that the robot could be sent to now. Predictions have no say in which those are."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.planning.roadmap.routes import Routes, one_per_square
from im2pano3d_ros.planning.views.attempts import ARRIVED_M, ARRIVED_RAD
from im2pano3d_ros.planning.views.cameras import YAWS, yaw_index
from im2pano3d_ros.planning.views.memory import PlannerMemory
from im2pano3d_ros.planning.views.visibility import open_area_m2
from im2pano3d_ros.settings.planning import PlanningSettings

_GAIN_M2_PER_M, _OPEN_SHARE = 0.3, 0.3
"""A view has to show this much for each metre that it is away, so that the robot does not cross the building for
a corner. But this share of what a camera sees in the open is enough at any distance, and a doorway shows more."""
_BATCH = 256
_NEAR_M, _NEAR_APART_M, _FAR_APART_M = 4.0, 0.1, 0.8
_OVERHEAD_S = 3.0
"""For stopping and turning, in the rough ranking of `Candidates.rates`."""
_ALTERNATIVES, _ALTERNATIVES_APART_M = 4, 1.0


class Candidates(NamedTuple):
    places: np.ndarray
    """(N, 2)"""
    distances_m: np.ndarray
    area_m2: np.ndarray
    """(N, YAWS) the unknown space that each view shows; 0 for one that cannot be chosen."""

    def rates(self, config: PlanningSettings) -> np.ndarray:
        return self.area_m2 / (self.distances_m[:, None] / config.drive_speed + _OVERHEAD_S)

    def view(self, place: int, yaw: int, config: PlanningSettings) -> NextView:
        """With the best of the others, some way apart, as its alternatives."""
        found, rates = [(place, yaw)], self.rates(config)
        for _ in range(_ALTERNATIVES):
            rates[np.hypot(*(self.places - self.places[found[-1][0]]).T) < _ALTERNATIVES_APART_M] = 0
            if rates.any():
                found.append(divmod(int(rates.argmax()), len(YAWS)))
        first, *others = (
            NextView(self.places[p], float(YAWS[y]), float(self.area_m2[p, y])) for p, y in found
        )
        return NextView(first.position, first.yaw, first.gain, tuple(others))


@dataclass(frozen=True)
class ViewContext:
    """What one choice is made from."""

    snapshot: Snapshot
    config: PlanningSettings
    memory: PlannerMemory
    held: NextView | None
    """The view that the robot is on its way to, if it can still get there."""

    def useful(self, places: np.ndarray, area_m2: np.ndarray) -> np.ndarray:
        """`area_m2`, with 0 for views that show too little, were taken already, or are hardly a move."""
        snapshot = self.snapshot
        away_m = np.hypot(*(places - snapshot.base_position).T)
        is_here, least_m2 = away_m <= ARRIVED_M, self.config.min_view_gain
        most_m2 = _OPEN_SHARE * max(map(open_area_m2, self.memory.maps.cameras))
        needed_m2 = np.clip(_GAIN_M2_PER_M * away_m, least_m2, max(least_m2, most_m2))
        is_no_move = is_here[:, None] & (np.abs(wrap(YAWS - snapshot.base_yaw)) <= 2 * ARRIVED_RAD)
        if self.held:
            is_no_move[(places == self.held.position).all(axis=1), yaw_index(self.held.yaw)] = False
        taken = self.memory.attempts.taken(places, YAWS, snapshot.anchors)
        return np.where((area_m2 >= needed_m2[:, None]) & ~is_no_move & ~taken, area_m2, 0)

    def avoided(self, places: np.ndarray) -> np.ndarray:
        return self.memory.attempts.avoided(places, self.snapshot.anchors)

    def nearest_candidates(self, nodes: np.ndarray, distances_m: np.ndarray) -> Candidates:
        """The useful views from some stops, taken nearest first, until some are found that are not avoided."""
        maps = self.memory.maps
        places = maps.roadmap.graph.places(nodes)
        left = np.flatnonzero(distances_m > ARRIVED_M)
        left = left[
            one_per_square(places[left], np.where(distances_m[left] < _NEAR_M, _NEAR_APART_M, _FAR_APART_M))
        ]
        left, found = left[~maps.exhausted[nodes[left]]], []
        for batch in np.array_split(left, len(left) // _BATCH + 1):
            area_m2 = maps.visibility.cast(places[batch], maps.cameras).area_m2
            maps.exhausted[nodes[batch]] = (area_m2 < self.config.min_view_gain).all(axis=1)
            area_m2 = self.useful(places[batch], area_m2)
            batch, area_m2 = batch[area_m2.any(axis=1)], area_m2[area_m2.any(axis=1)]
            found.append((places[batch], distances_m[batch], area_m2))
            if not self.avoided(places[batch]).all():
                break
        return Candidates(*map(np.concatenate, zip(*found, strict=True)))

    def is_cut_off(self, routes: Routes) -> bool:
        """Whether there are useful views in a part that the robot has been in, and has no way back to."""
        maps, graph = self.memory.maps, self.memory.maps.roadmap.graph
        trail = self.snapshot.trail
        been = graph.nodes_at(trail[routes.distance_m(trail) == math.inf])
        nodes = graph.paths_from(been[been >= 0], np.zeros((been >= 0).sum()), math.inf).reached
        nodes = nodes[maps.roadmap.can_stop_at(graph.places(nodes))]
        return len(self.nearest_candidates(nodes, np.full(len(nodes), math.inf)).places) > 0
