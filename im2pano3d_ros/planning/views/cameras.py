"""Which rays in the plan the robot's cameras see, at each heading of the base."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Mount

YAWS = wrap(np.arange(24) * math.tau / 24)
"""The headings that views may have."""
RAYS = 96
MAX_RANGE_M = 6.0


class FieldOfView(NamedTuple):
    """One camera's field of view, in the plan."""

    yaw: float
    fov: float
    near_m: float
    far_m: float
    """Between these, its rays are above the floor and below the robot's height."""

    def sees(self, bearings: np.ndarray, base_yaws: np.ndarray) -> np.ndarray:
        """(bearings, base_yaws) bool."""
        return np.abs(wrap(bearings[:, None] - base_yaws - self.yaw)) <= self.fov / 2


def fields_of_view(mounts: Sequence[Mount], robot_height: float) -> list[FieldOfView]:
    """Farthest-sighted first."""
    cameras = (
        FieldOfView(mount.yaw, mount.horizontal_fov, *_band_range(mount, robot_height)) for mount in mounts
    )
    return sorted(cameras, key=lambda camera: -camera.far_m)


def yaw_index(yaw: np.ndarray | float) -> np.ndarray:
    """Of the nearest of `YAWS`."""
    return np.round(yaw / YAWS[1]).astype(np.int64) % len(YAWS)


def _band_range(mount: Mount, robot_height: float) -> tuple[float, float]:
    height = float(mount.position[2])
    lower, upper = (
        math.tan(np.clip(mount.pitch + sign * mount.vertical_fov / 2, -1.5, 1.5)) for sign in (-1, 1)
    )
    near, far = 0.0, min(mount.max_range, MAX_RANGE_M)
    if height > robot_height:
        near = (robot_height - height) / lower if lower < 0 else MAX_RANGE_M
    elif lower > 0:
        far = min(far, (robot_height - height) / lower)
    if upper < 0:
        far = min(far, -height / upper)
    return near, max(far, 0.0)
