"""Whether a camera's TF frame is optical (z forward, y down) or a body frame (x forward, z up): REP 103."""

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.geometry.poses import BODY_FROM_OPTICAL
from im2pano3d_ros.sensing.images.camera_model import CameraModel

_LOWEST_CEILING_M = 1.8


def has_z_up(world_from_frame: np.ndarray) -> bool:
    """True of a body frame, and of an optical one only if its camera looks at the ceiling."""
    return bool(world_from_frame[2, 2] > max(0.4, 2 * abs(world_from_frame[2, 1])))


def has_body_axes(
    frame: str, pose: np.ndarray, depth: np.ndarray, model: CameraModel, floor_z: float
) -> bool:
    """A frame that is named optical but has z up is judged by what its camera sees.

    Raises a FrameError if this image cannot tell.
    """
    if not has_z_up(pose) or "optical" not in frame:
        return has_z_up(pose)
    step = max(len(depth) // 48, 1)
    points = model.points(depth, step).reshape(-1, 3)
    points = points[points[:, 2] > 0]
    if len(points) > 50 and pose[2, 3] - floor_z > 0.1:
        heights = points @ (pose @ BODY_FROM_OPTICAL)[2, :3] + pose[2, 3] - floor_z
        on_floor = points[np.abs(heights) < 0.03 + 0.02 * points[:, 2], 2]
        below_floor = np.mean(heights < -0.1 - 0.05 * points[:, 2])
        # A wall that ends at the floor's height has one depth there, and a floor has many.
        if below_floor < 0.02 and len(on_floor) > 0.02 * len(points) and np.ptp(on_floor) > 0.2:
            return True
        heights = points @ pose[2, :3] + pose[2, 3] - floor_z
        top = np.percentile(heights, 90)
        if below_floor > 0.1 and top > _LOWEST_CEILING_M and np.mean(np.abs(heights - top) < 0.1) > 0.3:
            return False
    raise FrameError(
        "camera_axes",
        f"{frame} is named optical, but its z points up, as a body frame's does; correct its TF, or set "
        "camera_axes to body if the camera looks along that frame's x, or to optical if along its z",
    )
