"""Boxes, their ids, and the search for a class, given a network that is right."""

import math
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pytest
from planning_rooms import plan, snapshot, true_panorama

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import OCCUPIED
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.networks.panorama.result import BOX_CALIBRATION_SHAPE
from im2pano3d_ros.planning.objects.room_type import RoomTypeFilter
from im2pano3d_ros.planning.objects.search import heat_map, likeliest_place
from im2pano3d_ros.planning.objects.tracker import ObjectTracker
from im2pano3d_ros.planning.objects.tracks import from_arrays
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


def test_what_is_taken_away_is_dropped_and_the_next_map_reuses_no_id():
    tracker = ObjectTracker(ids=(ids := count(1)))
    first = update(tracker, seen_from())
    assert set(update(tracker, seen_from(chair=False), 1.0)) == {"bed"}
    assert update(ObjectTracker(ids=ids), seen_from())["bed"].id > max(each.id for each in first.values())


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


def relabelled(view, old, new, doubt=0.0):
    canvas, panorama = view
    labels = np.where(panorama.labels == old, new, panorama.labels).astype(np.uint8)
    return replace(canvas, labels=np.full_like(labels, UNLABELLED)), replace(
        panorama,
        labels=labels,
        probabilities=np.eye(13, dtype=np.float32)[labels],
        label_error=np.full(labels.shape, doubt, np.float32),
    )


def test_a_view_that_splits_a_known_bed_adds_no_second_bed():
    tracker, view = ObjectTracker(), seen_from()
    along = (view[1].points[..., :2] - BED) @ (math.cos(BED_YAW), math.sin(BED_YAW))
    split = np.where((view[1].labels == Label.BED) & (abs(along + 0.2) < 0.35), Label.WALL, view[1].labels)
    halves = ObjectTracker().update(
        snapshot(plan(), canvas=view[0]), replace(view[1], labels=split.astype(np.uint8))
    )
    assert [each.name for each in halves].count("bed") == 2
    bed = update(tracker, view)["bed"]
    assert update(tracker, view, changes={"labels": split.astype(np.uint8)})["bed"].id == bed.id


def test_a_class_changes_only_when_most_views_agree():
    tracker = ObjectTracker()
    bed, sofa, wall = (
        relabelled(seen_from(), Label.BED, label, 0.2) for label in (Label.BED, Label.SOFA, Label.WALL)
    )
    first = update(tracker, bed)["bed"]
    for view in bed, sofa, bed, wall, bed, sofa, bed:
        assert update(tracker, view)["bed"].id == first.id
    for _ in range(10):
        found = update(tracker, sofa)
    assert set(found) == {"sofa", "chair"} and found["sofa"].id == first.id
    for _ in range(20):
        found = update(tracker, wall)
    assert set(found) == {"chair"}


def test_one_lucky_view_does_not_list_what_many_doubted():
    tracker = ObjectTracker()
    for doubt in 0.7, 0.7, 0.7, 0.2:
        assert not update(tracker, relabelled(seen_from(), Label.BED, Label.BED, doubt))


def test_a_thing_is_remembered_whole_as_it_ages_out_of_the_canvas():
    tracker, view = ObjectTracker(), seen_from()
    first = update(tracker, view)["bed"]
    for step, edge_x in enumerate(np.arange(3, 0, -0.1)):
        bed = update(tracker, view, step, changes={"observed": view[1].points[..., 0] < edge_x})["bed"]
        assert bed.observed and bed.size == pytest.approx(first.size)


def test_a_thing_that_the_grid_still_holds_has_not_gone():
    tracker, (canvas, panorama) = ObjectTracker(), seen_from(chair=False)
    update(tracker, seen_from())
    grid = plan((OCCUPIED, *CHAIR - 0.3, *CHAIR + 0.3))
    assert {each.name for each in tracker.update(snapshot(grid, canvas=canvas), panorama)} == {"bed", "chair"}


@pytest.mark.parametrize("label", [Label.DOOR, Label.WINDOW])
def test_doors_and_windows_need_labels(label):
    canvas, panorama = relabelled(seen_from(), Label.CHAIR, label)
    assert set(update(ObjectTracker(), (canvas, panorama))) == {"bed"}
    assert len(update(ObjectTracker(), (replace(canvas, labels=panorama.labels), panorama))) == 2


