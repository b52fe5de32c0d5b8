"""CompressedImage payloads, as image_transport's `compressed` and `compressedDepth` plugins write them."""

import io
import re
import struct
from collections.abc import Callable

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, TiffImagePlugin

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.backend import Message
from im2pano3d_ros.sensing.images.rvl import decode_rvl
from im2pano3d_ros.sensing.limits import check_image_size

_QUANTISATION = struct.Struct("<iff")
_PGM_16_BIT = re.compile(rb"P5" + rb"(?:\s|#[^\n]*\n)+(\d{1,9})" * 3 + rb"\s")
_READERS: dict[bytes, Callable[[io.BytesIO], Image.Image]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"P5": PpmImagePlugin.PpmImageFile,
    b"P6": PpmImagePlugin.PpmImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
}
_ENCODINGS = {"L": "mono8", "P": "mono8", "RGB": "rgb8", "RGBA": "rgba8", "F": "32FC1"}
_ENCODINGS |= dict.fromkeys(("I", "I;16", "I;16B"), "16UC1")


def decompress(message: Message, color_width: int | None = None) -> tuple[np.ndarray, str]:
    """A CompressedImage's pixels, and the Image encoding that they are in. See `read_picture` for `color_width`."""
    source, _, transport = (part.strip() for part in message.format.partition(";"))
    payload = bytes(message.data)
    if "compressedDepth" in message.format:
        return _decompress_depth(payload, source, transport)
    pixels, encoding = read_picture(payload, color_width)
    if source.startswith("bayer_") and pixels.ndim == 2 and not (len(pixels) | pixels.shape[1]) % 2:
        return pixels, source
    # OpenCV wrote these, and takes any three channels for BGR: those that were RGB come out swapped.
    given_to_opencv = source if transport.startswith("tiff") else transport.rpartition(" ")[2]
    return pixels, encoding.replace("rgb", "bgr") if given_to_opencv.startswith("rgb") else encoding


def read_picture(payload: bytes, color_width: int | None = None) -> tuple[np.ndarray, str]:
    """A JPEG, PNG, PGM, PPM or TIFF file's pixels and their Image encoding.

    `color_width` says that the picture is one of colours, of which that many columns are enough. A palette is then
    applied, and a much wider JPEG is decoded at a half, a quarter or an eighth of its size, which is quicker.
    """
    if (header := _PGM_16_BIT.match(payload)) and int(header[3]) > 255:
        # Pillow would stretch the values from the header's maximum to 65535, which ruins depth.
        width, height = int(header[1]), int(header[2])
        check_image_size(width, height)
        if len(payload) >= header.end() + 2 * width * height:
            return np.ndarray((height, width), ">u2", payload, header.end()).astype(np.uint16), "16UC1"
    if payload[:2] not in _READERS:
        found = "not JPEG, PNG or TIFF" if payload else "empty, as the transport leaves what it cannot encode"
        raise FrameError(
            "damaged_image", f"the payload is {found}; use raw images, or compressedDepth for depth"
        )
    try:
        # The reader is chosen here, since Image.open would apply its own size limit and warn.
        picture = _READERS[payload[:2]](io.BytesIO(payload))
        check_image_size(*picture.size)
        if color_width and picture.mode == "RGB":
            picture.draft(None, (color_width, 1))
        convert = picture.mode not in _ENCODINGS or (picture.mode == "P" and color_width)
        image = picture.convert("RGB") if convert else picture
        pixels, encoding = np.asarray(image), _ENCODINGS[image.mode]
    except FrameError:
        raise
    except Exception as error:  # Pillow has no one type for a damaged file.
        raise FrameError(
            "damaged_image", f"the picture is damaged or cut short ({error}); check the link or the recording"
        ) from error
    return pixels.astype(np.uint16, copy=False) if encoding == "16UC1" else pixels, encoding


def _decompress_depth(payload: bytes, source: str, transport: str) -> tuple[np.ndarray, str]:
    body = payload[_QUANTISATION.size :]
    pixels = decode_rvl(body) if transport.endswith("rvl") else read_picture(body)[0]
    if pixels.dtype != np.uint16 or not source.startswith("32F"):
        return pixels, "16UC1" if pixels.dtype == np.uint16 else "an 8-bit picture"
    _, a, b = _QUANTISATION.unpack_from(payload)
    if not (0 < a < np.inf and abs(b) < np.inf):
        raise FrameError(
            "damaged_image", "the compressedDepth header is damaged; check the link or the recording"
        )
    with np.errstate(all="ignore"):
        metres = np.float32(a) / (pixels.astype(np.float32) - np.float32(b))
    return np.where((pixels > 0) & np.isfinite(metres), metres, np.float32(0)), "32FC1"
