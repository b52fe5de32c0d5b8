"""RVL, the lossless depth format of A. D. Wilson, "Fast Lossless Depth Image Compression" (2017).

The stream is numbers of three bits to a nibble, least significant first, with the fourth bit set
while more follow. Nibbles fill little-endian 32-bit words from the top. The numbers are a count of
empty pixels, a count of filled ones, a zigzag difference for each of those, and so on again.
"""

import struct

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.limits import check_image_size

_SIZE = struct.Struct("<II")


def decode_rvl(payload: bytes) -> np.ndarray:
    """(H, W) uint16 from a width, a height and a stream."""
    if len(payload) >= _SIZE.size:
        width, height = _SIZE.unpack_from(payload)
        check_image_size(width, height)
        words = np.frombuffer(payload, "<u4", (len(payload) - _SIZE.size) // 4, _SIZE.size)
        pixels = np.zeros(height * width, np.uint16)
        if _fill(pixels, words):
            return pixels.reshape(height, width)
    raise FrameError(
        "damaged_image", "the RVL stream is damaged or cut short; check the link or the recording"
    )


@jit(inline="always")
def _number(words: np.ndarray, cursor: int) -> tuple[int, int]:
    """The number at a nibble, and the next nibble. It is -1 if it runs off the end or past 30 bits."""
    value = shift = 0
    while cursor < 8 * len(words) and shift < 30:
        nibble = int(words[cursor >> 3]) >> (28 - 4 * (cursor & 7))
        value |= (nibble & 7) << shift
        cursor += 1
        shift += 3
        if not nibble & 8:
            return value, cursor
    return -1, cursor


@jit()
def _fill(pixels: np.ndarray, words: np.ndarray) -> bool:
    cursor = done = value = 0
    while done < len(pixels):
        empty, cursor = _number(words, cursor)
        filled, cursor = _number(words, cursor)
        if empty < 0 or filled < 0 or done + empty + filled > len(pixels):
            return False
        for index in range(done + empty, done + empty + filled):
            zigzag, cursor = _number(words, cursor)
            if zigzag < 0:
                return False
            value += (zigzag >> 1) ^ -(zigzag & 1)
            pixels[index] = value & 0xFFFF
        done += empty + filled
    return True