def test_the_calibration_differs_with_labels_and_without():
    calibration = np.zeros(BOX_CALIBRATION_SHAPE)
    calibration[0, Label.BED, 0], calibration[0, Label.CHAIR, 0] = np.log(3 / 4), -3
    canvas, panorama = relabelled(seen_from(), Label.BED, Label.BED, 0.2)
    without = update(ObjectTracker(calibration), (canvas, panorama))
    assert set(without) == {"bed"} and without["bed"].confidence == pytest.approx(0.75)
    given = update(ObjectTracker(calibration), (replace(canvas, labels=panorama.labels), panorama))
    assert [each.confidence for each in given.values()] == pytest.approx([0.8, 0.8])


def test_saved_objects_come_back_where_the_map_has_them_and_only_once():
    tracker, other = ObjectTracker(), ObjectTracker()
    before = update(tracker, seen_from())
    anchors = Anchors(np.array([0, 1]), np.array([level_pose(np.array([1.0, 0, 0]), 0), np.eye(4)]))
    saved = tracker.saved(snapshot(plan(), stamp=1.0, anchors=anchors))
    for arrays in saved, saved, {}:
        other.restore(arrays, snapshot(plan()))
    after = update(other, seen_from(-4))
    for name, was in before.items():
        assert after[name].center == pytest.approx(was.center + np.array([1, 0, 0]))
        assert (after[name].observed, after[name].in_view, after[name].confidence) == (
            True,
            False,
            was.confidence,
        )


@pytest.mark.parametrize(
    "damage", [{"label": np.array([5, 99])}, {"center": np.full((2, 3), np.nan)}, {"size": np.ones(3)}]
)
def test_damaged_objects_are_refused(damage):
    update(tracker := ObjectTracker(), seen_from())
    with pytest.raises(InputError, match="objects are damaged"):
        ObjectTracker().restore(tracker.saved(snapshot(plan())) | damage, snapshot(plan()))


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_views_gives_sound_objects_that_can_be_saved(seed):
    tracker, rng = ObjectTracker(), np.random.default_rng(seed)
    for stamp in range(12):
        view = seen_from(*[(0.0, 0.0), (-4,), (3, 0)][rng.integers(3)])
        canvas, panorama = relabelled(view, Label.BED, rng.integers(13), 0.7 * rng.random())
        panorama = replace(panorama, observed=panorama.points[..., rng.integers(2)] < rng.uniform(-1, 5))
        objects = tracker.update(now := snapshot(plan(), stamp=stamp, canvas=canvas), panorama)
        assert [each.id for each in objects] == sorted({each.id for each in objects})
        assert all(0.3 <= each.confidence <= 1 and each.label > Label.WALL for each in objects)
        assert len(from_arrays(tracker.saved(now))) >= sum(each.observed for each in objects)


def test_the_rooms_type_ignores_flicker_and_follows_the_robot_to_another_room():
    types, panorama = RoomTypeFilter(), seen_from()[1]

    def leader(x, *chances):
        opinion = replace(panorama, room_type=np.pad(chances, (0, 8 - len(chances))))
        shown = types.update(snapshot(plan(), (x, 0)), opinion)
        assert shown.sum() == pytest.approx(1)
        return shown.argmax()

    assert {leader(0.1 * i, *np.roll([0.55, 0.45], i % 3 > 0)) for i in range(20)} == {0}
    assert [leader(2 + 0.25 * i, 0.05, 0.05, 0.9) for i in range(12)][-1] == 2


def test_a_class_with_no_box_is_never_called_observed_and_each_place_asks_for_an_approach():
    view = seen_from()
    objects, asked = tuple(update(ObjectTracker(), view).values()), []
    sofa, bed = (likeliest_place(view[1], objects, name, asked.append) for name in ("sofa", "bed"))
    assert (sofa.observed, sofa.probability) == (False, 0)
    assert likeliest_place(view[1], objects, "floor").observed
    assert asked[0] == pytest.approx(sofa.position[None, :2])
    assert asked[1].shape == (4, 2) and asked[1].mean(axis=0) == pytest.approx(bed.position[:2])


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
    assert likeliest_place(panorama, objects, "furniture").label == Label.FURN


@pytest.mark.parametrize("name", ["couch", 13, -1, None])
def test_an_unknown_class_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match="one of ceiling, floor"):
        heat_map(seen_from()[1], name)
