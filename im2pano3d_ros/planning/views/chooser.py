"""The choice of the next view: the most gain for each second of driving and turning."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.notes import Notes, Trail, relocate_poses
from im2pano3d_ros.planning.results import COMPLETE, UNREACHABLE, NextView
from im2pano3d_ros.planning.views.attempts import Attempts, Goal, is_at
from im2pano3d_ros.planning.views.expectation import NO_OUTLOOK, GainPrior
from im2pano3d_ros.planning.views.gain import YAWS, yaw_index
from im2pano3d_ros.planning.views.ranking import Ranker, Ranking
from im2pano3d_ros.planning.views.survey import Survey
from im2pano3d_ros.settings.planning import PlanningSettings

NO_ROOM = "there is no observed free space with the robot's clearance round it"

_HYSTERESIS = 1.5
"""Another view has to be this much better to displace the one that the robot is on its way to."""
_ALTERNATIVES, _ALTERNATIVES_APART_M = 4, 1.0
_WIDE_PERIOD_S = 1.0
"""An answer that took a search of the whole building stands this long."""


class _Answer(NamedTuple):
    view: NextView | None
    reason: str
    stamp: float
    config: PlanningSettings


class ViewChooser:
    """Remembers the view on offer and what has been tried."""

    def __init__(self) -> None:
        self._attempts = Attempts()
        self._trail = Trail()
        self._goal: Goal | None = None
        self._rejections: list[np.ndarray] = []
        self._survey: Survey | None = None
        self._standing: _Answer | None = None

    def reject(self, position: np.ndarray) -> None:
        self._rejections.append(position)
        self._standing = None

    def retry(self) -> None:
        self._attempts.rejected, self._attempts.stalled, self._rejections = Notes(), Notes(), []
        self._standing = None

    def reconsider(self) -> None:
        """Choose afresh, with no loyalty to the view on offer."""
        self._goal = self._standing = None

    def choose(
        self, snapshot: Snapshot, config: PlanningSettings, prior: GainPrior = NO_OUTLOOK
    ) -> tuple[NextView | None, str]:
        """The next view, or why there is none. Without `prior`, only the observed grid is used."""
        while self._rejections:
            self._attempts.rejected.add(self._rejections.pop(), snapshot)
        self._attempts.expire(snapshot.stamp)
        survey, blind_spots = self._update_survey(snapshot, config), self._attempts.blind_spots
        self._review_goal(snapshot, config, survey)
        last, goal = self._standing, self._goal
        if last and last.config is config and 0 <= snapshot.stamp - last.stamp < _WIDE_PERIOD_S:
            if last.view is None:
                return None, last.reason
            if goal:
                return replace(last.view, position=goal.position.copy(), yaw=float(goal.yaw)), ""

        survey.visibility.hide(blind_spots.points(snapshot.anchors), blind_spots.values)
        ranker = Ranker(snapshot, config, survey, prior, self._attempts, goal)
        ranking = ranker.rank(squeeze=False)
        if not (ranking.scores.any() or ranking.can_move):
            ranking = ranker.rank(squeeze=True)
        view, reason = self._decide(ranking, snapshot)
        self._standing = _Answer(view, reason, snapshot.stamp, config) if ranking.is_wide else None
        return view, reason

    def _decide(self, ranking: Ranking, snapshot: Snapshot) -> tuple[NextView | None, str]:
        if ranking.scores.any():
            return self._offer(ranking, snapshot), ""
        self._goal = None
        return None, UNREACHABLE if ranking.waiting else COMPLETE if ranking.can_move else NO_ROOM

    def _update_survey(self, snapshot: Snapshot, config: PlanningSettings) -> Survey:
        if self._survey is None or not self._survey.fits(snapshot, config):
            self._survey = Survey(snapshot, config)
        self._survey.update(snapshot, config, self._trail.up_to(snapshot))
        return self._survey

    def _review_goal(self, snapshot: Snapshot, config: PlanningSettings, survey: Survey) -> None:
        """Move the goal with the map, and drop it if the robot has arrived or has stalled."""
        goal, attempts = self._goal, self._attempts
        if goal is None:
            return
        pose = goal.position[None], np.array([goal.yaw]), np.array([goal.version])
        (goal.position,), (goal.yaw,) = relocate_poses(snapshot.anchors, *pose)
        # As of the last ranking, which is when progress was last measured.
        stalled = goal.stamp - goal.progress_stamp > config.view_patience
        goal.version = snapshot.version
        goal.stamp, here, yaw = snapshot.stamp, snapshot.base_position, snapshot.base_yaw
        if is_at(goal.position, goal.yaw, here, yaw):
            cells, distances_m = survey.visibility.still_unknown(here, yaw, survey.cameras)
            attempts.blind_spots.add(cells, snapshot, distances_m)
            attempts.looks.add(goal.position, snapshot, goal.yaw)
            attempts.looks.add(here, snapshot, yaw)
            if goal.peeking:
                attempts.peeks.add(goal.position, snapshot)
            self._goal = None
        elif stalled:
            attempts.stalled.add(goal.position, snapshot)
            self._goal = None

    def _offer(self, ranking: Ranking, snapshot: Snapshot) -> NextView:
        views, scores, goal = ranking.views, ranking.scores, self._goal
        best = np.unravel_index(scores.argmax(), scores.shape)
        if goal and ranking.holds_goal and _HYSTERESIS * scores[-1, yaw_index(goal.yaw)] >= scores[best]:
            best = np.intp(-1), np.intp(yaw_index(goal.yaw))
            if views.seconds[best] < goal.least_seconds - 0.5:
                goal.least_seconds, goal.progress_stamp = views.seconds[best], snapshot.stamp
        else:
            pose = views.places[best[0]], YAWS[best[1]]
            goal = self._goal = Goal(
                *pose, ranking.peeking, snapshot.stamp, views.seconds[best], snapshot.stamp, snapshot.version
            )
        alternatives = _alternatives(ranking, goal.position)
        return NextView(goal.position.copy(), float(goal.yaw), float(views.gains[best]), alternatives)


def _alternatives(ranking: Ranking, chosen: np.ndarray) -> tuple[NextView, ...]:
    found, views, scores = [], ranking.views, ranking.scores.max(axis=1)
    for _ in range(_ALTERNATIVES):
        scores[np.hypot(*(views.places - chosen).T) < _ALTERNATIVES_APART_M] = 0
        if not scores.any():
            break
        place = scores.argmax()
        chosen, turn = views.places[place], ranking.scores[place].argmax()
        found.append(NextView(chosen.copy(), float(YAWS[turn]), float(views.gains[place, turn])))
    return tuple(found)
