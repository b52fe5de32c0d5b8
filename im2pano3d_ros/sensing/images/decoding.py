"""Image and CompressedImage messages to depth, colour and labels."""

from types import SimpleNamespace

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import MAX_IMAGE_SIDE
from im2pano3d_ros.sensing.backend import Backend, Message
from im2pano3d_ros.sensing.images.compressed import decompress
from im2pano3d_ros.sensing.images.encodings import pixel_type, plain_layout, to_rgb
from im2pano3d_ros.sensing.limits import check_image_size


def decode_depth(message: Message, backend: Backend, scale: float = 0.0) -> np.ndarray:
    """(H, W) float32 metres: 0 is no reading, +Inf nothing in range. A scale of 0 means REP 118's."""
    pixels, encoding = _pixels(message, backend)
    if pixels.ndim != 2 or pixels.itemsize == 1:
        cure = "compressedDepth or raw images" if _is_compressed(message) else "the 16UC1 or 32FC1 topic"
        raise FrameError("ruined_depth", f"depth arrived as {encoding}, which holds no distances; use {cure}")
    return depth_in_metres(pixels, scale)


def depth_in_metres(pixels: np.ndarray, scale: float) -> np.ndarray:
    is_float = pixels.dtype.kind == "f"
    with np.errstate(all="ignore"):
        metres = np.multiply(pixels, scale or (1.0 if is_float else 0.001), dtype=np.float32, order="C")
    # A mask is slow where holes are scattered, and holds the GIL, so it is kept for what is rare.
    if not is_float and pixels.max() == np.iinfo(pixels.dtype).max:
        metres[pixels == pixels.max()] = 0
    return metres if pixels.dtype.kind == "u" else np.fmax(metres, 0, out=metres)


def decode_color(message: Message, backend: Backend, width: int = MAX_IMAGE_SIDE) -> np.ndarray:
    """(H, W, 3) uint8 RGB. A JPEG may come out smaller than it is, but no narrower than `width`."""
    return to_rgb(*_pixels(message, backend, width))


def decode_labels(message: Message, backend: Backend) -> np.ndarray:
    """(H, W) uint8; a number outside 0 to 255 becomes unknown. Class maps are applied later."""
    pixels, encoding = _pixels(message, backend)
    lossy = _is_compressed(message) and bytes(message.data[:2]) == b"\xff\xd8"
    if pixels.ndim != 2 or pixels.dtype.kind == "f" or lossy:
        raise FrameError(
            "encoding", f"labels must be one channel of class numbers, not {'JPEG' if lossy else encoding}"
        )
    return np.where((pixels >= 0) & (pixels < UNLABELLED), pixels.astype(np.uint8), np.uint8(UNLABELLED))


def _is_compressed(message: Message) -> bool:
    return hasattr(message, "format")


def _pixels(message: Message, backend: Backend, color_width: int | None = None) -> tuple[np.ndarray, str]:
    if _is_compressed(message):
        return decompress(message, color_width)
    encoding = message.encoding.strip()
    encoding = encoding.upper() if encoding[:1].isdigit() else encoding.lower()
    return backend.image_to_array(_plain_image(message, encoding)), encoding


def _plain_image(image: Message, encoding: str) -> Message:
    """The same bytes under a header that is known to describe them."""
    height, width, size = int(image.height), int(image.width), len(image.data)
    check_image_size(width, height)
    plain, rows = plain_layout(encoding, height, width)
    kind, channels = pixel_type(plain)
    row_bytes, step = width * channels * kind.itemsize, int(image.step)
    # Some publishers leave the step at 0 or count it in pixels, and some spread planes over `height` rows.
    if size == rows * row_bytes and (step < row_bytes or rows != height):
        step = row_bytes
    if step < row_bytes or size < rows * step:
        raise FrameError(
            "damaged_image",
            f"{size} bytes with a step of {step} are too few for {width} x {height} {encoding}; "
            "fix the publisher's header, or the link that cuts the payload short",
        )
    data = np.frombuffer(image.data, np.uint8, rows * step)
    if step % (channels * kind.itemsize):
        # cv_bridge can only skip padding that is a whole number of pixels.
        data, step = data.reshape(rows, step)[:, :row_bytes].flatten(), row_bytes
    return SimpleNamespace(
        height=rows, width=width, encoding=plain, is_bigendian=image.is_bigendian, step=step, data=data
    )
