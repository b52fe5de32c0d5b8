import numpy as np
import pytest

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.planning.explorer import Explorer, Outcome
from im2pano3d_ros.planning.results import COMPLETE, UNREACHABLE, NextView, Pose
from im2pano3d_ros.settings.explorer import ExplorerSettings


def view(*xs):
    """Views along the x axis, the best first."""
    best, *others = (NextView(np.array([x, 0.0]), 0.0, 1.0) for x in xs)
    return NextView(best.position, 0.0, 1.0, tuple(others))


class Rig:
    """A navigator that only takes notes, and a clock."""

    def __init__(self, **settings):
        self.sent, self.rejected, self.driving, self.ready = [], set(), False, True
        self.now, self.x, self.retries = 0.0, 0.0, 0
        self.explorer = Explorer(ExplorerSettings(**settings), self)

    def is_ready(self):
        return self.ready

    def send(self, view):
        self.sent.append(view.position[0])
        self.driving = True

    def cancel(self):
        self.driving = False

    def reject(self, view):
        self.rejected.add(view.position[0])

    def retry(self):
        self.rejected, self.retries = set(), self.retries + 1

    def run(self, seconds, offered=None, reason="", tf=True, speed=0.0):
        for _ in range(round(seconds * 4)):
            self.now, self.x = self.now + 0.25, self.x + speed / 4
            if offered or reason:
                self.explorer.on_view(offered, reason, self.now)
            if tf:
                self.explorer.on_pose(Pose(np.array([self.x, 0]), 0.0), self.now)
            self.explorer.tick(self.now)

    def end(self, outcome, at=None):
        self.driving, self.x = False, self.x if at is None else at
        self.explorer.on_pose(Pose(np.array([self.x, 0]), 0.0), self.now)
        self.explorer.on_outcome(outcome, self.now)


@pytest.fixture
def rig():
    """On its way to x = 5."""
    rig = Rig()
    rig.run(2, view(5, 8))
    assert rig.sent == [5]
    return rig


def test_a_goal_is_sent_again_only_when_the_view_really_changes(rig):
    rig.run(3, view(5.1))
    rig.run(3, view(7))
    assert rig.sent == [5, 7]


def test_nothing_is_sent_before_start_or_after_stop():
    rig = Rig(autostart=False)
    rig.run(5, view(5))
    assert not rig.sent
    assert rig.explorer.start(rig.now)
    rig.run(1, view(5))
    rig.explorer.stop("asked")
    rig.run(5, view(7))
    assert (rig.sent, rig.driving) == ([5], False)


@pytest.mark.parametrize(
    ("lost", "word"),
    [({}, "next view"), ({"offered": view(5), "tf": False}, "TF"), ({"reason": "no room"}, "no room")],
)
def test_lost_input_cancels_the_goal_until_it_is_back(rig, lost, word):
    rig.run(3.5, **lost)
    assert not rig.driving
    assert word in rig.explorer.status
    rig.run(1, view(5))
    assert (rig.sent, rig.rejected) == ([5, 5], set())


def test_it_waits_for_the_navigator_and_does_not_blame_the_view_for_a_refusal():
    rig = Rig()
    rig.ready = False
    rig.run(40, view(5))
    rig.ready = True
    rig.run(1, view(5))
    rig.end(Outcome.NOT_READY)
    rig.run(2, view(5))
    assert (rig.sent, rig.rejected) == ([5, 5], set())


def test_a_failed_goal_is_blacklisted_until_the_next_start(rig):
    rig.end(Outcome.FAILED)
    rig.run(3, view(5.2, 8))
    assert rig.sent == [5, 8]
    assert 5 in rig.rejected
    rig.explorer.stop("asked")
    rig.explorer.start(rig.now)
    rig.run(1, view(5, 8))
    assert rig.sent == [5, 8, 5]


def test_a_stuck_robot_gets_the_next_goal_and_a_full_timeout_for_it(rig):
    rig.run(40, view(5, 8))
    assert (rig.sent, rig.driving) == ([5, 8], True)
    rig.run(15, view(5, 8))
    assert (rig.rejected, rig.driving) == ({5, 8}, False)


def test_a_long_way_round_is_progress(rig):
    rig.run(100, view(5, 8), speed=-0.1)
    assert rig.sent == [5]


