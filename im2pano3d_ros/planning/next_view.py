"""The choice of the next view: the most gain for each second of driving and turning."""

import math
from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.mapping.snapshot import FREE, Snapshot
from im2pano3d_ros.planning.attempts import ARRIVED_M, ARRIVED_RAD, Attempts, is_at, near_any
from im2pano3d_ros.planning.gain import YAWS, Expected, Visibility
from im2pano3d_ros.planning.notes import Trail, relocate_poses
from im2pano3d_ros.planning.plane import values_at, wrap
from im2pano3d_ros.planning.reach import Reach
from im2pano3d_ros.planning.results import COMPLETE, NextView
from im2pano3d_ros.settings.planning import PlanningSettings

STALLED = "the robot gets no closer to the views that are left"
NO_ROOM = "there is no observed free space with the robot's clearance round it"

_NEAR_M, _NEAR_SPACING_M, _FAR_SPACING_M = 4.0, 0.4, 0.8
_FIRST_HORIZON_M = 8.0
_DISTANT_GAIN = 5.0
"""The search widens while a view of this gain, just past its horizon, would beat the best so far."""
_OVERHEAD_S = 2.0
"""What any view costs. Without it, the smallest turn would always win."""
_LEAST_TURN = 2 * ARRIVED_RAD
_LOYALTY = 1.5
"""Another view has to be this much better to displace the one that the robot is on its way to."""
_ALTERNATIVES, _ALTERNATIVES_APART_M = 4, 1.0


@dataclass
class _Goal:
    position: np.ndarray
    yaw: float
    stamp: float
    """When the pose was noted."""
    least_seconds: float
    progress_stamp: float


@dataclass(frozen=True)
class _Ranking:
    places: np.ndarray
    gains: np.ndarray
    """(places, YAWS), as are the next two."""
    seconds: np.ndarray
    scores: np.ndarray
    """0 for a view that is not on offer."""
    holds_goal: bool
    """Whether the last place is the goal's."""
    waiting: bool
    """Whether a view is withheld only because the robot stalled on the way to it."""


