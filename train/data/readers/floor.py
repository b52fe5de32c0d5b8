"""Finding the floor in a panorama that was read from files."""

from dataclasses import replace

import numpy as np

from im2pano3d_ros.mapping.local.canvas import Canvas

_USUAL_CAMERA_M = 1.5


def with_floor(canvas: Canvas) -> Canvas:
    """Put the floor at the lowest level that a good part of the upward surface lies at."""
    z = (canvas.range_m * canvas.rays[..., 2])[(canvas.normals[..., 2] > 0.9) & (canvas.range_m > 0)]
    if len(z) < 0.005 * canvas.range_m.size:
        return replace(canvas, floor_z=canvas.center[2] - _USUAL_CAMERA_M)
    return replace(canvas, floor_z=canvas.center[2] + float(np.median(z[z < np.quantile(z, 0.1) + 0.08])))
