import numpy as np
import pytest
from canvases import box_scene

from im2pano3d_ros import Config
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.offline.hindsight import (
    Hindsight,
    Score,
    distance_from_seen,
    glimpses_of,
    unseen_and_holes,
)
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_train.evaluation.metrics import Guess, Tally


@pytest.mark.slow
def test_the_reports_figure_is_the_one_that_evaluate_gives():
    scene, config = box_scene(), Config()
    frames = [
        DepthCamera(160, 120).capture(scene, optical_pose((0, 0, 1.2), step / 2), step / 2)
        for step in range(9)
    ]
    hindsight, tally, predict = Hindsight(config, picture_spacing_s=1.5), Tally(), PanoramaPredictor(config)
    for frame in frames:
        hindsight.add(frame, frame.stamp)
    hindsight.finish()
    for observed, truth, _ in glimpses_of(frames, config):
        tally.add(Guess.of(predict(observed), True), truth, unseen_and_holes(observed)[0])
    whole, evaluated = Score.pooled(score for _, score in hindsight.scores), tally.summary()
    assert len(hindsight.errors_m) < len(hindsight.scores) == tally.rooms
    assert whole.mean_m == pytest.approx(evaluated["surface mean"], abs=0.002)
    assert whole.close_share == pytest.approx(evaluated["within 0.2 m"], abs=0.002)


def test_distance_goes_round_the_seam():
    unseen = np.ones((64, 160), bool)
    unseen[:, 0] = False
    assert distance_from_seen(unseen)[10, [0, 2, 158, 80]].tolist() == [0, 8, 8, 320]
