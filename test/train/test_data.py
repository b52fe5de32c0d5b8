import numpy as np
import pytest
from canvases import box_canvas, box_scene

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.dataset import Stretch
from im2pano3d_train.data.examples import Examples, mirrored
from im2pano3d_train.data.observing import observe
from im2pano3d_train.data.readers.recorded import recorded_examples
from im2pano3d_train.data.room import Room
from im2pano3d_train.data.views import VIEWS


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
    room, rng = Room(box_canvas()), np.random.default_rng(0)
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
    room = Room(box_canvas())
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


def test_hindsight_from_frames_is_the_true_room():
    scene, camera = box_scene(), DepthCamera(160, 120)
    frames = [camera.capture(scene, optical_pose((0.02 * i, 0, 1.2), 0.15 * i), 0.1 * i) for i in range(45)]
    examples = list(recorded_examples(frames, MappingSettings()))
    assert len(examples) >= 6
    for example in examples:
        new = example.truth.observed & ~example.observed.observed
        exact = render_panorama(scene, example.observed.center)
        assert np.median(abs(example.truth.range_m - exact.range_m)[new]) < 0.03
