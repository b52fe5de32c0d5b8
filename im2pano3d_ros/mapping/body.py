"""The robot's own body in its images."""

import numpy as np

from im2pano3d_ros.mapping import view as v
from im2pano3d_ros.mapping.compiled import kernel, u8
from im2pano3d_ros.mapping.ground import REACH_M
from im2pano3d_ros.mapping.view import View
from im2pano3d_ros.settings.robot import RobotSettings

_MARGIN_M = 0.02


def remove_body(view: View, base_xy: np.ndarray, floor_z: float, robot: RobotSettings) -> None:
    """Ignore the samples inside the cylinder that the robot fills. An unknown floor (NaN) leaves it no top."""
    top_z = floor_z + robot.robot_height + _MARGIN_M
    _remove_body(view, *np.array([*base_xy, robot.robot_radius + _MARGIN_M, top_z], np.float32))


def extent(view: View, camera_xy: np.ndarray, margin_m: float) -> tuple[np.ndarray, np.ndarray]:
    """The low and high corners (x, y) of all that the view's rays cross, within reach of the camera."""
    corners = np.array(_extent(view, *camera_xy.astype(np.float32)), np.float64).reshape(2, 2)
    low, high = camera_xy + np.minimum(np.maximum(corners - camera_xy, -REACH_M), REACH_M)
    return low - margin_m, high + margin_m


@kernel
def _remove_body(view: View, x: float, y: float, radius: float, top_z: float) -> None:
    xs, ys, zs, kind = view.patches[v.POINT], view.patches[v.POINT + 1], view.patches[v.POINT + 2], view.kind
    for i in range(len(kind)):
        dx, dy = xs[i] - x, ys[i] - y
        inside = (kind[i] == v.SURFACE) & (dx * dx + dy * dy < radius * radius) & (not zs[i] > top_z)
        kind[i] = u8(v.IGNORED) if inside else kind[i]


@kernel
def _extent(view: View, x: float, y: float) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = x, y, x, y
    for i in range(len(view.kind)):
        if view.kind[i] >= v.EMPTY:
            x, y = view.patches[v.POINT, i], view.patches[v.POINT + 1, i]
            x0, y0 = x if x < x0 else x0, y if y < y0 else y0
            x1, y1 = x if x > x1 else x1, y if y > y1 else y1
    return x0, y0, x1, y1
