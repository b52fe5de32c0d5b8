"""The backend that needs no ROS package."""

import array
from collections import deque
from typing import Any

import numpy as np

from im2pano3d_ros.sensing.backend import Message, stamp_ns
from im2pano3d_ros.sensing.images.encodings import pixel_type
from im2pano3d_ros.sensing.tf.buffer import PortableTransformBuffer

# In the order of PointField's constants, from 1.
FIELD_TYPES = [np.dtype(code) for code in ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")]


class PortableImageCache:
    def __init__(self, size: int) -> None:
        self._entries: deque[tuple[int, Message]] = deque(maxlen=size)

    def add(self, message: Message) -> None:
        self._entries.append((stamp_ns(message), message))

    def around(self, stamp_ns: int) -> list[Message]:
        before = [message for stamp, message in self._entries if stamp <= stamp_ns]
        after = [message for stamp, message in self._entries if stamp >= stamp_ns]
        return before[-1:] + after[:1]


class PortableBackend:
    """`messages` is the module `sensor_msgs.msg`. Only a caller that makes messages needs to give it."""

    def __init__(self, messages: Any = None) -> None:
        self._messages = messages

    def image_to_array(self, image: Message) -> np.ndarray:
        kind, channels = pixel_type(image.encoding)
        pixels: np.ndarray = np.ndarray(
            (image.height, image.width, channels),
            kind.newbyteorder(">" if image.is_bigendian else "<"),
            buffer=image.data,
            strides=(image.step, channels * kind.itemsize, kind.itemsize),
        )
        return (pixels[..., 0] if channels == 1 else pixels).astype(kind, copy=False)

    def array_to_image(self, array: np.ndarray, encoding: str, header: Message) -> Message:
        height, width = array.shape[:2]
        return self._messages.Image(
            header=header,
            height=height,
            width=width,
            encoding=encoding,
            is_bigendian=int(array.dtype.byteorder == ">"),
            step=array.nbytes // height,
            data=_payload(array),
        )

    def image_cache(self, size: int) -> PortableImageCache:
        return PortableImageCache(size)

    def transform_buffer(self, history_s: float) -> PortableTransformBuffer:
        return PortableTransformBuffer(history_s)

    def array_to_cloud(self, points: np.ndarray, header: Message) -> Message:
        height, width = np.atleast_2d(points).shape
        return self._messages.PointCloud2(
            header=header,
            height=height,
            width=width,
            fields=point_fields(points.dtype, self._messages.PointField),
            is_bigendian=False,
            point_step=points.itemsize,
            row_step=points.itemsize * width,
            data=_payload(points),
            is_dense=False,
        )


def point_fields(dtype: np.dtype, point_field: type) -> list[Message]:
    """A PointField for each field of a structured type."""
    return [
        point_field(name=name, offset=offset, datatype=FIELD_TYPES.index(kind) + 1, count=1)
        for name, (kind, offset, *_) in (dtype.fields or {}).items()
    ]


def _payload(values: np.ndarray) -> array.array:
    # rclpy takes an array.array as it is, but checks bytes one by one.
    return array.array("B", values.tobytes())
