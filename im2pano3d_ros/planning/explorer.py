"""When to send a view to a navigator, and when to take it back."""

import logging
import math
from enum import Enum
from typing import Protocol

import numpy as np
from matplotlib.path import Path

from im2pano3d_ros.planning.results import COMPLETE, NextView
from im2pano3d_ros.planning.views.attempts import is_at
from im2pano3d_ros.settings.explorer import ExplorerSettings

_log = logging.getLogger(__name__)

_GOAL_PERIOD_S = 1.0
_PROGRESS_M = _BLACKLIST_M = 0.5
_SETTLE_S = 5.0
"""How long an answer has to stand before it is believed: that nothing is left, or that a look did not help."""


class Navigator(Protocol):
    def is_ready(self) -> bool: ...

    def send(self, view: NextView) -> None:
        """Drive there, in place of any earlier goal of ours."""

    def cancel(self) -> None:
        """Take back every goal of ours, and nobody else's."""

    def reject(self, view: NextView) -> None:
        """Ask the planner for other views than this."""


class Outcome(Enum):
    ARRIVED = "arrived"
    FAILED = "failed"
    REFUSED = "refused"
    CANCELLED = "cancelled"


class Explorer:
    """Tell it what happens, and call `tick` a few times a second. Times are from one steady clock."""

    def __init__(self, settings: ExplorerSettings, navigator: Navigator) -> None:
        self.settings, self._navigator = settings, navigator
        self.running = settings.autostart
        self.status = "starting" if self.running else "stopped: waiting for ~/start"
        self._blacklist: list[np.ndarray] = []
        self._views: tuple[NextView, ...] = ()
        self._reason, self._others_driving = "", False
        self._goal: NextView | None = None
        self._visited: NextView | None = None
        self._position = self._progress_position = np.zeros(2)
        self._view_s = self._pose_s = self._goal_s = self._progress_s = self._unfinished_s = -math.inf

    def start(self, now_s: float) -> bool:
        """Begin afresh, with an empty blacklist, unless someone else's goal is running."""
        if self._others_driving:
            return False
        if not self.running:
            self.running, self._blacklist, self._visited, self._unfinished_s = True, [], None, now_s
            self._say("starting")
        return True

    def stop(self, why: str) -> None:
        """Cancel the goal, and send no other until `start`."""
        if self.running:
            self.running = False
            self._pause(f"stopped: {why}")

    def on_view(self, view: NextView | None, reason: str, now_s: float) -> None:
        """A next view, or why there is none, from frames newer than the last one's."""
        if reason != COMPLETE or self._reason != COMPLETE:
            self._unfinished_s = now_s
        self._reason, self._view_s = reason, now_s
        offered = (view, *view.alternatives) if view else ()
        self._views = tuple(filter(self._is_allowed, offered))
        for each in offered if self.running else ():
            if each not in self._views:
                self._navigator.reject(each)

    def on_pose(self, position: np.ndarray, now_s: float) -> None:
        """The base's position, whenever TF has moved on."""
        self._position, self._pose_s = position, now_s

    def on_others(self, driving: bool) -> None:
        """Whether the navigator has a goal that is not ours."""
        self._others_driving = driving
        if driving:
            self.stop("someone else sent a goal")

    def on_outcome(self, outcome: Outcome, now_s: float) -> None:
        """How the last goal that was sent ended."""
        goal, self._goal = self._goal, None
        if goal is None:
            return
        self._goal_s = now_s
        if outcome is Outcome.ARRIVED:
            self._visited = goal
        elif outcome is Outcome.FAILED:
            self._give_up(goal, "the navigator failed")
        elif outcome is Outcome.CANCELLED:
            self.stop("someone else cancelled the goal")
        else:
            self._say("waiting: the navigator refuses goals")

    def tick(self, now_s: float) -> None:
        if not self.running:
            return
        if now_s - self._view_s > self.settings.input_timeout:
            self._pause("waiting: no next view from new frames")
        elif now_s - self._pose_s > self.settings.input_timeout:
            self._pause(f"waiting: no new TF for {self.settings.base_frame}")
        elif not self._navigator.is_ready():
            self._pause("waiting: no navigate_to_pose server")
        elif self._reason == COMPLETE and self._view_s - self._unfinished_s >= _SETTLE_S:
            self.stop(COMPLETE)
        elif self._reason:
            self._pause(f"waiting: {self._reason}")
        else:
            self._watch_goal(now_s)
            self._send_best(now_s)

    def _watch_goal(self, now_s: float) -> None:
        if self._goal is None or math.dist(self._position, self._progress_position) > _PROGRESS_M:
            self._progress_position, self._progress_s = self._position, now_s
        if self._goal and now_s - self._progress_s > self.settings.progress_timeout:
            self._give_up(self._goal, "the robot made no progress")
        if self._goal and not self._is_allowed(self._goal):
            self._pause("waiting: the goal was withdrawn")
            self._progress_s = now_s

    def _send_best(self, now_s: float) -> None:
        view = next(filter(self._is_allowed, self._views), None)
        if view is None or now_s - self._goal_s < _GOAL_PERIOD_S or _is_same(view, self._goal):
            return
        if not _is_same(view, self._visited):
            self._goal, self._goal_s, self._visited = view, now_s, None
            self._say("exploring")
            self._navigator.send(view)
        elif self._view_s - self._goal_s > _SETTLE_S:
            self._give_up(view, "the robot has been there already")

    def _is_allowed(self, view: NextView) -> bool:
        corners = np.reshape(self.settings.boundary, (-1, 2))
        inside = not len(corners) or Path(corners).contains_point(tuple(view.position))
        return inside and all(math.dist(view.position, place) > _BLACKLIST_M for place in self._blacklist)

    def _give_up(self, view: NextView, why: str) -> None:
        _log.warning("Giving up on (%.2f, %.2f): %s.", *view.position, why)
        self._blacklist.append(view.position)
        self._navigator.reject(view)

    def _pause(self, status: str) -> None:
        if self._goal:
            self._goal = None
            self._navigator.cancel()
        self._say(status)

    def _say(self, status: str) -> None:
        if status != self.status:
            self.status = status
            _log.info("%s%s.", status[0].upper(), status[1:])


def _is_same(view: NextView, other: NextView | None) -> bool:
    return other is not None and is_at(view.position, view.yaw, other.position, other.yaw)
