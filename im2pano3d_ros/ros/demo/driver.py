"""Publishes Frames as a camera driver and a robot's odometry would."""

from collections.abc import Sequence

import numpy as np
import sensor_msgs.msg
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert.messages import make_header
from im2pano3d_ros.sensing.portable import PortableBackend


class CameraDriver:
    """16-bit depth and RGB, each with its camera_info, under `prefix`; and the frame's poses on TF.

    The camera is fixed to the base as in the first frame, which needs a `base_pose`.
    """

    def __init__(
        self,
        node: Node,
        prefix: str = "",
        *,
        reliable: bool = True,
        fixed_links: Sequence[TransformStamped] = (),
    ) -> None:
        self._node, self._backend = node, PortableBackend(sensor_msgs.msg)
        self._optical_frame = f"{prefix.strip('/') or 'camera'}_optical_frame"
        self.publishers = {
            f"{stream}/{name}": node.create_publisher(
                kind, f"{prefix}{stream}/{name}", qos(5, reliable=reliable)
            )
            for stream in ("color", "depth")
            for name, kind in (("camera_info", CameraInfo), ("image", Image))
        }
        self.publishers["/tf"] = node.create_publisher(TFMessage, "/tf", qos(100))
        self.publishers["/tf_static"] = node.create_publisher(TFMessage, "/tf_static", qos(1, latched=True))
        self._fixed_links = fixed_links
        self._frame: Frame | None = None
        self._messages: dict[str, Image | CameraInfo] = {}

    def publish(self, frame: Frame, stamp_ns: int, *, transforms: bool = True) -> None:
        """Sending the same frame again under a new stamp costs no conversion."""
        header = make_header(self._optical_frame, stamp_ns)
        assert frame.base_pose is not None
        if self._frame is None:
            mount = transform(
                "base_link", header.frame_id, np.linalg.inv(frame.base_pose) @ frame.pose, stamp_ns
            )
            self.publishers["/tf_static"].publish(TFMessage(transforms=[mount, *self._fixed_links]))
        if transforms:
            links = [("odom", "base_link", frame.base_pose), ("map", "odom", frame.map_from_world)]
            moving = [
                transform(parent, child, pose, stamp_ns) for parent, child, pose in links if pose is not None
            ]
            self.publishers["/tf"].publish(TFMessage(transforms=moving))
        if frame is not self._frame:
            self._frame, self._messages = frame, self._convert(frame, header)
        for topic, message in self._messages.items():
            message.header = header
            self.publishers[topic].publish(message)

    def close(self) -> None:
        for publisher in self.publishers.values():
            self._node.destroy_publisher(publisher)

    def _convert(self, frame: Frame, header: Header) -> dict[str, Image | CameraInfo]:
        millimetres = np.where(frame.depth < 65, frame.depth * 1000 + 0.5, 0).astype(np.uint16)
        height, width = millimetres.shape
        info = CameraInfo(
            height=height,
            width=width,
            distortion_model="plumb_bob",
            d=[0.0] * 5,
            k=frame.intrinsics.astype(float).ravel(),
            r=np.eye(3).ravel(),
            p=np.column_stack([frame.intrinsics, np.zeros(3)]).ravel(),
        )
        messages = {}
        for stream, pixels, encoding in ("color", frame.color, "rgb8"), ("depth", millimetres, "16UC1"):
            if pixels is not None:
                messages[f"{stream}/camera_info"] = info
                messages[f"{stream}/image"] = self._backend.array_to_image(pixels, encoding, header)
        return messages


def transform(parent: str, child: str, parent_from_child: np.ndarray, stamp_ns: int) -> TransformStamped:
    x, y, z = parent_from_child[:3, 3].tolist()
    qx, qy, qz, qw = Rotation.from_matrix(parent_from_child[:3, :3]).as_quat().tolist()
    return TransformStamped(
        header=make_header(parent, stamp_ns),
        child_frame_id=child,
        transform=Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw)),
    )
