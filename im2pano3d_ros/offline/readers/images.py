"""Reading image files."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from im2pano3d_ros.errors import InputError


def read_image(path: Path, mode: str | None = None) -> np.ndarray:
    """The pixels as stored (a palette's indices, 16-bit values), or converted to a Pillow `mode`. Upright."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file) or file
            return np.asarray(image.convert(mode) if mode else image)
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def read_channel(path: Path) -> np.ndarray:
    if (image := read_image(path)).ndim != 2:
        raise InputError(f"{path} must have one channel, and has {image.shape[2]}")
    return image


def read_depth(path: Path) -> np.ndarray:
    if (image := read_channel(path)).itemsize == 1:
        raise InputError(f"{path} must be a 16-bit image, and is 8-bit")
    return image
