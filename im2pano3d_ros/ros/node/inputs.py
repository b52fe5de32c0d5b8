"""Everything that the node subscribes to. The callbacks only hand messages over."""

import math
import time
from functools import partial

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from im2pano3d_ros.ros.common.subscription import MatchedSubscription, TransformSubscriptions
from im2pano3d_ros.ros.node.pipeline import Pipeline
from im2pano3d_ros.sensing.backend import stamp_ns
from im2pano3d_ros.sensing.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, CameraTopics

_KINDS = {
    IMAGE: (Image, CompressedImage),
    COMPRESSED_IMAGE: (CompressedImage, Image),
    CAMERA_INFO: (CameraInfo,),
}
_QUEUE = 10


class Inputs:
    def __init__(self, node: Node, cameras: list[CameraTopics], pipeline: Pipeline) -> None:
        self.opened_s = time.monotonic()
        self._pipeline = pipeline
        self._depth_topics = [camera.depth for camera in cameras]
        self._taken_ns: dict[str, int] = {}
        types = {topic: kind for camera in cameras for topic, kind in camera.types().items()}
        self._subscriptions = [
            MatchedSubscription(
                node,
                topic,
                _KINDS[kind],
                partial(self._receive, topic),
                depth=_QUEUE,
                history=kind == CAMERA_INFO,
                reliability=pipeline.config.reliability,
            )
            for topic, kind in types.items()
        ]
        self._subscriptions += [
            MatchedSubscription(node, "map", [OccupancyGrid], self._receive_map, depth=1, history=True),
            MatchedSubscription(node, "~/next_view/reject", [PoseStamped], self._reject_view, depth=_QUEUE),
        ]
        near = [node.get_fully_qualified_name(), *self._depth_topics]
        self._transforms = TransformSubscriptions(
            node, near, pipeline.assembler.receive_transforms, pipeline.assembler.forget_transforms
        )

    @property
    def problems(self) -> dict[str, str]:
        return {each.topic: each.problem for each in self._subscriptions if each.problem}

    def match(self) -> None:
        for subscription in self._subscriptions:
            subscription.match()
        self._transforms.match()

    def close(self) -> None:
        for subscription in self._subscriptions:
            subscription.close()
        self._transforms.close()

    def _receive(self, topic: str, message: Image | CompressedImage | CameraInfo) -> None:
        if topic in self._depth_topics:
            if self._is_too_soon(topic, stamp_ns(message)):
                return
            self._pipeline.arrivals.note(stamp_ns(message) + round(self._pipeline.config.stamp_offset * 1e9))
        self._pipeline.assembler.receive(topic, message)

    def _is_too_soon(self, topic: str, stamp: int) -> bool:
        """By stamps, with some slack for their jitter. A jump back in time is never too soon."""
        frames = (stamp - self._taken_ns.get(topic, -math.inf)) * 1e-9 * self._pipeline.config.frame_rate
        if 0 < frames < 0.95:
            return True
        self._taken_ns[topic] = stamp
        return False

    def _receive_map(self, message: OccupancyGrid) -> None:
        self._pipeline.slam_map.receive(message)
        self._pipeline.refresh()

    def _reject_view(self, message: PoseStamped) -> None:
        position = message.pose.position.x, message.pose.position.y
        if all(map(math.isfinite, position)):
            self._pipeline.reject_view(position)
