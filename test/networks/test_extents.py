import numpy as np
import pytest

from im2pano3d_ros.classes import Label
from im2pano3d_ros.networks.panorama.extents import EXTENT_CHANNELS
from im2pano3d_ros.networks.panorama.planes import PlanesNetwork, PlanesSettings
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.scene import SceneBuilder


@pytest.mark.parametrize("viewpoint", [(0, 0, 1.4), (-0.5, 0.3, 1.8), (0.2, -0.4, 1.1)])
def test_a_things_height_and_length_are_the_same_from_anywhere(viewpoint):
    builder = SceneBuilder()
    builder.box((-3, -3, 0), (3, 3, 2.5), Label.WALL)
    builder.box((1, -0.2, 0), (1.8, 1.8, 0.5), Label.BED)  # Across the panorama's seam.
    canvas = render_panorama(builder.build(), np.array(viewpoint), 64)
    extents = PlanesNetwork(PlanesSettings(channels=8)).encode(canvas)["features"][..., -EXTENT_CHANNELS:]
    share = (canvas.labels == Label.BED).reshape(32, 2, 80, 2).mean(axis=(1, 3))
    is_thing, top, _, length = np.median(extents[share == 1], axis=0)[13:17]
    assert is_thing == pytest.approx(1.6) and np.mean(extents[share == 0, 13] > 0) < 0.05
    assert top / 1.6 + 1.2 == pytest.approx(0.5, abs=0.02)
    assert np.exp(length / 1.2) - 0.1 == pytest.approx(2.0, abs=0.3)
