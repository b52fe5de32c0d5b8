"""The seam between the two backends: four small jobs for which ROS has standard packages.

A backend only does the job. Validation, compressed transports, the camera model, waiting and
resetting all sit above it. Messages are duck-typed, so rclpy's and rosbags' classes both work.
Caches and buffers are called under the assembler's lock, and need none of their own.
"""

from typing import Any, Protocol

import numpy as np

from im2pano3d_ros.geometry.poses import PoseVector

Message = Any


class ImageCache(Protocol):
    """The latest messages of one topic."""

    def add(self, message: Message) -> None:
        """Keep a message with a header. Its stamp is no earlier than any added before."""

    def around(self, stamp_ns: int) -> list[Message]:
        """The last message at or before a stamp and the first at or after it, where they exist."""


class TransformBuffer(Protocol):
    """The recent history of a TF tree."""

    def add(self, transform: Message, static: bool) -> None:
        """Keep a TransformStamped. It is finite, has no leading slashes and closes no loop."""

    def lookup(self, target: str, source: str, stamp_ns: int | None) -> np.ndarray | None:
        """(4, 4) target from source, interpolated; None if it is not known. Never waits or extrapolates.

        A stamp of None means the latest time that every link on the way has reached.
        """


class Backend(Protocol):
    def image_to_array(self, image: Message) -> np.ndarray:
        """An Image's pixels, unconverted, in native byte order: (H, W), or (H, W, channels).

        The encoding is mono8/16, rgb(a)8/16, bgr(a)8/16 or an OpenCV type such as 16UC1, and the
        size, step and payload have been checked. Rows may be padded. The result may be a view.
        """

    def array_to_image(self, array: np.ndarray, encoding: str, header: Message) -> Message:
        """An Image of an array that already has the encoding's type and channels."""

    def image_cache(self, size: int) -> ImageCache:
        """An empty cache of `size` messages."""

    def transform_buffer(self, history_s: float) -> TransformBuffer:
        """An empty buffer that keeps `history_s` behind the newest stamp of each link."""

    def array_to_cloud(self, points: np.ndarray, header: Message) -> Message:
        """A PointCloud2 of a structured array, (N,) or (H, W), with a field for each of its scalar fields."""


def stamp_ns(message: Message) -> int:
    stamp = message.header.stamp
    return int(stamp.sec) * 1_000_000_000 + int(stamp.nanosec)


def pose_vector(transform: Message) -> PoseVector:
    """The seven numbers of a TransformStamped."""
    t, q = transform.transform.translation, transform.transform.rotation
    return t.x, t.y, t.z, q.x, q.y, q.z, q.w


def is_cloud(message: Message) -> bool:
    return hasattr(message, "point_step")
