"""The messages of a camera whose images and poses come from files."""

from typing import Any

import numpy as np

from im2pano3d_ros.geometry.poses import to_vector
from im2pano3d_ros.offline.readers.recorded import TYPES
from im2pano3d_ros.sensing.backend import Message
from im2pano3d_ros.sensing.images.camera_model import CameraModel
from im2pano3d_ros.sensing.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, TF_MESSAGE

_FRAME = "camera_optical_frame"


def image(stamp_ns: int, pixels: np.ndarray) -> Message:
    """Of (H, W) float32 metres, or (H, W, 3) uint8 RGB."""
    encoding, data = "32FC1" if pixels.ndim == 2 else "rgb8", pixels.ravel().view(np.uint8)
    return _make(IMAGE, _header(stamp_ns), *pixels.shape[:2], encoding, 0, len(data) // len(pixels), data)


def compressed_image(stamp_ns: int, file: bytes) -> Message:
    return _make(COMPRESSED_IMAGE, _header(stamp_ns), "", np.frombuffer(file, np.uint8))


def camera_info(stamp_ns: int, lens: CameraModel) -> Message:
    k, kind = lens.intrinsics, "equidistant" if lens.fisheye else "plumb_bob"
    matrices = np.array(lens.distortion), k.ravel(), np.eye(3).ravel(), np.pad(k, ((0, 0), (0, 1))).ravel()
    whole = _make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    return _make(CAMERA_INFO, _header(stamp_ns), lens.height, lens.width, kind, *matrices, 0, 0, whole)


def transforms(stamp_ns: int, world_from_optical: np.ndarray) -> Message:
    pose = to_vector(world_from_optical)
    parts = _make("geometry_msgs/msg/Vector3", *pose[:3]), _make("geometry_msgs/msg/Quaternion", *pose[3:])
    transform = _make("geometry_msgs/msg/Transform", *parts)
    stamped = _make("geometry_msgs/msg/TransformStamped", _header(stamp_ns, "odom"), _FRAME, transform)
    return _make(TF_MESSAGE, [stamped])


def _make(kind: str, *fields: Any) -> Message:
    return TYPES.types[kind](*fields)


def _header(stamp_ns: int, frame: str = _FRAME) -> Message:
    return _make("std_msgs/msg/Header", _make("builtin_interfaces/msg/Time", *divmod(stamp_ns, 10**9)), frame)
