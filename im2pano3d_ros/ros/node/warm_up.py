"""Loads the compiled code before real frames come. On a machine's first run, this compiles it."""

import logging
from dataclasses import replace

import numpy as np

from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import optical_pose
from im2pano3d_ros.mapping.mapper import Mapper

_log = logging.getLogger(__name__)


def warm_up(extrapolator: Extrapolator) -> None:
    """Predict from a throwaway map of a floor and a wall, seen from two sides."""
    rows, columns, height_m = 120, 160, 0.6
    intrinsics = np.array([[84.0, 0, (columns - 1) / 2], [0, 84.0, (rows - 1) / 2], [0, 0, 1]])
    down = (np.arange(rows) - intrinsics[1, 2]) / intrinsics[1, 1]
    depth = np.repeat(height_m / np.maximum(down, height_m / 3), columns).reshape(rows, columns)
    color = np.full((*depth.shape, 3), 128, np.uint8)
    try:
        mapper = Mapper(extrapolator.config)
        for step in range(2):
            pose = optical_pose(np.array([0.0, 0.0, height_m]), float(step), 0.0)
            mapper.add(Frame(depth.astype(np.float32), intrinsics, pose, float(step), color))
            if snapshot := mapper.snapshot():
                # No real map has this epoch, so nothing of it is remembered.
                extrapolator.predict(replace(snapshot, epoch=-1))
    except Exception:
        # Whatever is wrong will recur with real frames, and is reported then.
        _log.debug("The warm-up failed.", exc_info=True)