def test_it_does_not_keep_choosing_where_it_stands(rig):
    rig.end(Outcome.ARRIVED, at=5)
    rig.run(8, view(5, 8))
    assert rig.sent == [5, 8]


def test_goals_stay_inside_the_boundary_even_when_it_shrinks():
    rig = Rig(boundary=(-1, -1, 6, -1, 6, 1, -1, 1))
    rig.run(2, view(8, 5))
    assert (rig.sent, rig.rejected) == ([5], {8})
    rig.explorer.settings = ExplorerSettings(boundary=(-1, -1, 2, -1, 2, 1, -1, 1))
    rig.run(0.25, view(8, 5))
    assert not rig.driving


def test_it_yields_to_another_goal_and_stays_stopped(rig):
    rig.explorer.on_others(True)
    rig.end(Outcome.FAILED)
    assert not rig.explorer.start(rig.now)
    rig.explorer.on_others(False)
    rig.run(5, view(5, 8))
    assert (rig.sent, rig.rejected) == ([5], set())
    assert rig.explorer.start(rig.now)


def test_a_cancel_by_someone_else_stops_it(rig):
    rig.end(Outcome.CANCELLED)
    rig.run(5, view(5, 8))
    assert rig.sent == [5]


def test_it_ends_only_when_completion_lasts(rig):
    rig.run(2, reason=COMPLETE)
    rig.run(2, view(8))
    assert rig.sent == [5, 8]
    rig.run(6, reason=COMPLETE)
    assert (rig.explorer.running, rig.driving) == (False, False)
    assert COMPLETE in rig.explorer.status


def test_an_arrival_that_is_reported_from_afar_is_not_believed(rig):
    rig.end(Outcome.ARRIVED, at=3.6)
    rig.run(1, view(5, 8))
    assert (rig.sent, rig.rejected) == ([5, 5], set())


def test_a_goal_that_fails_with_no_reason_gets_three_attempts(rig):
    for _ in range(3):
        rig.end(Outcome.INTERRUPTED)
        rig.run(0.5, view(5, 8))
    assert (rig.sent, rig.rejected) == ([5, 5, 5, 8], {5})


def test_an_aborted_opening_turn_is_tried_again():
    rig = Rig()
    rig.run(1, view(0))
    rig.end(Outcome.FAILED)
    rig.run(2, view(0))
    assert (rig.sent, rig.rejected, rig.driving) == ([0, 0], set(), True)


def test_start_has_the_planner_forget_what_was_rejected(rig):
    rig.end(Outcome.FAILED)
    assert rig.rejected == {5}
    assert rig.explorer.start(rig.now)
    assert rig.rejected == set()


def test_views_that_could_not_be_reached_get_one_more_try_and_are_not_called_complete(rig):
    rig.run(20, reason=UNREACHABLE)
    assert (rig.retries, rig.explorer.running) == (1, False)
    assert UNREACHABLE in rig.explorer.status


def test_a_passing_change_of_mind_does_not_displace_the_goal(rig):
    rig.run(0.5, view(8))
    rig.run(2, view(5))
    assert rig.sent == [5]


def test_slow_views_do_not_cancel_the_goal():
    rig = Rig()
    for _ in range(3):
        rig.run(0.25, view(5))
        rig.run(4, speed=0.1)
    sent = len(rig.sent)
    rig.run(0.25, view(5))
    rig.run(4, speed=0.1)
    assert (len(rig.sent), rig.driving) == (sent, True)


def test_it_can_return_to_the_start():
    rig = Rig(return_to_start=True)
    rig.run(1, view(5))
    rig.end(Outcome.ARRIVED, at=5)
    rig.run(6, reason=COMPLETE)
    assert (rig.sent, rig.explorer.status) == ([5, 0], "returning to the start")
    rig.end(Outcome.ARRIVED, at=0.1)
    assert not rig.explorer.running


@pytest.mark.parametrize("boundary", [(0, 0, 1, 1), (0, 0, 1, 1, 2, 0, 3), (0, 0, 1, 1, 2, float("nan"))])
def test_a_boundary_that_is_no_polygon_is_refused(boundary):
    with pytest.raises(InputError, match="boundary"):
        ExplorerSettings(boundary=boundary)
