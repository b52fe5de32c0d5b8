"""Loads the compiled code before real frames come. On a machine's first run, this compiles it."""

import logging

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose

_log = logging.getLogger(__name__)


def warm_up(config: Config) -> None:
    """Show a throwaway Extrapolator a floor and a wall, from two sides."""
    camera, height_m = DepthCamera(160, 120), 0.6
    intrinsics = camera.intrinsics
    down = (np.arange(camera.height) - intrinsics[1, 2]) / intrinsics[1, 1]
    depth = np.repeat(height_m / np.maximum(down, height_m / 3), camera.width).reshape(camera.height, -1)
    color = np.full((*depth.shape, 3), 128, np.uint8)
    try:
        extrapolator = Extrapolator(config)
        for step in range(2):
            pose = optical_pose(np.array([0.0, 0.0, height_m]), float(step), 0.0)
            extrapolator.add(Frame(depth.astype(np.float32), intrinsics, pose, float(step), color))
            extrapolator.predict()
    except Exception:
        # Whatever is wrong will recur with real frames, and is reported then.
        _log.debug("The warm-up failed.", exc_info=True)
