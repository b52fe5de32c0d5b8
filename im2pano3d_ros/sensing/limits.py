"""The most that is accepted. Anything past a limit is refused before memory is set aside for it."""

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import MAX_IMAGE_SIDE

MAX_CLOUD_POINTS = 1 << 22
MAX_TF_FRAMES = 2048
MAX_FRAME_ID_LENGTH = 255
MAX_TRANSLATION_M = 2e7
"""Room for UTM and Earth-centred frames."""


def check_image_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE):
        raise FrameError(
            "image_size", f"the image is {width} x {height}, and each side must be from 1 to {MAX_IMAGE_SIDE}"
        )
