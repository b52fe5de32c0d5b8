"""Every numeric setting works at both of its declared limits."""

import numpy as np
import pytest
import torch
from mapping_rooms import PERSON, room

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose

LIMITS = {name: each.limits for name, each in Config.declared().items() if each.limits}
LIMITS = {name: limits for name, limits in LIMITS.items() if not isinstance(getattr(Config, name), tuple)}


@pytest.fixture(autouse=True)
def _restore_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.mark.slow
@pytest.mark.parametrize("turn", range(3))
def test_settings_at_their_limits_give_finite_results(turn):
    """Over the three turns, each setting is at its low limit, its high one and its default."""
    values = {name: (*LIMITS[name], getattr(Config, name))[(n + turn) % 3] for n, name in enumerate(LIMITS)}
    check(Config(**values))


@pytest.mark.slow
@pytest.mark.parametrize("robot_height", [0.1, 2.2, 3.0])
def test_any_robot_height_gives_a_prediction_beyond_what_was_measured(robot_height):
    extrapolator = check(Config(robot_height=robot_height))
    predicted = extrapolator.predict().occupancy.probability
    assert np.count_nonzero((predicted > 0) & (predicted < 1)) > 1000


def check(config):
    extrapolator, scene = Extrapolator(config), room(PERSON)
    for step in range(3):
        pose = optical_pose((0.1 * step, 0, 0.6), 0.5 * step)
        extrapolator.add(DepthCamera(64, 48).capture(scene, pose, 0.1 * step))
    volume, prediction = extrapolator.complete(), extrapolator.predict()
    assert np.isfinite(prediction.points).all() and np.isfinite(volume.occupied).all()

    measured, predicted = extrapolator.snapshot().grid.cells, prediction.occupancy.probability
    known = predicted[np.isfinite(predicted)]
    assert len(known) >= np.count_nonzero((measured == FREE) | (measured == OCCUPIED)) > 0
    assert ((known >= 0) & (known <= 1)).all() and prediction.costmap_mask.cells.max() <= 100
    assert prediction.next_view is None or np.isfinite(prediction.next_view.position).all()
    return extrapolator
