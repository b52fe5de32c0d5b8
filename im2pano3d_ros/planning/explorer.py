"""When to send a view to a navigator, and when to take it back."""

import logging
import math
from collections import deque
from enum import Enum, auto
from statistics import median_low
from typing import Protocol

import numpy as np
import shapely

from im2pano3d_ros.planning.results import COMPLETE, UNREACHABLE, NextView, Pose
from im2pano3d_ros.planning.views.attempts import is_at
from im2pano3d_ros.settings.explorer import ExplorerSettings

_log = logging.getLogger(__name__)

_NEAR_M = 0.5
"""Places closer than this count as one: for progress, for arriving and for the blacklist."""
_RETRY_S = 1.0
_ATTEMPTS = 3
"""Of a turn on the spot, or of a goal that is interrupted, or reported as reached from afar."""
_PREEMPT_S = 1.0
"""A running goal makes way only once the planner has wanted something else for this long. By then the navigator
has ended a goal that was nearly reached, and a passing change of mind has passed."""
_SETTLE_S = 3.0
"""How long an answer has to stand before it is believed: that nothing is left, or that a look did not help."""


class Navigator(Protocol):
    def is_ready(self) -> bool: ...

    def send(self, view: NextView) -> None:
        """Drive there, in place of any earlier goal of ours."""

    def cancel(self) -> None:
        """Take back every goal of ours, and nobody else's."""

    def reject(self, view: NextView) -> None:
        """Ask the planner for other views than this."""

    def retry(self) -> None:
        """Ask the planner to forget which views were rejected."""


class Outcome(Enum):
    ARRIVED = auto()
    FAILED = auto()
    INTERRUPTED = auto()
    """It failed for no reason that the navigator names, as when one of its servers answers late."""
    NOT_READY = auto()
    """The navigator refused the goal, or lacked a fresh costmap or pose. The goal is not to blame."""
    CANCELLED = auto()


