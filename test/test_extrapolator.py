import math
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from mapping_rooms import PERSON, TURN, Robot, room

from im2pano3d_ros import Config, Extrapolator, InputError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, values_at
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.warm_up import warm_up


@pytest.fixture
def robot():
    robot = Robot(room(PERSON))
    robot.mapper = Extrapolator()
    return robot


def test_a_prediction_keeps_what_was_measured_and_fills_in_the_rest(robot):
    prediction = robot.look().look(yaw=1.2).mapper.predict()
    truth = render_panorama(robot.scene, prediction.center)
    error = np.abs(np.linalg.norm(prediction.points - prediction.center, axis=2) - truth.range_m)
    assert prediction.points.shape == (256, 640, 3) and np.isfinite(prediction.points).all()
    assert 0.1 < prediction.observed.mean() < 0.3 and np.median(error[prediction.observed]) < 0.01
    assert prediction.stamp == robot.stamp
    assert values_at(robot.grid, prediction.next_view.position[None]) == FREE


@pytest.mark.parametrize("after_reset", [False, True])
def test_there_is_nothing_to_predict_without_a_frame(robot, after_reset):
    if after_reset:
        robot.look().mapper.reset()
    assert robot.mapper.snapshot() is None
    with pytest.raises(InputError, match="add a frame first"):
        robot.mapper.predict()


def test_after_a_reset_the_same_frames_give_the_same_answer(robot):
    first = robot.look().mapper.predict()
    robot.turn(-1, 1).mapper.predict()
    robot.mapper.reset()
    robot.stamp = 0.0
    again = robot.look().mapper.predict()
    assert np.array_equal(first.points, again.points)
    assert np.array_equal(first.next_view.position, again.next_view.position)


def test_nothing_is_predicted_again_until_something_changes(robot):
    extrapolator = robot.look().mapper
    changes = [
        robot.look,
        lambda: extrapolator.reject_view((0, 0)),
        lambda: extrapolator.configure(max_range=5),
    ]
    for change in changes:
        before = extrapolator.predict()
        assert extrapolator.predict() is before
        change()
        assert extrapolator.predict() is not before


def test_only_live_settings_change_while_running(robot):
    robot.mapper.configure(max_range=2)
    assert robot.look().cell(2.5, 1.5) == UNKNOWN
    for wrong in {"grid_resolution": 0.1}, {"max_rang": 3}, {"max_range": -1}:
        with pytest.raises(InputError, match=next(iter(wrong))):
            robot.mapper.configure(**wrong)
    assert robot.mapper.config == Config(max_range=2)


def test_fusion_goes_on_while_another_thread_predicts(robot, monkeypatch):
    started, release, predict = Event(), Event(), PanoramaPredictor.__call__

    def held_up(predictor, canvas):
        started.set()
        assert release.wait(120)
        return predict(predictor, canvas)

    monkeypatch.setattr(PanoramaPredictor, "__call__", held_up)
    snapshot = robot.look().mapper.snapshot()
    with ThreadPoolExecutor(1) as worker:
        future = worker.submit(robot.mapper.predict, snapshot)
        assert started.wait(120)
        for yaw in TURN:
            robot.look(yaw=yaw).mapper.snapshot()
        release.set()
    assert future.result().stamp == snapshot.stamp and future.result().observed.mean() < 0.2


def test_observed_outputs_outlast_a_network_that_fails(robot, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(PanoramaPredictor, "__call__", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            robot.look().mapper.predict()
        assert robot.look(yaw=math.pi).cell(-2.52, 0) == OCCUPIED and robot.canvas.observed.any()
    assert robot.mapper.predict().stamp == robot.stamp


def test_a_saved_map_comes_back(robot, tmp_path):
    robot.map_from_world = np.eye(4)
    robot.turn().mapper.save(str(tmp_path / "home.map"))
    robot.mapper.reset()
    robot.mapper.load(str(tmp_path / "home.map"))
    assert robot.look().cell(-2, 0) == FREE


def test_results_cannot_be_written_to(robot):
    prediction, volume = robot.look().mapper.predict(), robot.mapper.complete()
    shown = (
        prediction.points,
        prediction.occupancy.probability,
        prediction.next_view.position,
        volume.occupied,
    )
    for array in *shown, robot.canvas.range_m:
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0


def test_a_snapshot_from_before_a_reset_leaves_the_new_map_alone(robot):
    old = robot.look().mapper.snapshot()
    robot.mapper.reset()
    new = robot.look(yaw=math.pi).mapper.predict()
    robot.mapper.complete(old)
    assert robot.mapper.predict(old).stamp == old.stamp
    assert robot.mapper.predict() is new


def test_a_view_that_is_rejected_before_the_first_frame_stays_rejected(robot):
    first = robot.turn().mapper.predict().next_view.position
    robot.mapper.reset()
    robot.mapper.reject_view(first)
    robot.stamp = 0.0
    assert math.dist(robot.turn().mapper.predict().next_view.position, first) > 0.3


@pytest.mark.parametrize("position", [(1, 2, 3), (math.nan, 0), "here", None])
def test_a_bad_rejection_is_refused_at_once(robot, position):
    with pytest.raises(InputError, match="finite"):
        robot.mapper.reject_view(position)


def test_a_warm_up_leaves_no_trace(robot):
    before = robot.look().mapper.predict()
    warm_up(robot.mapper)
    assert robot.mapper.predict() is before
