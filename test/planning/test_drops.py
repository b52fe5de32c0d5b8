import numpy as np
from mapping_rooms import boxes

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import UNKNOWN, cell_centers
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose


def test_a_drop_too_deep_to_measure_gets_no_goal_and_no_cheap_cell():
    mezzanine, camera = (
        boxes(((-9, -9, -0.2), (1.5, 9, 0)), label=Label.FLOOR),
        DepthCamera(128, 96, max_range=4),
    )
    extrapolator = Extrapolator(Config(mask_inflation_radius=0.3))
    for step, x in enumerate(np.arange(-4, 0.3, 0.2)):
        extrapolator.add(camera.capture(mezzanine, optical_pose((x, 0, 0.6), 0), 0.5 * step))
    prediction = extrapolator.predict()
    mask = prediction.costmap_mask
    x, y = np.moveaxis(cell_centers(mask), 2, 0)
    assert (mask.cells[(x > 1.6) & (x < 3) & (abs(y) < 0.8)] == UNKNOWN).all()
    assert (mask.cells != UNKNOWN).any()
    assert prediction.next_view.position[0] < 1.3
