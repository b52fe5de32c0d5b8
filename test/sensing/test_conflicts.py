"""How long a jump in one TF link holds frames up."""

import pytest

from im2pano3d_ros.sensing.tf.conflicts import FlipDetector

STEP_NS = 10_000_000


@pytest.mark.parametrize(("places", "waits"), [([0, 1], True), ([0, 1, 1], False), ([0, 1, 0, 0], True)])
def test_frames_wait_only_while_a_jump_may_be_a_second_publisher(places, waits):
    flips, poses = FlipDetector(), [(x, 0, 0, 0, 0, 0, 1) for x in places]
    for at in range(1, len(poses)):
        flips.update(poses[at - 1], poses[at], (at - 1) * STEP_NS, at * STEP_NS, now=at / 100)
    assert flips.is_undecided(len(poses) * STEP_NS, now=len(poses) / 100) == waits
