from dataclasses import replace

import numpy as np
import pytest
from canvases import box_scene

from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.offline.hindsight import Hindsight, distance_from_seen
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose


@pytest.mark.parametrize("map_from_world", [None, level_pose(np.array([5.0, -2.0, 0.0]), 0.9)])
def test_the_truth_has_the_viewpoint_and_the_axes_of_what_it_checks(map_from_world):
    mapper, scene = Mapper(MappingSettings()), box_scene()
    hindsight, early = Hindsight(mapper.canvas_from), []
    for step in range(24):
        frame = DepthCamera(160, 120).capture(scene, optical_pose((0, 0, 1.2), step / 2), step / 2)
        mapper.add(frame := replace(frame, map_from_world=map_from_world))
        assert hindsight.advance(frame)
        assert not hindsight.advance(frame)
        if step == 0:
            hindsight.note("first", mapper.snapshot().canvas.center, map_from_world)
        early += [(step, *each) for each in hindsight.due()]
    [(step, name, truth)], now = early, mapper.snapshot().canvas
    assert (name, hindsight.progress) == ("first", pytest.approx(11.5))
    assert step in (20, 21)
    both = truth.observed & now.observed
    assert both.mean() > 0.25
    assert np.quantile(abs(truth.range_m - now.range_m)[both], 0.9) < 0.1


def test_distance_goes_round_the_seam():
    unseen = np.ones((64, 160), bool)
    unseen[:, 0] = False
    assert distance_from_seen(unseen)[10, [0, 2, 158, 80]].tolist() == [0, 8, 8, 320]
