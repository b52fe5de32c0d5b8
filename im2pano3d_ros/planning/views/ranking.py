"""The views that are on offer at one moment, scored by their gain for each second of driving and turning."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.geometry.grid import FREE, cell_of, values_at
from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.roadmap.routes import Routes
from im2pano3d_ros.planning.views.attempts import ARRIVED_RAD, Attempts, Goal, near_any
from im2pano3d_ros.planning.views.blockers import peeks
from im2pano3d_ros.planning.views.expectation import GainPrior
from im2pano3d_ros.planning.views.gain import YAWS, yaw_index
from im2pano3d_ros.planning.views.survey import Survey
from im2pano3d_ros.settings.planning import PlanningSettings

_FIRST_HORIZON_M = 20.0
_BATCH, _FEW_PLACES = 192, 30
"""About one batch of places is ranked, the nearest that show anything. The search goes on while they are few."""
_OVERHEAD_S = 1.5
"""What any view costs. Without it, the smallest turn would always win."""
_LEAST_TURN = 2 * ARRIVED_RAD
_ON_THE_SPOT_M = 0.1


class Views(NamedTuple):
    places: np.ndarray
    """(N, 2). The other arrays are (N, YAWS)."""
    gains: np.ndarray
    on_the_way: np.ndarray
    """The gain, with that of the last turn towards the view."""
    seconds: np.ndarray
    worth: np.ndarray
    """Whether a view shows enough unknown space, which is judged on measurements alone."""

    def only(self, worth: np.ndarray, gain: float) -> "Views":
        gains = np.full_like(self.gains, gain)
        return Views(self.places, gains, gains, self.seconds, worth)


@dataclass(frozen=True)
class Ranking:
    views: Views
    scores: np.ndarray
    """0 for a view that is not on offer."""
    holds_goal: bool
    """Whether the last place is the goal's."""
    waiting: bool
    """Whether a view is withheld only because the robot stalled on the way to it."""
    can_move: bool
    peeking: bool
    """Whether the views are for clearing a way, and not for their own gain."""
    is_wide: bool = False
    """Whether it took a search of the whole building."""

    @property
    def is_rich(self) -> bool:
        """Whether there is enough on offer to look no farther."""
        return int(self.scores.any(axis=1).sum()) >= _FEW_PLACES


@dataclass(frozen=True)
class Ranker:
    snapshot: Snapshot
    config: PlanningSettings
    survey: Survey
    prior: GainPrior
    attempts: Attempts
    goal: Goal | None

    def rank(self, squeeze: bool) -> Ranking:
        """`squeeze` is that of `way_out`."""
        for horizon_m in _FIRST_HORIZON_M, math.inf:
            routes = Routes(self.survey.roadmap, self.snapshot.base_position, horizon_m, squeeze)
            stops = self.survey.stops(routes, self.snapshot.floor_seen)
            if not routes.cut_short:
                break
            if (
                len(self.survey.unspent(stops)) >= _FEW_PLACES
                and (ranking := self._nearest(routes, stops)).is_rich
            ):
                return ranking
        ranking = self._nearest(routes, stops)
        if not (ranking.scores.any() or ranking.waiting):
            ranking = self._peeks(routes, stops)
        return replace(ranking, is_wide=horizon_m == math.inf)

    def _nearest(self, routes: Routes, stops: np.ndarray) -> Ranking:
        nodes = self.survey.unspent(stops)
        found, goal = [self._own_place()], self._goal_place(routes)
        for start in range(0, len(nodes), _BATCH):
            views = self._at(routes, nodes[start : start + _BATCH])
            shows = views.worth.any(axis=1)
            self.survey.spend(nodes[start : start + _BATCH][~shows])
            found.append(Views(*(each[shows] for each in views)))
            if sum(len(each.places) for each in found) > _BATCH / 2:
                ranking = self._scored(found, goal, can_move=True)
                if ranking.is_rich:
                    return ranking
        return self._scored(found, goal, can_move=len(stops) > 0)

    def _peeks(self, routes: Routes, stops: np.ndarray) -> Ranking:
        """The last resort. Each place is tried once, and so is its neighbourhood."""
        snapshot, gain = self.snapshot, self.config.min_view_gain
        nodes, bearings = peeks(self.survey.roadmap, routes.nodes, stops)
        views = self._at(routes, nodes)
        untried = ~near_any(views.places, self.attempts.peeks.points(snapshot.anchors))
        worth = np.zeros_like(views.worth)
        worth[untried, yaw_index(bearings[untried] - snapshot.mounts[0].yaw)] = True
        found = [views.only(worth, gain)]
        goal = None
        if self.goal and self.goal.peeking and worth.any() and (goal := self._goal_place(routes)):
            held = np.arange(len(YAWS))[None] == yaw_index(self.goal.yaw)
            goal = goal.only(held, gain)
        return self._scored(found, goal, can_move=len(stops) > 0, peeking=True)

    def _own_place(self) -> Views:
        """Only a real turn shows anything new."""
        here, yaw = self.snapshot.base_position[None], self.snapshot.base_yaw
        views = self._views(here, np.zeros(1), np.full(1, yaw))
        is_turn = np.abs(wrap(YAWS - yaw)) > _LEAST_TURN
        return views._replace(worth=views.worth & is_turn & (values_at(self.snapshot.grid, here) == FREE))

    def _goal_place(self, routes: Routes) -> Views | None:
        """If it can still be reached."""
        snapshot, roadmap = self.snapshot, self.survey.roadmap
        if self.goal is None:
            return None
        if math.dist(self.goal.position, snapshot.base_position) <= _ON_THE_SPOT_M:
            return self._views(self.goal.position[None], np.zeros(1), np.full(1, snapshot.base_yaw))
        node = roadmap.nodes_at(cell := cell_of(snapshot.grid, self.goal.position[None]))
        if routes.distance_m(node) == math.inf or not roadmap.can_stop_at(cell[0], snapshot.floor_seen):
            return None
        return self._views(self.goal.position[None], *routes.travel(node, snapshot.base_yaw, self.config))

    def _at(self, routes: Routes, nodes: np.ndarray) -> Views:
        travel_s, headings = routes.travel(nodes, self.snapshot.base_yaw, self.config)
        return self._views(self.survey.roadmap.places(nodes), travel_s, headings)

    def _views(self, places: np.ndarray, travel_s: np.ndarray, headings: np.ndarray) -> Views:
        cameras = self.survey.cameras
        gains, unknown_area = self.survey.visibility.cast(places, cameras, self.prior)
        seconds = travel_s[:, None] + np.abs(wrap(YAWS - headings[:, None])) / self.config.turn_speed
        worth = cameras.facing(unknown_area) >= self.config.min_view_gain
        return Views(places, cameras.facing(gains), cameras.turning(gains, headings), seconds, worth)

    def _scored(
        self, found: list[Views], goal: Views | None, can_move: bool, peeking: bool = False
    ) -> Ranking:
        attempts, anchors = self.attempts, self.snapshot.anchors
        views = Views(*map(np.concatenate, zip(*found, *filter(None, [goal]), strict=True)))
        worth = views.worth & ~attempts.taken(views.places, YAWS, anchors)
        avoided = np.vstack([attempts.rejected.points(anchors), attempts.stalled.points(anchors)])
        stalled = near_any(views.places, avoided)
        scores = np.where(worth & ~stalled[:, None], views.on_the_way / (views.seconds + _OVERHEAD_S), 0)
        return Ranking(views, scores, goal is not None, bool(worth[stalled].any()), can_move, peeking)
