from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from mapping_rooms import RED, Robot, boxes, room, within

from im2pano3d_ros import Config, Extrapolator, FrameError
from im2pano3d_ros.classes import PERSON, UNLABELLED, Label
from im2pano3d_ros.geometry.grid import OCCUPIED
from im2pano3d_ros.sim.render import render_panorama


def person_at(y):
    return (1.5, y - 0.2, 0), (1.8, y + 0.2, 1.7)


def is_red(frame):
    return frame.color[..., 0] > 4 * frame.color[..., 1].astype(int)


class Walk(Robot):
    """A robot whose labeller takes whatever is red for a person, and the rest for wall."""

    def __init__(self, scene, labelled=True, **settings):
        super().__init__(scene)
        self.labelled = []
        with patch("im2pano3d_ros.extrapolator.load_labeller", lambda _: self._label if labelled else None):
            self.mapper = Extrapolator(Config(**settings))

    def _label(self, frame, floor_z):
        self.labelled.append(frame.stamp)
        return np.where(is_red(frame), PERSON, Label.WALL).astype(np.uint8)

    def see(self, *where, later=None, **changes):
        self.mapper.add(self.frame(*where, **{"labels": None} | changes), later)

    def has_person(self):
        assert RED[0] > 4 * RED[1]
        return within(self.points(), (1.45, -1.5, 0.15), (1.85, 1.5, 1.8)).any()


def test_given_labels_go_through_the_class_map_and_win_over_the_labeller():
    walk = Walk(room(), class_map="ade20k")
    walk.see(labels=np.full((96, 128), 14, np.uint8))
    assert set(walk.canvas.labels[walk.canvas.observed]) == {Label.DOOR}
    assert not walk.labelled


@pytest.mark.slow
@pytest.mark.parametrize(("class_map", "number"), [("", PERSON), ("coco", 1), ("nyu40", 31)])
def test_a_person_is_an_obstacle_but_no_part_of_the_room(class_map, number):
    walk = Walk(room(person_at(0)), labelled=False, class_map=class_map)
    walk.see()
    assert walk.has_person()
    walk.see(labels=np.where(is_red(walk.frame()), number, UNLABELLED).astype(np.uint8))
    walk.see()
    assert not walk.has_person()
    assert walk.canvas.observed.mean() > 0.05
    assert OCCUPIED in walk.cells((1.45, -0.1), (1.6, 0.1))


def test_someone_who_walks_between_keyframes_is_never_fused():
    walk = Walk(room())
    for y in np.arange(-1, 1, 0.12):
        walk.scene = room(person_at(y))
        walk.see()
        assert not walk.has_person()
    assert len(walk.labelled) == 2


def test_someone_who_stands_still_stays_out_and_leaves_no_hole_behind():
    walk = Walk(room(person_at(0)))
    for _ in range(8):
        walk.stamp += 0.9
        walk.see()
    assert not walk.has_person()
    walk.scene = room()
    walk.stamp += 1
    walk.see()
    assert walk.canvas.observed[128, 80]


def test_keyframes_follow_motion_and_change_but_not_a_still_picture():
    walk = Walk(room())
    for _ in range(25):
        walk.see()
    assert len(walk.labelled) == 1
    walk.see(0, 0, 0.2)
    walk.see(0, 0, 0.4)
    assert len(walk.labelled) == 2
    walk.see(0, 0, 1.0)
    walk.see(0, 0, 1.0, camera="other")
    walk.see(0, 0, 2.0, color=None)
    assert len(walk.labelled) == 4


def test_late_labels_never_delay_fusion_nor_bring_back_what_has_gone():
    walk, waiting = Walk(room(person_at(0))), []
    walk.see(later=waiting.append)
    assert walk.has_person()
    assert not walk.labelled
    walk.mapper.label(waiting[0])
    assert not walk.has_person()
    assert (walk.canvas.labels[walk.canvas.observed] == Label.WALL).mean() > 0.95
    walk.stamp += 1
    walk.see(later=waiting.append)
    assert len(waiting) == 2
    assert not walk.has_person()
    walk.mapper.reset()
    walk.mapper.label(waiting[1])
    assert walk.mapper.snapshot() is None


def test_a_refused_frame_does_not_use_up_a_keyframe():
    walk = Walk(room())
    with pytest.raises(FrameError):
        walk.mapper.add(replace(walk.frame(labels=None), pose=np.zeros((4, 4))), None)
    walk.see()
    assert len(walk.labelled) == 1


def test_a_door_that_gives_no_depth_keeps_its_label_from_elsewhere_but_stays_unobserved():
    walk = Walk(room() + boxes(((2.99, -0.4, 0), (3.0, 0.4, 2)), label=Label.DOOR), labelled=False)
    frame = walk.frame()
    walk.mapper.add(
        replace(frame, depth=np.where(frame.labels == Label.DOOR, np.float32(0), frame.depth)), None
    )
    for _ in range(12):
        walk.see(1.0, 0.8, np.pi)
    assert walk.mapper.snapshot() is walk.mapper.snapshot()
    canvas = walk.mapper.snapshot().canvas
    true, found = render_panorama(walk.scene, canvas.center).labels == Label.DOOR, canvas.labels == Label.DOOR
    assert (true & found).sum() > 0.75 * (true | found).sum()
    assert not canvas.observed[found].any()


def test_a_keyframe_from_before_a_reset_changes_nothing():
    walk, keyframes = Walk(room()), []
    walk.see(later=keyframes.append)
    walk.mapper.reset()
    walk.see(later=keyframes.append)
    walk.mapper.label(keyframes[0])
    assert (walk.canvas.labels == UNLABELLED).all()
    walk.mapper.label(keyframes[1])
    assert (walk.canvas.labels == Label.WALL).any()
