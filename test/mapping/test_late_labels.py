from dataclasses import replace

import numpy as np
from mapping_rooms import Robot, room

from im2pano3d_ros import Config
from im2pano3d_ros.classes import PERSON, UNLABELLED
from im2pano3d_ros.mapping.mapper import Mapper


def fused(*frames):
    mapper = Mapper(Config())
    for frame in frames:
        mapper.add(frame)
    return mapper


def test_late_labels_give_what_timely_ones_would():
    frame = Robot(room(((1.5, -0.3, 0), (1.8, 0.3, 1.7)))).frame()
    frame = replace(frame, labels=np.where(abs(frame.depth - 1.5) < 0.05, np.uint8(PERSON), frame.labels))
    late = fused(replace(frame, labels=None))
    before = late.snapshot().canvas
    late.relabel(frame)
    after, timely = late.snapshot().canvas, fused(frame).snapshot().canvas
    assert (before.labels == UNLABELLED).all() and after.observed.sum() < 0.9 * before.observed.sum()
    assert (after.labels == timely.labels)[before.observed].mean() > 0.99
    assert np.array_equal(
        late.snapshot().grid.cells, fused(replace(frame, labels=None)).snapshot().grid.cells
    )


def test_late_labels_add_nothing_to_an_empty_map():
    mapper, frame = fused(), Robot(room()).frame()
    mapper.relabel(frame)
    assert mapper.snapshot() is None and mapper.floor_under(frame) == 0
