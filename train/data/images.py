"""What the readers of panorama files share."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.canvas import Canvas

_USUAL_CAMERA_M = 1.5


def read_image(path: Path, mode: str | None = None) -> np.ndarray:
    """The pixels as stored (a palette's indices, 16-bit values), or converted to a Pillow `mode`."""
    try:
        with Image.open(path) as image:
            return np.asarray(image.convert(mode) if mode else image)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


def read_channel(path: Path) -> np.ndarray:
    if (image := read_image(path)).ndim != 2:
        raise InputError(f"{path} must have one channel, and has {image.shape[2]}")
    return image


def read_depth(path: Path) -> np.ndarray:
    if (image := read_channel(path)).itemsize == 1:
        raise InputError(f"{path} must be a 16-bit image, and is 8-bit")
    return image


def with_floor(canvas: Canvas) -> Canvas:
    """Put the floor at the lowest level that a good part of the upward surface lies at."""
    z = (canvas.range_m * canvas.rays[..., 2])[(canvas.normals[..., 2] > 0.9) & (canvas.range_m > 0)]
    if len(z) < 0.005 * canvas.range_m.size:
        return replace(canvas, floor_z=canvas.center[2] - _USUAL_CAMERA_M)
    return replace(canvas, floor_z=canvas.center[2] + float(np.median(z[z < np.quantile(z, 0.1) + 0.08])))
