"""Boxes, their ids, and the search for a class, given a network that is right."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from planning_rooms import plan, snapshot, true_panorama

from im2pano3d_ros.classes import Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.planning.objects.search import heat_map, likeliest_place
from im2pano3d_ros.planning.objects.tracker import ObjectTracker
from im2pano3d_ros.sim.scene import SceneBuilder

BED, CHAIR = np.array([2.0, 2.0]), np.array([1.5, -1.5])
BED_YAW = 0.5


@cache
def seen_from(x=0.0, y=0.0, chair=True, shift=0.0, turn=0.0):
    """A bedroom, with a blank room behind the wall at x = -2. The bed lies across the panorama's seam."""
    builder = SceneBuilder()
    with builder.at(shift, 0, yaw=turn):
        builder.box((-6, -3, -0.1), (4, 4, 2.5), Label.WALL)
        builder.box((-2.1, -3, 0), (-2, 4, 2.5), Label.WALL)
        builder.box((-6, -3, -0.05), (4, 4, 0), Label.FLOOR)
        builder.solid("box", (*BED, 0), (2.0, 1.4, 0.5), Label.BED, yaw=BED_YAW)
        if chair:
            builder.solid("box", (*CHAIR, 0), (0.5, 0.5, 0.9), Label.CHAIR)
    canvas, panorama = true_panorama(builder.build(), (x, y, 1.4))
    seen = np.ones_like(panorama.observed)
    return canvas, replace(panorama, points=panorama.points.astype(np.float32), observed=seen)


def update(tracker, view, stamp=0.0, *, changes=None, **more):
    canvas, panorama = view
    found = tracker.update(
        snapshot(plan(), stamp=stamp, canvas=canvas, **more), replace(panorama, **changes or {})
    )
    assert len({each.name for each in found}) == len(found)
    return {each.name: each for each in found}


def test_a_box_fits_a_turned_bed_across_the_seam():
    found = update(ObjectTracker(), seen_from())
    assert set(found) == {"bed", "chair"}
    bed = found["bed"]
    assert bed.center == pytest.approx([*BED, 0.25], abs=0.12)
    assert bed.size == pytest.approx([2.0, 1.4, 0.5], abs=0.25)
    assert math.remainder(bed.yaw - BED_YAW, math.pi) == pytest.approx(0, abs=0.03)
    assert (bed.confidence, bed.observed_share, bed.in_view) == (1, 1, True)
    assert np.linalg.norm(bed.corners[1] - bed.corners[0]) == pytest.approx(bed.size[0])
    assert (bed.corners[1] - bed.corners[0])[:2] / bed.size[0] == pytest.approx(
        [np.cos(bed.yaw), np.sin(bed.yaw)]
    )


def test_a_region_that_is_partly_predicted_is_one_object():
    view = seen_from()
    observed = view[1].points[..., 0] < 1.5
    doubt = np.full(observed.shape, 0.3, np.float32)
    bed = update(ObjectTracker(), view, changes={"observed": observed, "label_error": doubt})["bed"]
    assert 0.2 < bed.observed_share < 0.8
    assert bed.confidence == pytest.approx(0.7)


def test_speckled_labels_and_mislabelled_patches_make_no_objects():
    view, rng = seen_from(), np.random.default_rng(0)
    labels, points = view[1].labels, view[1].points
    patch = (labels == Label.BED) & (np.linalg.norm(points[..., :2] - BED, axis=2) < 0.3)
    noisy = np.where(rng.random(labels.shape) < 0.1, rng.integers(3, 13, labels.shape), labels).astype(
        np.uint8
    )
    noisy[patch] = Label.TABLE
    changes = {"labels": noisy, "label_error": np.where(patch, 0.3, 0.1).astype(np.float32)}
    assert set(update(ObjectTracker(), view, changes=changes)) == {"bed", "chair"}


def test_ids_hold_while_the_robot_moves_leaves_and_comes_back():
    tracker = ObjectTracker()
    first = update(tracker, seen_from())
    for stamp, place in enumerate([(0.5, 0), (3, 0), (-4, 0), (0, 2)]):
        found = update(tracker, seen_from(*place), 100.0 * (stamp + 1))
        assert {name: each.id for name, each in found.items()} == {
            name: each.id for name, each in first.items()
        }
        assert {each.in_view for each in found.values()} == {place[0] > -2}
        assert found["bed"].center[:2] == pytest.approx(BED, abs=0.2)


def test_a_guess_is_not_remembered_and_does_not_replace_what_was_seen():
    unseen = {"observed": np.zeros((256, 640), bool)}
    tracker = ObjectTracker()
    assert not update(tracker, seen_from(), changes=unseen)["bed"].observed
    assert not update(tracker, seen_from(-4), 1.0)
    seen = update(tracker, seen_from(), 2.0)["bed"]
    again = update(tracker, seen_from(shift=0.4), 3.0, changes=unseen)["bed"]
    assert (again.id, again.observed) == (seen.id, True)
    assert again.center == pytest.approx(seen.center)


def test_what_is_taken_away_is_dropped_and_a_reset_reuses_no_id():
    tracker = ObjectTracker()
    first = update(tracker, seen_from())
    assert set(update(tracker, seen_from(chair=False), 1.0)) == {"bed"}
    assert not update(tracker, seen_from(-4), 2.0, epoch=1)
    assert update(tracker, seen_from(), 3.0, epoch=1)["bed"].id > max(each.id for each in first.values())


@pytest.mark.parametrize("viewpoint", [(1.0, 0.0), (-3.0, 0.0)])
def test_objects_follow_a_loop_closure_in_view_or_not(viewpoint):
    tracker, motion = ObjectTracker(), level_pose(np.array([1.0, 0, 0]), 0.3)
    before = update(tracker, seen_from())
    anchors = Anchors(np.array([-np.inf, 1.0]), np.array([motion, np.eye(4)]))
    after = update(tracker, seen_from(*viewpoint, shift=1.0, turn=0.3), 1.0, anchors=anchors)
    for name, was in before.items():
        assert after[name].id == was.id
        assert after[name].center == pytest.approx(motion[:3] @ (*was.center, 1), abs=0.1)
    assert math.remainder(after["bed"].yaw - BED_YAW - 0.3, math.pi) == pytest.approx(0, abs=0.03)


def test_the_likeliest_place_is_the_object_or_else_the_heat_maps_peak():
    view = seen_from()
    panorama, objects = view[1], tuple(update(ObjectTracker(), view).values())
    bed = likeliest_place(panorama, objects, " Bed")
    assert (bed.name, bed.observed, bed.probability) == ("bed", True, 1)
    assert bed.object_id == next(each.id for each in objects if each.name == "bed")

    hunch = panorama.probabilities.copy()
    hunch[128:160, 320:352, Label.SOFA] = 0.3
    hunch[40, 40, Label.SOFA] = 0.9
    guessed = replace(panorama, probabilities=hunch, observed=~panorama.observed)
    sofa = likeliest_place(guessed, objects, Label.SOFA)
    assert (sofa.object_id, sofa.observed, sofa.probability) == (0, False, pytest.approx(0.3))
    assert sofa.position[0] == pytest.approx(-2, abs=0.05)
    assert heat_map(guessed, "sofa")[140, 330] == pytest.approx(0.3)


@pytest.mark.parametrize("name", ["couch", 13, -1, None])
def test_an_unknown_class_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match="one of ceiling, floor"):
        heat_map(seen_from()[1], name)
