from random import Random

import numpy as np
import pytest
from canvases import box_canvas, box_scene

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.offline.hindsight import glimpses_of
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.dataset import Stretch
from im2pano3d_train.data.examples import Examples, mirrored
from im2pano3d_train.data.observing import observe
from im2pano3d_train.data.real_plans import redraw
from im2pano3d_train.data.room import TrueRoom
from im2pano3d_train.data.views import VIEWS
from im2pano3d_train.floor_plan.plans import Shape


@pytest.mark.parametrize(
    ("view", "percent"),
    [
        ("middle1", 5.3),
        ("middle3", 16.7),
        ("top6", 40.4),
        ("bottom6", 40.1),
        ("middle6", 32.7),
        ("rgbpano", 0),
    ],
)
def test_cameras_cover_the_shares_of_the_papers_table_3(view, percent):
    room, rng = TrueRoom(box_canvas()), np.random.default_rng(0)
    assert 100 * np.mean([VIEWS[view](room, rng) > 0 for _ in range(30)]) == pytest.approx(percent, abs=2)


@pytest.mark.parametrize("view", VIEWS)
def test_nothing_of_the_hidden_part_leaks_into_the_input(view):
    examples = Examples(DataSettings(views=[view]), 32, "leaks")
    for seen in (examples[index].observed for index in range(8)):
        hidden = ~seen.observed
        assert np.isfinite(seen.range_m).all() and (hidden.any() or view == "all_round")
        assert not seen.normals[hidden].any()
        assert (
            seen.colors[hidden].any()
            == (seen.labels[hidden] != UNLABELLED).any()
            == view.startswith("rgbpano")
        )


def test_labels_come_right_noisy_or_absent():
    room = TrueRoom(box_canvas())
    right = {}
    for mode in "right", "noisy", "absent":
        seen = observe(room, VIEWS["half"], np.random.default_rng(1), noisy=False, labels=mode).observed
        right[mode] = (seen.labels == room.truth.labels)[seen.observed].mean()
    assert right["right"] == 1 and 0.3 < right["noisy"] < 0.99 and right["absent"] == 0


def test_holes_fall_on_every_class_and_noise_stays_small():
    examples, lost, near = Examples(DataSettings(views=["all_round"], noisy_share=1), 32, "holes"), [], []
    for example in (examples[index] for index in range(48)):
        seen, truth = example.observed, example.truth
        lost.append(truth.labels[8:24][~seen.observed[8:24]])
        near.append(np.median(abs(seen.range_m / truth.range_m - 1)[seen.observed]))
    counts = np.bincount(np.concatenate(lost), minlength=13)
    assert counts.all() and counts[Label.WINDOW] < 0.3 * counts.sum()
    assert 0 < min(near) < max(near) < 0.04


def test_an_example_depends_only_on_its_series_and_index():
    first, second, other = (Examples(DataSettings(), 32, series) for series in "aab")
    second[40]
    assert np.array_equal(first[7].observed.range_m, second[7].observed.range_m)
    assert not np.array_equal(first[7].truth.range_m, other[7].truth.range_m)


def test_a_pool_of_buildings_takes_turns_and_is_then_replaced():
    rooms = Examples(DataSettings(house_pool=2, house_views=2), 32, "pool").rooms(5)
    houses = [room.house for room in rooms]
    assert [houses.index(house) for house in houses] == [0, 1, 0, 1, 4]


def test_processes_and_stretches_share_no_index():
    indices = []
    for rank, stretch in np.ndindex(2, 3):
        indices += Stretch(lambda: 4 * stretch, steps=4, batch_size=5, rank=rank, processes=2)  # noqa: B023
    assert sorted(indices) == list(range(120))


def test_a_mirror_image_keeps_its_planes():
    canvas = mirrored(box_canvas())
    assert np.allclose(
        np.sort(canvas.plane_distance, axis=None), np.sort(box_canvas().plane_distance, axis=None), atol=1e-4
    )
    assert (canvas.rays * canvas.range_m[..., None])[..., 1].max() == pytest.approx(3, abs=1e-3)


@pytest.mark.slow
def test_hindsight_from_frames_is_the_true_room():
    scene, camera = box_scene(), DepthCamera(160, 120)
    frames = [camera.capture(scene, optical_pose((0.02 * i, 0, 1.2), 0.15 * i), 0.1 * i) for i in range(45)]
    examples = list(glimpses_of(frames, MappingSettings()))
    assert len(examples) >= 6
    for example in examples:
        new = example.truth.observed & ~example.observed.observed
        exact = render_panorama(scene, example.observed.center)
        assert np.median(abs(example.truth.range_m - exact.range_m)[new]) < 0.03


def test_a_real_plan_is_redrawn_with_its_rooms_and_its_door():
    def shape(use, x0, y0, x1, y1):
        return Shape(use, np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float))

    ell = Shape("living room", np.array([(0, 0), (7, 0), (7, 3), (4, 3), (4, 6), (0, 6)], float))
    plan = [
        shape("wall", -0.2, -0.2, 7.2, 6.2),
        ell,
        shape("bedroom", 4.2, 3.2, 7, 6),
        shape("door", 5, 3, 5.9, 3.2),
    ]
    for seed in range(5):
        rooms, borders = redraw(plan, Random(seed))
        assert sorted(room.use for room in rooms) == ["bedroom", "living room", "living room"]
        assert sum(room.bounds.area for room in rooms) == pytest.approx(45, rel=0.3)
        links = {border.link: border for border in borders if len(border.rooms) == 2}
        assert set(links) == {"door", "open", "wall"} and links["door"].axis == 1
        house = generate_house(seed, plan=(rooms, borders))
        (xy,) = house.standing_places(np.random.default_rng(0), 1)
        assert render_panorama(house.scene, np.array([*xy, 1.2]), 32).observed.all()
