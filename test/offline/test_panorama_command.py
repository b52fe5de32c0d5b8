"""Levelling a 360-degree photograph, and refusing one that would not be used."""

import sys

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from im2pano3d_ros.classes import Label
from im2pano3d_ros.cli import main
from im2pano3d_ros.geometry import equirectangular
from im2pano3d_ros.offline.readers.alignment.photograph import find_up_in_photograph

LOW, HIGH = np.array([-2.0, -1.5, -1.4]), np.array([2.6, 2.2, 1.2])


def photograph(rotation):
    """A room with striped walls, and its labels, from a camera 1.4 m up."""
    rays = equirectangular.rays_of(512) @ rotation.as_matrix().T
    ranges = np.where(rays > 0, HIGH, LOW) / rays
    points, face = rays * ranges.min(axis=2, keepdims=True), ranges.argmin(axis=2)
    stripes = np.floor(points[..., 0] + points[..., 1]) % 2 * (face < 2)
    labels = np.where(face < 2, Label.WALL, np.where(rays[..., 2] < 0, Label.FLOOR, Label.CEILING))
    return np.dstack([60 + 50 * face + 40 * stripes] * 3).astype(np.uint8), labels.astype(np.uint8)


def tilt(degrees):
    return Rotation.from_rotvec(np.radians(degrees) * np.array([0.6, 0.8, 0]))


@pytest.mark.parametrize("degrees", [0, 4, 25])
def test_the_vertical_is_found_from_upright_edges(degrees):
    up = find_up_in_photograph(photograph(tilt(degrees))[0])
    assert np.degrees(np.arccos(min(tilt(degrees).apply(up)[2], 1))) < 0.5
    assert (up[2] == 1) == (degrees == 0)


def test_noise_shows_no_vertical():
    assert find_up_in_photograph(np.random.default_rng(0).integers(0, 255, (256, 512, 3), np.uint8)) is None


def run(folder, *options):
    return main(
        list(map(str, ["panorama", folder / "room.png", "--height", 1.4, "--out", folder / "out", *options]))
    )


@pytest.mark.slow
def test_a_tilted_photograph_gives_a_level_room(tmp_path):
    for name, image in zip(("room", "labels"), photograph(tilt(15)), strict=True):
        Image.fromarray(image).save(tmp_path / f"{name}.png", compress_level=1)
    assert run(tmp_path, "--labels", tmp_path / "labels.png") == 0
    with np.load(tmp_path / "out/prediction.npz") as room:
        labels = room["probabilities"].argmax(axis=2)
    assert np.mean(labels == equirectangular.along(photograph(tilt(0))[1])) > 0.97


@pytest.mark.slow
def test_a_photograph_that_nothing_labels_is_refused(tmp_path, capsys, monkeypatch):
    Image.new("RGB", (64, 32), "grey").save(tmp_path / "room.png")
    Image.new("L", (64, 32), 200).save(tmp_path / "labels.png")
    monkeypatch.setitem(sys.modules, "transformers", None)
    for options, cure in (
        (["--labeller", "geometry"], "--labels"),
        ([], "pip install transformers"),
        (["--labels", tmp_path / "labels.png"], "--class-map"),
    ):
        assert run(tmp_path, *options) == 1
        assert cure in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
