"""Scoring boxes, and calibrating their confidence."""

from dataclasses import replace

import numpy as np
import pytest
from mapping_rooms import Robot, boxes, room
from scipy.special import expit

from im2pano3d_ros import Config
from im2pano3d_ros.classes import Label
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.settings.network import NetworkSettings
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.scene import SceneBuilder
from im2pano3d_train.cli import main
from im2pano3d_train.evaluation import drives
from im2pano3d_train.evaluation.boxes import BoxTally
from im2pano3d_train.evaluation.objects import fit_calibration
from im2pano3d_train.labeller.points import Point


def test_a_box_is_there_only_with_the_right_class_place_and_size():
    builder = SceneBuilder()
    builder.box((-3, -3, 0), (3, 3, 2.5), Label.WALL)
    builder.box((1, -1, 0), (2, 1, 0.8), Label.SOFA)
    builder.box((-3, -0.3, 1), (-2.95, 0.3, 1.6), Label.WINDOW)
    truth, tally = render_panorama(builder.build(), np.array([0, 0, 1.4]), 64), BoxTally()
    sofa = RoomObject(1, Label.SOFA, np.array([1.5, 0, 0.4]), np.array([2, 1, 0.8]), np.pi / 2, 0.9, 1.0)
    too_wide = RoomObject(2, Label.WINDOW, np.array([-3, 0, 1.3]), np.array([3, 0.1, 2]), np.pi / 2, 0.6, 1.0)
    others = (
        replace(sofa, label=Label.BED),
        replace(sofa, center=np.array([0, 2, 0.4])),
        replace(sofa, observed_share=0),
    )
    tally.add([sofa, too_wide, *others], truth, truth.observed, instances=truth.labels)
    table = tally.table()
    expected = {"boxes": 4, "really there": 0.25, "mean confidence": 0.825, "things seen": 2, "found": 1}
    assert table["all"] == pytest.approx(expected)
    assert (table["sofa"]["really there"], table["window"]["found"]) == (0.5, 0)


def test_a_calibration_recovers_each_classs_true_odds():
    rng = np.random.default_rng(0)
    labels, terms = (
        rng.choice([Label.BED, Label.TV], 4000),
        np.column_stack([np.ones(4000), rng.normal(size=(4000, 4))]),
    )
    there = rng.random(4000) < expit(0.5 * terms[:, 1] + terms[:, 2] - 1.5 * (labels == Label.TV))
    weights = fit_calibration(labels, terms, there)
    assert weights[Label.BED] == pytest.approx([0, -0.5, 1, 0, 0], abs=0.17)
    assert weights[Label.TV] == pytest.approx([-1.5, -0.5, 1, 0, 0], abs=0.17)


@pytest.mark.slow
def test_a_calibration_is_written_into_new_weights_and_scored(tmp_path, capsys):
    calibrate = ["objects", "--rooms", "4", "--calibrate", str(path := tmp_path / "new.safetensors")]
    assert main(calibrate) == 0 and main(calibrate) == 1
    new, bundled = (
        PanoramaPredictor(NetworkSettings(weights=name)).box_calibration for name in (str(path), "")
    )
    assert new.any() and not np.array_equal(new, bundled)
    assert main(["objects", "--rooms", "2", "--weights", str(path), "--labels", "right"]) == 0
    assert "really there" in capsys.readouterr().out


@pytest.mark.slow
def test_a_drive_counts_changes_and_judges_boxes_by_labelled_points():
    robot = Robot(room() + boxes(((1.5, -1, 0), (2.3, 1, 0.8)), label=Label.SOFA), height=1.0)
    frames = [robot.frame(yaw=yaw) for yaw in np.linspace(np.pi, 0, 7)]
    right, wrong = (
        drives._score(frames, Config(), {"6": [Point(0.5, 0.75, label)]}) for label in (Label.SOFA, Label.BED)
    )
    assert (right["predictions"], right["changes of names"], right["still listed"]) == (3, 1, 1)
    assert (right["of the right class"], wrong["of the right class"], wrong["boxes that hold points"]) == (
        1,
        0,
        1,
    )
