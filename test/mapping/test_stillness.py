from dataclasses import replace

import numpy as np
import pytest
from mapping_rooms import Robot, room

from im2pano3d_ros import Config
from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.mapper import Mapper

FRAME = replace(Robot(room()).frame(), labels=None)


def canvas_after(mapper, frame, *stamps):
    for stamp in stamps:
        mapper.add(replace(frame, stamp=stamp))
    assert mapper.snapshot().stamp == stamps[-1]
    return mapper.snapshot().canvas


@pytest.fixture
def parked():
    mapper = Mapper(Config())
    return mapper, canvas_after(mapper, FRAME, *np.arange(0, 4.1, 0.25))


def test_a_view_that_stays_the_same_is_seldom_drawn(parked):
    mapper, canvas = parked
    assert canvas_after(mapper, FRAME, 4.2, 6, 9) is canvas
    assert canvas_after(mapper, FRAME, 15) is not canvas


@pytest.mark.parametrize(
    "change",
    [
        {"depth": Robot(room(((1.5, -0.1, 0.4), (1.7, 0.1, 0.7)))).frame().depth},
        {"color": FRAME.color // 3},
        {"labels": np.full(FRAME.depth.shape, Label.TV, np.uint8)},
        {"pose": level_pose(np.zeros(3), 0.01) @ FRAME.pose},
        {"map_from_world": np.eye(4)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_change_is_drawn_at_once_and_until_it_has_settled(parked, change):
    mapper, canvas = parked
    canvases = [canvas_after(mapper, replace(FRAME, **change), stamp) for stamp in (4.1, 4.2, 6.5)]
    assert len({id(each) for each in (canvas, *canvases)}) == 4


def test_a_change_as_small_as_flicker_is_drawn_within_a_second(parked):
    mapper, canvas = parked
    depth = FRAME.depth.copy()
    depth[20:24, 30:34] = 1
    assert canvas_after(mapper, replace(FRAME, depth=depth), 4.3, 5.0) is not canvas
