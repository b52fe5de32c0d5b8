"""What an Image's `encoding` says about its bytes, and how each becomes RGB."""

import re

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.errors import FrameError

_CHANNELS = {"mono": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
_OPENCV_TYPES = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}
_BAYER = re.compile(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)")
_PACKED_YUV = {"uyvy": "uyvy", "yuv422": "uyvy", "yuyv": "yuyv", "yuv422_yuy2": "yuyv"}
_PLANAR_YUV = {"nv12": 2, "nv21": 2, "nv24": 1}
"""How many pixels share a colour sample, along each axis."""


def pixel_type(encoding: str) -> tuple[np.dtype, int]:
    """The type and number of channels of a plain encoding."""
    if named := re.fullmatch(r"(mono|rgba?|bgra?)(8|16)", encoding):
        return np.dtype(f"uint{named[2]}"), _CHANNELS[named[1]]
    if opencv := re.fullmatch(rf"({'|'.join(_OPENCV_TYPES)})C([1-4])", encoding):
        return np.dtype(_OPENCV_TYPES[opencv[1]]), int(opencv[2])
    raise FrameError("encoding", f"the encoding {encoding[:40]!r} is not one that sensor_msgs/Image defines")


def plain_layout(encoding: str, height: int, width: int) -> tuple[str, int]:
    """The plain encoding and the number of rows under which an image's bytes can be read."""
    bayer = _BAYER.fullmatch(encoding)
    halves_rows = bayer or _PLANAR_YUV.get(encoding) == 2
    if (halves_rows and height % 2) or ((halves_rows or encoding in _PACKED_YUV) and width % 2):
        raise FrameError("image_size", f"a {encoding} image cannot be {width} x {height}")
    if bayer:
        return f"mono{bayer[2]}", height
    if encoding in _PACKED_YUV:
        return "8UC2", height
    if encoding in _PLANAR_YUV:
        return "mono8", height + 2 * height // _PLANAR_YUV[encoding] ** 2
    return f"{encoding}1" if encoding.endswith("C") else encoding, height


def to_rgb(pixels: np.ndarray, encoding: str) -> np.ndarray:
    """(H, W, 3) uint8. Channels with no stated order, as in 8UC3, are taken in OpenCV's."""
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    if encoding in _PACKED_YUV or encoding in _PLANAR_YUV:
        return _yuv_to_rgb(*(np.array(plane) for plane in _yuv_planes(pixels, encoding)))
    if pixels.dtype != np.uint8 or pixels.shape[2:] == (2,):
        raise FrameError("encoding", f"{encoding} is not a colour encoding")
    if bayer := _BAYER.fullmatch(encoding):
        cells = [pixels[row::2, column::2] for row in (0, 1) for column in (0, 1)]
        return np.dstack([cells[bayer[1].index(name)] for name in "rgb"]).repeat(2, axis=0).repeat(2, axis=1)
    if pixels.ndim == 2:
        return np.dstack([pixels] * 3)
    if encoding.startswith("rgb") and pixels.shape[2] == 3:
        return np.ascontiguousarray(pixels)
    return np.dstack(
        [pixels[..., channel] for channel in ((0, 1, 2) if encoding[:3] == "rgb" else (2, 1, 0))]
    )


def _yuv_planes(pixels: np.ndarray, encoding: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if encoding in _PACKED_YUV:
        luma = _PACKED_YUV[encoding].index("y")
        return pixels[..., luma], pixels[:, 0::2, 1 - luma], pixels[:, 1::2, 1 - luma]
    shared = _PLANAR_YUV[encoding]
    height = len(pixels) * shared**2 // (shared**2 + 2)
    chroma = pixels[height:].reshape(height // shared, -1, 2)
    u = int(encoding == "nv21")
    return pixels[:height], chroma[..., u], chroma[..., 1 - u]


@jit()
def _yuv_to_rgb(y: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """ITU-R BT.601 with limited range, as cv_bridge reads it."""
    height, width = y.shape
    row_shift, column_shift = height // u.shape[0] - 1, width // u.shape[1] - 1
    rgb = np.empty((height, width, 3), np.uint8)
    for row in range(height):
        for column in range(width):
            light = 1.164 * (y[row, column] - 16.0) + 0.5
            blue = u[row >> row_shift, column >> column_shift] - 128.0
            red = v[row >> row_shift, column >> column_shift] - 128.0
            rgb[row, column, 0] = min(max(light + 1.596 * red, 0), 255)
            rgb[row, column, 1] = min(max(light - 0.392 * blue - 0.813 * red, 0), 255)
            rgb[row, column, 2] = min(max(light + 2.017 * blue, 0), 255)
    return rgb
