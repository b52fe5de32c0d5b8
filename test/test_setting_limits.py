"""Every numeric setting works at both of its declared limits."""

import numpy as np
import pytest
from mapping_rooms import PERSON, room

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose

LIMITS = {name: each.limits for name, each in Config.declared().items() if each.limits}
LIMITS = {name: limits for name, limits in LIMITS.items() if not isinstance(getattr(Config, name), tuple)}


@pytest.mark.slow
@pytest.mark.parametrize("end", [0, 1], ids=["low", "high"])
@pytest.mark.parametrize("name", LIMITS)
def test_a_setting_at_its_limit_gives_finite_results(name, end):
    extrapolator, scene = Extrapolator(Config(**{name: LIMITS[name][end]})), room(PERSON)
    for step in range(3):
        pose = optical_pose((0.1 * step, 0, 0.6), 0.5 * step)
        extrapolator.add(DepthCamera(64, 48).capture(scene, pose, 0.1 * step))
    volume, prediction = extrapolator.complete(), extrapolator.predict()
    assert np.isfinite(prediction.range_m).all() and np.isfinite(volume.occupancy).all()

    measured, predicted = extrapolator.snapshot().grid.cells, prediction.occupancy.cells
    known = predicted[np.isfinite(predicted)]
    assert len(known) > np.count_nonzero((measured == FREE) | (measured == OCCUPIED)) > 0
    assert ((known >= 0) & (known <= 1)).all() and prediction.costmap_mask.cells.max() <= 100
    assert prediction.next_view is None or np.isfinite(prediction.next_view.position).all()
