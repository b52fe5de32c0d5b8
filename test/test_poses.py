"""The shared pose helpers."""

import numpy as np
from scipy.spatial.transform import Rotation

from im2pano3d_ros.geometry.poses import levelling


def test_levelling_takes_up_to_z_by_the_smallest_turn():
    for up in *np.random.default_rng(0).normal(size=(20, 3)), np.array([0, 0, 2.0]), np.array([0, 0, -1.0]):
        turn, unit = levelling(up)[:3, :3], up / np.linalg.norm(up)
        assert np.allclose(turn @ unit, [0, 0, 1])
        assert np.isclose(Rotation.from_matrix(turn).magnitude(), np.arccos(unit[2]))
