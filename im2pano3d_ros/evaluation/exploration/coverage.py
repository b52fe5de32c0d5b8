"""When each piece of floor first came into the camera's line of sight."""

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.sim.world import CONFIG


class Coverage:
    """Floor below the image's edge, at the robot's feet, counts when the lowest ray passes over it."""

    def __init__(self, floor: np.ndarray) -> None:
        self.floor = floor
        self.seen_s = np.full(len(floor), np.inf)

    def add(self, frame: Frame, true_pose: np.ndarray) -> None:
        image_from_world = frame.intrinsics @ np.linalg.inv(true_pose)[:3]
        _mark(self.floor, image_from_world, frame.depth, CONFIG.max_range, frame.stamp, self.seen_s)


@jit()
def _mark(
    floor: np.ndarray, m: np.ndarray, depth: np.ndarray, max_range: float, stamp: float, seen_s: np.ndarray
) -> None:
    for i in range(len(floor)):
        x, y = floor[i]
        z = m[2, 0] * x + m[2, 1] * y + m[2, 3]
        if seen_s[i] <= stamp or not 0 < z <= max_range:
            continue
        column = round((m[0, 0] * x + m[0, 1] * y + m[0, 3]) / z)
        row = min(int((m[1, 0] * x + m[1, 1] * y + m[1, 3]) / z), len(depth) - 1)
        if 0 <= column < depth.shape[1] and depth[row, column] >= z - 0.02:
            seen_s[i] = stamp
