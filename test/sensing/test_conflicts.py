"""Two publishers of one TF link."""

import camera_rig as rig
import numpy as np
import pytest
from camera_rig import START
from tf_events import SMALL, fixed, later, localising

from im2pano3d_ros.sensing.tf.conflicts import FlipDetector

STEP_NS = 10_000_000


@pytest.mark.parametrize(("places", "waits"), [([0, 1], True), ([0, 1, 1], False), ([0, 1, 0, 0], True)])
def test_frames_wait_only_while_a_jump_may_be_a_second_publisher(places, waits):
    flips, poses = FlipDetector(), [(x, 0, 0, 0, 0, 0, 1) for x in places]
    for at in range(1, len(poses)):
        flips.update(poses[at - 1], poses[at], (at - 1) * STEP_NS, at * STEP_NS, now=at / 100)
    assert flips.is_undecided(len(poses) * STEP_NS, now=len(poses) / 100) == waits


@pytest.mark.parametrize(("period", "lag"), [(0.05, 0.0), (0.05, 0.02), (0.5, 0.01)])
@pytest.mark.parametrize("drift", [rig.pose((0.3, 0.1, 0)), rig.pose(yaw=0.2)])
def test_two_publishers_of_the_odometry_are_named_and_place_no_frame_wrongly(sense, period, lag, drift):
    times = START + np.arange(1, 3, period) + lag
    rival = [(t, "/tf", rig.tf(rig.transform(t, "odom", "base_link", drift @ rig.base_at(t)))) for t in times]
    run = sense(rig.robot(7) + rival + rig.depth_stream(rig.stamps(28, 0.25) + 0.03, SMALL))
    assert "TF odom -> base_link flips between two poses" in run.said
    rig.assert_room(run.frames, len(run.frames))
    assert run.frames[0].stamp < START + 1 < START + 6 < run.frames[-1].stamp


def test_two_localisers_are_named_and_one_correction_is_kept(sense):
    rivals = localising(3) + localising(3, (5, 1, 0), since=0.55)
    run = sense(rig.robot(3) + rivals + rig.depth_stream(rig.stamps(30), SMALL))
    assert "TF map -> odom flips between two poses" in run.said
    assert len({frame.map_from_world[0, 3] for frame in run.frames[10:]}) == 1
    assert len(run.frames) == 30


def test_a_loop_closure_that_is_taken_back_is_no_conflict(sense):
    corrections = localising(1) + localising(2, (7, 0, 0), since=1) + localising(3, since=2)
    run = sense(rig.robot(3) + corrections + rig.depth_stream(rig.stamps(3, 1) + 0.5, SMALL))
    assert [frame.map_from_world[0, 3] for frame in run.frames] == [3, 7, 3]
    assert not run.said


def test_a_second_parent_or_a_static_twin_does_not_displace_a_moving_link(sense):
    second_parent = [
        (t, "/tf", rig.tf(rig.transform(t, "map", "base_link", rig.pose((5, 0, 0))))) for t in rig.stamps()
    ]
    for rival in second_parent, later(fixed("odom", "base_link"), 1.1):
        run = sense(rig.robot() + rival + rig.depth_stream())
        rig.assert_room(run.frames)
        assert "stop one" in run.said


def test_two_very_different_mounts_at_once_are_named(sense):
    run = sense(rig.robot() + later(fixed("base_link", "camera_link"), 0.1) + rig.depth_stream())
    assert "static TF base_link -> camera_link" in run.said
    assert run.dropped == {"tf_conflict": 4}
