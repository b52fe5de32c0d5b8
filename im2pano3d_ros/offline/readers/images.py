"""Reading image and video files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.sensing.images.compressed import read_picture
from im2pano3d_ros.sensing.limits import check_image_size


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
    """(H, W) in the file's own unit, from a 16-bit PNG, PGM or TIFF, a float TIFF, or a .npy file."""
    depth = _read_camera_image(path)
    if depth.ndim != 2 or depth.itemsize == 1:
        found = "8-bit" if depth.ndim == 2 else "in colour"
        raise InputError(f"{path} must be a 16-bit image with one channel, and is {found}")
    return depth


def read_mask(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """(H, W) bool, where an image of that shape is not 0."""
    if (mask := _read_camera_image(path)).shape != shape:
        raise InputError(f"{path} must have one channel and the depth's size")
    return mask > 0


def read_video(path: Path, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """Each picture, as (H, W, 3) uint8 RGB of that shape."""
    try:
        import av
    except ImportError:
        raise InputError(f"{path} needs `pip install av`") from None
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            for picture in container.decode(video=0):
                yield picture.to_ndarray(
                    height=shape[0], width=shape[1], format="rgb24", interpolation="AREA"
                )
    except (av.FFmpegError, OSError, IndexError) as error:
        raise InputError(f"cannot read all of {path}: {error}") from error


def _read_camera_image(path: Path) -> np.ndarray:
    """The pixels as stored, within the limits of a camera's messages."""
    try:
        if path.suffix.lower() != ".npy":
            return read_picture(path.read_bytes())[0]
        pixels = np.load(path, mmap_mode="r").squeeze()
        if pixels.ndim != 2 or pixels.dtype.kind not in "fiu":
            raise ValueError("it is not a two-dimensional array of numbers")
        check_image_size(*pixels.shape[::-1])
        return np.array(pixels)
    except (OSError, EOFError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
