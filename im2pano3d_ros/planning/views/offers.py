"""The views that the robot could be sent to now. Predictions have no say in which those are."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.planning.roadmap.routes import Routes, one_per_square
from im2pano3d_ros.planning.views.attempts import ARRIVED_M, ARRIVED_RAD, near_any
from im2pano3d_ros.planning.views.blockers import peeks
from im2pano3d_ros.planning.views.cameras import YAWS, yaw_index
from im2pano3d_ros.planning.views.memory import Memory
from im2pano3d_ros.settings.planning import PlanningSettings

_BATCH = 256
_NEAR_M, _NEAR_APART_M, _FAR_APART_M = 4.0, 0.1, 0.8
_OVERHEAD_S = 3.0
"""For stopping and turning, in the rough ranking of `Offers.rates`."""
_ALTERNATIVES, _ALTERNATIVES_APART_M = 4, 1.0


class Offers(NamedTuple):
    places: np.ndarray
    """(N, 2)"""
    distances_m: np.ndarray
    area_m2: np.ndarray
    """(N, YAWS) the unknown space that each view shows; 0 for one that is not on offer."""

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
class Situation:
    """What one choice is made from."""

    snapshot: Snapshot
    config: PlanningSettings
    memory: Memory
    held: NextView | None
    """The view that the robot is on its way to, if it can still get there."""

    def useful(self, places: np.ndarray, area_m2: np.ndarray) -> np.ndarray:
        """`area_m2`, with 0 for views that show too little, were taken already, or are hardly a move."""
        snapshot = self.snapshot
        is_here = np.hypot(*(places - snapshot.base_position).T) <= ARRIVED_M
        is_no_move = is_here[:, None] & (np.abs(wrap(YAWS - snapshot.base_yaw)) <= 2 * ARRIVED_RAD)
        if self.held:
            is_no_move[(places == self.held.position).all(axis=1), yaw_index(self.held.yaw)] = False
        taken = self.memory.attempts.taken(places, YAWS, snapshot.anchors)
        return np.where((area_m2 >= self.config.min_view_gain) & ~is_no_move & ~taken, area_m2, 0)

    def avoided(self, places: np.ndarray) -> np.ndarray:
        return self.memory.attempts.avoided(places, self.snapshot.anchors)

    def nearest_offers(self, nodes: np.ndarray, distances_m: np.ndarray) -> Offers:
        """The useful views from some stops, taken nearest first, until some are found that are not avoided."""
        survey = self.memory.survey
        places = survey.roadmap.graph.places(nodes)
        left = np.flatnonzero(distances_m > ARRIVED_M)
        left = left[
            one_per_square(places[left], np.where(distances_m[left] < _NEAR_M, _NEAR_APART_M, _FAR_APART_M))
        ]
        left, found = left[~survey.exhausted[nodes[left]]], []
        for batch in np.array_split(left, len(left) // _BATCH + 1):
            area_m2 = survey.visibility.cast(places[batch], survey.fans).area_m2
            survey.exhausted[nodes[batch]] = (area_m2 < self.config.min_view_gain).all(axis=1)
            area_m2 = self.useful(places[batch], area_m2)
            batch, area_m2 = batch[area_m2.any(axis=1)], area_m2[area_m2.any(axis=1)]
            found.append((places[batch], distances_m[batch], area_m2))
            if not self.avoided(places[batch]).all():
                break
        return Offers(*map(np.concatenate, zip(*found, strict=True)))

    def peek_offers(self, routes: Routes) -> Offers:
        """Looks at specks of unknown space that cut off free space. Each neighbourhood is tried once."""
        memory, far_enough = self.memory, routes.stops_m > ARRIVED_M
        nodes, bearings = peeks(memory.survey.roadmap, routes.paths.reached, routes.nodes[far_enough])
        places, area_m2 = memory.survey.roadmap.graph.places(nodes), np.zeros((len(nodes), len(YAWS)))
        untried = ~near_any(places, memory.attempts.peeks.points(self.snapshot.anchors))
        area_m2[untried, yaw_index(bearings[untried] - memory.survey.fans[0].yaw)] = self.config.min_view_gain
        return Offers(places, routes.distance_m(places), area_m2)

    def is_cut_off(self, routes: Routes) -> bool:
        """Whether there are useful views in a part that the robot has been in, and has no way back to."""
        survey, graph = self.memory.survey, self.memory.survey.roadmap.graph
        been = graph.nodes_at(survey.trail[routes.distance_m(survey.trail) == math.inf])
        nodes = graph.paths_from(been[been >= 0], np.zeros((been >= 0).sum()), math.inf).reached
        nodes = nodes[survey.roadmap.can_stop_at(graph.places(nodes))]
        return len(self.nearest_offers(nodes, np.full(len(nodes), math.inf)).places) > 0
