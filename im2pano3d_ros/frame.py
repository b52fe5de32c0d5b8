"""One depth image with all that is needed to place it in the world."""

from dataclasses import dataclass

import numpy as np

MAX_IMAGE_SIDE = 4096
MAX_CAMERAS = 16


@dataclass(frozen=True, eq=False)
class Frame:
    depth: np.ndarray
    """(H, W) metres along z. 0 or NaN is no reading, and +Inf is nothing in range."""
    intrinsics: np.ndarray
    """(3, 3) pinhole matrix. As in CameraInfo, pixel centres are at whole numbers."""
    pose: np.ndarray
    """(4, 4) world from optical frame. The world's z is up."""
    stamp: float = 0.0
    """Seconds."""
    color: np.ndarray | None = None
    """(H, W, 3) uint8 RGB, registered to `depth`. Pure black is no colour."""
    labels: np.ndarray | None = None
    """(H, W) uint8 classes, or the numbers of `class_map`, registered to `depth`. 254 is a person and 255 unknown."""
    base_pose: np.ndarray | None = None
    """(4, 4) world from base. By default the base is under the camera and faces its way."""
    map_from_world: np.ndarray | None = None
    """(4, 4) correction from a localiser. With it, results are in the map frame."""
    camera: str = "camera"
    """Tells several cameras apart."""
    restarts: int = 0
    """How often its recording had started afresh before it, as a bag that loops does. A rise resets the maps."""


@dataclass(frozen=True, eq=False)
class PanoramaFrame:
    """A 360-degree colour image with no depth."""

    color: np.ndarray
    """(H, 2 H, 3) uint8 RGB, equirectangular, with the zenith at the top. Pure black is no colour."""
    pose: np.ndarray
    """(4, 4) world from camera, whose x is the middle of the image and whose z is its top."""
    stamp: float = 0.0
    """Seconds."""
    labels: np.ndarray | None = None
    """(H, 2 H) uint8, as in a `Frame`."""