class Explorer:
    """Tell it what happens, and call `tick` a few times a second. All times are from one clock."""

    def __init__(self, settings: ExplorerSettings, navigator: Navigator) -> None:
        self.settings, self._navigator = settings, navigator
        self.running = settings.autostart
        self.status = "starting" if self.running else "stopped: waiting for ~/start"
        self._views: tuple[NextView, ...] = ()
        self._reason, self._others_driving = "", False
        self._goal: NextView | None = None
        self._robot = Pose(np.zeros(2), 0.0)
        self._progress_position = self._robot.position
        self._view_gaps_s: deque[float] = deque([0.0], maxlen=3)
        self._forget_times()
        self._forget_run()

    def _forget_times(self) -> None:
        self._view_s = self._pose_s = self._reason_s = self._retry_s = -math.inf
        self._wanted_s = self._progress_s = self._visited_s = -math.inf

    def _forget_run(self) -> None:
        self._blacklist: list[np.ndarray] = []
        self._visited: NextView | None = None
        self._home: NextView | None = None
        self._last_sent: NextView | None = None
        self._failures, self._may_retry = 0, True
        self._ending = ""
        """Why exploration has ended, while the robot returns to the start."""

    def start(self, now_s: float) -> bool:
        """Begin afresh, with no place given up on, unless someone else's goal is running."""
        if self._others_driving:
            return False
        self._forget_run()
        self._navigator.retry()
        self._reason_s = now_s
        if not self.running:
            self.running = True
            self._say("starting")
        return True

    def stop(self, why: str) -> None:
        """Cancel the goal, and send no other until `start`."""
        if self.running:
            self.running = False
            self._pause(f"stopped: {why}")

    def on_view(self, view: NextView | None, reason: str, now_s: float) -> None:
        """A next view, or why there is none, from frames newer than the last one's."""
        if reason != self._reason:
            self._reason_s = now_s
        if self._view_s > -math.inf:
            self._view_gaps_s.append(now_s - self._view_s)
        self._reason, self._view_s = reason, now_s
        self._views = (view, *view.alternatives) if view else ()
        for each in self._views if self.running else ():
            if not self._is_allowed(each):
                self._navigator.reject(each)

    def on_pose(self, robot: Pose, now_s: float) -> None:
        """The base's pose, whenever TF has moved on."""
        self._robot, self._pose_s = robot, now_s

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
        is_near = math.dist(goal.position, self._robot.position) <= _NEAR_M
        if outcome is Outcome.CANCELLED:
            self.stop("someone else cancelled the goal")
        elif outcome is Outcome.NOT_READY:
            # The planner loses patience with its views meanwhile, so they are due another try.
            self._retry_s, self._may_retry = now_s + _RETRY_S, True
            self._say("waiting: the navigator is not active, or has no fresh costmap or pose")
        elif outcome is Outcome.ARRIVED and is_near:
            self._visited, self._visited_s, self._failures, self._may_retry = goal, now_s, 0, True
            if self._ending:
                self.stop(f"{self._ending}, and the robot is back at the start")
        elif outcome is Outcome.ARRIVED:
            # Nav2 does this to a goal that displaces one which is just ending.
            self._try_again(goal, "the navigator reports arriving, but the robot is elsewhere", now_s)
        elif outcome is Outcome.INTERRUPTED:
            self._try_again(goal, "the navigator stopped, and gave no reason", now_s)
        elif is_near:
            # To give up on the robot's own place would rule out every turn, and at the start there is nothing else.
            self._try_again(goal, "the navigator failed to turn the robot", now_s + _RETRY_S)
        else:
            self._give_up(goal, "the navigator failed")

    def tick(self, now_s: float) -> None:
        if now_s < max(self._view_s, self._pose_s):
            self._forget_times()  # A simulation or a bag has started again.
        if not self.running:
            return
        # A slow board gives views less often.
        if now_s - self._view_s > max(self.settings.input_timeout, 3 * median_low(self._view_gaps_s)):
            self._pause("waiting: no next view from new frames")
        elif now_s - self._pose_s > self.settings.input_timeout:
            self._pause(f"waiting: no new TF for {self.settings.base_frame}")
        elif not self._navigator.is_ready():
            self._pause("waiting: no navigate_to_pose server")
        elif self._reason and not self._ending:
            self._pause(f"waiting: {self._reason}")
            if self._view_s - self._reason_s >= _SETTLE_S:
                self._conclude(now_s)
        else:
            self._home = self._home or NextView(self._robot.position, self._robot.yaw, 0.0)
            self._watch_goal(now_s)
            view = self._home if self._ending else next(filter(self._is_allowed, self._views), None)
            if view and self.running:
                self._pursue(view, now_s)

    def _conclude(self, now_s: float) -> None:
        """Act on a lasting reason for there being no view."""
        if self._reason == UNREACHABLE and self._may_retry:
            _log.info("Trying again the views that could not be reached.")
            self._blacklist, self._may_retry, self._reason_s = [], False, now_s
            self._navigator.retry()
        elif self._reason in (COMPLETE, UNREACHABLE):
            if self.settings.return_to_start and self._home:
                self._ending, self._visited = self._reason, None
            else:
                self.stop(self._reason)

    def _watch_goal(self, now_s: float) -> None:
        if self._goal is None or math.dist(self._robot.position, self._progress_position) > _NEAR_M:
            self._progress_position, self._progress_s = self._robot.position, now_s
        if self._goal and now_s - self._progress_s > self.settings.progress_timeout:
            self._give_up(self._goal, "the robot made no progress")
        if self._goal and not self._ending and not self._is_allowed(self._goal):
            self._pause("waiting: the goal was withdrawn")
            self._progress_s = now_s

    def _pursue(self, view: NextView, now_s: float) -> None:
        if _is_same(view, self._goal):
            self._wanted_s = now_s
        elif _is_same(view, self._visited):
            if self._view_s - self._visited_s > _SETTLE_S:
                self._give_up(view, "the robot has been there already")
        elif now_s >= self._retry_s and (self._goal is None or now_s - self._wanted_s >= _PREEMPT_S):
            self._failures *= _is_same(view, self._last_sent)
            self._goal = self._last_sent = view
            self._wanted_s, self._visited = now_s, None
            self._navigator.send(view)
        # A second attempt has to last a little before it counts, or the status would flicker.
        if self._goal and now_s >= self._retry_s + _RETRY_S:
            self._say("returning to the start" if self._ending else "exploring")

    def _is_allowed(self, view: NextView) -> bool:
        corners = np.reshape(self.settings.boundary, (-1, 2))
        inside = not len(corners) or shapely.contains_xy(shapely.Polygon(corners), *view.position)
        return bool(inside) and all(math.dist(view.position, place) > _NEAR_M for place in self._blacklist)

    def _try_again(self, view: NextView, why: str, when_s: float) -> None:
        self._failures, self._retry_s = self._failures + 1, when_s
        if self._failures >= _ATTEMPTS:
            self._give_up(view, why)
        else:
            _log.info("Trying (%.2f, %.2f) again: %s.", *view.position, why)

    def _give_up(self, view: NextView, why: str) -> None:
        _log.warning("Giving up on (%.2f, %.2f): %s.", *view.position, why)
        self._failures = 0
        if self._ending:
            self.stop(f"{self._ending}, but the robot could not return to the start")
        else:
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
