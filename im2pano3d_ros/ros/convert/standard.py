"""The backend made of ROS's own packages."""

import message_filters
import numpy as np
import tf2_ros
from cv_bridge import CvBridge
from geometry_msgs.msg import TransformStamped
from rclpy.duration import Duration
from rclpy.time import Time
from sensor_msgs.msg import Image, PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import create_cloud
from std_msgs.msg import Header
from tf_transformations import quaternion_matrix

from im2pano3d_ros.sensing.images.encodings import pixel_type
from im2pano3d_ros.sensing.portable import point_fields


class StandardImageCache:
    def __init__(self, size: int) -> None:
        self._cache = message_filters.Cache(message_filters.SimpleFilter(), size)

    def add(self, message: Image) -> None:
        self._cache.add(message)

    def around(self, stamp_ns: int) -> list[Image]:
        stamp = Time.from_msg(Time(nanoseconds=max(stamp_ns, 0)).to_msg())  # On the clock that Cache uses.
        found = self._cache.getElemBeforeTime(stamp), self._cache.getElemAfterTime(stamp)
        return [message for message in found if message is not None]


class StandardTransformBuffer:
    def __init__(self, history_s: float) -> None:
        self._buffer = tf2_ros.Buffer(Duration(seconds=history_s))

    def add(self, transform: TransformStamped, static: bool) -> None:
        (self._buffer.set_transform_static if static else self._buffer.set_transform)(transform, "im2pano3d")

    def lookup(self, target: str, source: str, stamp_ns: int | None) -> np.ndarray | None:
        if stamp_ns is not None and stamp_ns < 0:
            return None
        try:
            found = self._buffer.lookup_transform_core(target, source, Time(nanoseconds=stamp_ns or 0))
        except tf2_ros.TransformException:
            return None
        if stamp_ns == 0 and Time.from_msg(found.header.stamp).nanoseconds:
            return None  # To tf2 a stamp of 0 means the latest.
        shift, turn = found.transform.translation, found.transform.rotation
        matrix = quaternion_matrix([turn.x, turn.y, turn.z, turn.w])
        matrix[:3, 3] = shift.x, shift.y, shift.z
        return matrix


class StandardBackend:
    def __init__(self) -> None:
        self._bridge = CvBridge()

    def image_to_array(self, image: Image) -> np.ndarray:
        kind, channels = pixel_type(image.encoding)
        pixel_bytes = kind.itemsize * channels
        if not image.is_bigendian and image.step % pixel_bytes == 0:
            return self._bridge.imgmsg_to_cv2(image)
        # cv_bridge shears rows that are padded by part of a pixel, and cannot swap bytes under NumPy 2.
        rows = Image(
            height=image.height,
            width=image.width * pixel_bytes,
            step=image.step,
            encoding="8UC1",
            data=image.data,
        )
        pixels = self._bridge.imgmsg_to_cv2(rows).view(kind.newbyteorder(">" if image.is_bigendian else "<"))
        return pixels.astype(kind).reshape(image.height, image.width, *[channels] * (channels > 1))

    def array_to_image(self, array: np.ndarray, encoding: str, header: Header) -> Image:
        return self._bridge.cv2_to_imgmsg(array, encoding, header)

    def image_cache(self, size: int) -> StandardImageCache:
        return StandardImageCache(size)

    def transform_buffer(self, history_s: float) -> StandardTransformBuffer:
        return StandardTransformBuffer(history_s)

    def array_to_cloud(self, points: np.ndarray, header: Header) -> PointCloud2:
        fields = point_fields(points.dtype, PointField)
        # create_cloud transposes an organised array, and fails on an empty one.
        cloud = create_cloud(header, fields, points.ravel() if points.size else np.zeros(1, points.dtype))
        cloud.height, cloud.width = np.atleast_2d(points).shape
        cloud.row_step = cloud.point_step * cloud.width
        del cloud.data[points.nbytes :]
        return cloud
