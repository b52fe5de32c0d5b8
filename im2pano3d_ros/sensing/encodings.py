"""What an Image's `encoding` says about its bytes."""

import re

import numpy as np

from im2pano3d_ros.errors import FrameError

_CHANNELS = {"mono": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
_OPENCV_TYPES = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}


def pixel_type(encoding: str) -> tuple[np.dtype, int]:
    """The type and number of channels of a plain encoding."""
    if named := re.fullmatch(r"(mono|rgba?|bgra?)(8|16)", encoding):
        return np.dtype(f"uint{named[2]}"), _CHANNELS[named[1]]
    if opencv := re.fullmatch(rf"({'|'.join(_OPENCV_TYPES)})C([1-4])", encoding):
        return np.dtype(_OPENCV_TYPES[opencv[1]]), int(opencv[2])
    raise FrameError("encoding", f"the encoding {encoding[:40]!r} is not one that sensor_msgs/Image defines")