class ViewChooser:
    """Remembers the view on offer and what has been tried."""

    def __init__(self) -> None:
        self._attempts = Attempts()
        self._trail = Trail()
        self._goal: _Goal | None = None
        self._stamp = -math.inf

    def reject(self, position: np.ndarray) -> None:
        self._attempts.rejected.add(position, self._stamp)

    def choose(
        self, snapshot: Snapshot, config: PlanningSettings, expected: Expected | None = None
    ) -> tuple[NextView | None, str]:
        """The next view, or why there is none. Without `expected`, only the observed grid is used."""
        self._stamp = snapshot.stamp
        self._attempts.expire(snapshot.stamp)
        goal = self._review_goal(snapshot, config)
        horizon_m = max(_FIRST_HORIZON_M, goal.least_seconds * config.drive_speed + 2 if goal else 0)
        trail = self._trail.up_to(snapshot)
        while True:
            reach = Reach(snapshot.grid, snapshot.base_position, config, horizon_m, trail)
            ranking = self._rank(snapshot, config, reach, expected)
            distant = _score(np.array(_DISTANT_GAIN), np.array(horizon_m / config.drive_speed))
            if not reach.cut_short or ranking.scores.max() >= distant:
                break
            horizon_m *= 2
        if ranking.scores.any():
            return self._offer(ranking, snapshot.stamp), ""
        self._goal = None
        if ranking.waiting:
            return None, STALLED
        return None, COMPLETE if len(ranking.places) > 1 else NO_ROOM

    def _review_goal(self, snapshot: Snapshot, config: PlanningSettings) -> _Goal | None:
        """Move the goal with the map, and drop it if the robot has arrived or has stalled."""
        goal, attempts = self._goal, self._attempts
        if goal is None:
            return None
        pose = goal.position[None], np.array([goal.yaw]), np.array([goal.stamp])
        (goal.position,), (goal.yaw,) = relocate_poses(snapshot.anchors, *pose)
        # As of the last ranking, which is when progress was last measured.
        stalled = goal.stamp - goal.progress_stamp > config.view_patience
        goal.stamp, here, yaw = snapshot.stamp, snapshot.base_position, snapshot.base_yaw
        if is_at(goal.position, goal.yaw, here, yaw):
            sight = Visibility(snapshot.grid, here[None], snapshot.mounts, config.robot_height)
            cells, distances_m = sight.still_unknown(here, yaw)
            attempts.blind_spots.add(cells, snapshot.stamp, distances_m)
            attempts.looks.add(goal.position, snapshot.stamp, goal.yaw)
            attempts.looks.add(here, snapshot.stamp, yaw)
            self._goal = None
        elif stalled:
            attempts.stalled.add(goal.position, snapshot.stamp)
            self._goal = None
        return self._goal

    def _rank(
        self, snapshot: Snapshot, config: PlanningSettings, reach: Reach, expected: Expected | None
    ) -> _Ranking:
        attempts, anchors = self._attempts, snapshot.anchors
        places, holds_goal = self._places(snapshot, reach)
        sight = Visibility(snapshot.grid, places, snapshot.mounts, config.robot_height, expected)
        sight.hide(attempts.blind_spots.points(anchors), attempts.blind_spots.values)
        gains, unknown_area = sight.gains(places)
        travel_s, heading = reach.travel(places, snapshot.base_yaw)
        seconds = travel_s[:, None] + np.abs(wrap(YAWS - heading[:, None])) / config.turn_speed

        worth = (unknown_area >= config.min_view_gain) & ~attempts.taken(places, YAWS, anchors)
        worth[near_any(places, attempts.rejected.points(anchors))] = False
        # The first place is the robot's own, where only a real turn shows anything new.
        worth[0] &= (values_at(snapshot.grid, places[:1]) == FREE) & (
            np.abs(wrap(YAWS - snapshot.base_yaw)) > _LEAST_TURN
        )
        stalled = near_any(places, attempts.stalled.points(anchors))
        scores = np.where(worth & ~stalled[:, None], _score(gains, seconds), 0)
        return _Ranking(places, gains, seconds, scores, holds_goal, bool(worth[stalled].any()))

    def _places(self, snapshot: Snapshot, reach: Reach) -> tuple[np.ndarray, bool]:
        """Where the robot stands, a lattice that thins out with distance, and the goal if it can still be reached."""
        near, far = reach.places(_NEAR_SPACING_M), reach.places(_FAR_SPACING_M)
        near_m = reach.distance_m(near)
        places = [
            snapshot.base_position[None],
            near[(near_m > ARRIVED_M) & (near_m <= _NEAR_M)],
            far[reach.distance_m(far) > _NEAR_M],
        ]
        goal = self._goal
        if goal and (reach.can_stop_at(goal.position) or reach.distance_m(goal.position) == 0):
            return np.concatenate([*places, goal.position[None]]), True
        return np.concatenate(places), False

    def _offer(self, ranking: _Ranking, stamp: float) -> NextView:
        scores, goal = ranking.scores, self._goal
        place, turn = np.unravel_index(scores.argmax(), scores.shape)
        held_turn = np.abs(wrap(YAWS - goal.yaw)).argmin() if goal else 0
        if goal and ranking.holds_goal and _LOYALTY * scores[-1, held_turn] >= scores[place, turn]:
            place, turn = np.intp(-1), np.intp(held_turn)
            if ranking.seconds[place, turn] < goal.least_seconds - 0.5:
                goal.least_seconds, goal.progress_stamp = ranking.seconds[place, turn], stamp
        else:
            goal = self._goal = _Goal(
                ranking.places[place], YAWS[turn], stamp, ranking.seconds[place, turn], stamp
            )
        gain = float(ranking.gains[place, turn])
        return NextView(goal.position.copy(), float(goal.yaw), gain, _alternatives(ranking, goal.position))


def _score(gains: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return gains / (seconds + _OVERHEAD_S)


def _alternatives(ranking: _Ranking, chosen: np.ndarray) -> tuple[NextView, ...]:
    views, scores = [], ranking.scores.max(axis=1)
    for _ in range(_ALTERNATIVES):
        scores[np.linalg.norm(ranking.places - chosen, axis=1) < _ALTERNATIVES_APART_M] = 0
        if not scores.any():
            break
        place = scores.argmax()
        chosen, turn = ranking.places[place], ranking.scores[place].argmax()
        views.append(NextView(chosen.copy(), float(YAWS[turn]), float(ranking.gains[place, turn])))
    return tuple(views)
