"""Frames at a camera's full rate, most of which repeat the one before."""

import numpy as np
import pytest
from mapping_rooms import PERSON, Robot, room, within

from im2pano3d_ros.geometry.grid import FREE, OCCUPIED
from im2pano3d_ros.mapping.depth import keyframe


def at_30_hz(robot, *where, **changes):
    robot.stamp -= 0.1 - 1 / 30
    return robot.look(*where, **changes)


def test_repeats_are_not_fused_in_full_and_the_canvas_misses_nothing(monkeypatch):
    def sweep():
        robot = Robot(room(PERSON))
        for step in range(21):
            at_30_hz(robot, 0.01 * step, 0, 0.03 * step)
        return robot

    quick = sweep()
    assert quick.mapper._fusion.rig._cameras["camera"].keyframe.stamp < quick.stamp
    monkeypatch.setattr(keyframe, "_LONGEST_S", 0.0)
    full = sweep()
    assert quick.mapper.snapshot().stamp == full.mapper.snapshot().stamp
    assert quick.canvas.observed[full.canvas.observed].mean() > 0.995
    assert np.quantile(np.abs(quick.canvas.range_m - full.canvas.range_m)[full.canvas.observed], 0.95) < 0.01
    assert len(quick.observed()) > 0.9 * len(full.observed())


@pytest.mark.parametrize("frames_before", [1, 2, 3])
def test_a_person_who_comes_or_goes_shows_in_the_very_next_frame(frames_before):
    robot = Robot(room())
    for _ in range(frames_before):
        at_30_hz(robot)
    robot.scene = room(PERSON)
    assert at_30_hz(robot).cell(1.52, 0) == OCCUPIED
    robot.scene = room()
    assert at_30_hz(robot).cell(1.52, 0) == FREE
    assert not within(robot.points(), (1.4, -0.4, 0.08), (1.9, 0.4, 2)).any()


def test_colour_that_comes_with_only_some_frames_is_not_skipped():
    robot = at_30_hz(at_30_hz(Robot(room()), color=None))
    assert robot.canvas.colors[128, 80].all()
