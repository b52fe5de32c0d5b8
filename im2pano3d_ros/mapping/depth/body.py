"""The robot's own body in its images."""

import numpy as np

from im2pano3d_ros.compiled import f32, kernel, u8
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.settings.robot import RobotSettings

_MARGIN_M = 0.02


def remove_body(view: View, base_xy: np.ndarray, floor_z: float, robot: RobotSettings) -> None:
    """Ignore the samples inside the cylinder that the robot fills. An unknown floor (NaN) leaves it no top."""
    top_z = floor_z + robot.robot_height + _MARGIN_M
    _remove_body(view, *map(f32, (*base_xy.tolist(), robot.robot_radius + _MARGIN_M, top_z)))


@kernel
def _remove_body(view: View, x: float, y: float, radius: float, top_z: float) -> None:
    xs, ys, zs, kind = view.patches[v.POINT], view.patches[v.POINT + 1], view.patches[v.POINT + 2], view.kind
    for i in range(len(kind)):
        dx, dy = xs[i] - x, ys[i] - y
        inside = (kind[i] == v.SURFACE) & (dx * dx + dy * dy < radius * radius) & (not zs[i] > top_z)
        kind[i] = u8(v.IGNORED) if inside else kind[i]
