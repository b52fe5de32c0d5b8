"""Everything that the node subscribes to. The callbacks only hand messages over."""

import math
import time
from functools import partial

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from im2pano3d_ros.ros.common.subscription import MatchedSubscription, TfSubscription, message_class
from im2pano3d_ros.ros.node.pipeline import Pipeline
from im2pano3d_ros.sensing.backend import Message, stamp_ns
from im2pano3d_ros.sensing.topics import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DEPTH_TYPES,
    IMAGE,
    POSE_TYPES,
    CameraTopics,
    pose_topic,
)

_QUEUE, _POSE_QUEUE = 30, 100


class Inputs:
    def __init__(self, node: Node, cameras: list[CameraTopics], pipeline: Pipeline) -> None:
        self.opened_s = time.monotonic()
        self._pipeline, assembler = pipeline, pipeline.assembler
        self._depth_topics = [camera.depth for camera in cameras]
        self._taken_ns: dict[str, int] = {}
        types = {topic: kind for camera in cameras for topic, kind in camera.types().items()}
        self._subscriptions = [self._subscribe(node, topic, kind) for topic, kind in types.items()]
        self._subscriptions.append(
            MatchedSubscription(node, "map", [OccupancyGrid], self._receive_map, depth=1, history=True)
        )
        if topic := pose_topic(pipeline.config):
            kinds = [message_class(name) for name in POSE_TYPES]
            self._subscriptions.append(
                MatchedSubscription(node, topic, kinds, assembler.receive_pose, depth=_POSE_QUEUE)
            )
        self._transforms = TfSubscription(node, assembler.receive_transforms)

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

    def _subscribe(self, node: Node, topic: str, likeliest_type: str) -> MatchedSubscription:
        is_depth, is_info = topic in self._depth_topics, likeliest_type == CAMERA_INFO
        others = DEPTH_TYPES if is_depth else () if is_info else (IMAGE, COMPRESSED_IMAGE)
        return MatchedSubscription(
            node,
            topic,
            [message_class(name) for name in (likeliest_type, *others)],
            partial(self._receive, topic),
            depth=_QUEUE,
            history=is_info,
            reliability=self._pipeline.config.reliability,
            on_lost=partial(self._pipeline.assembler.count_lost, topic) if is_depth else None,
        )

    def _receive(self, topic: str, message: Message) -> None:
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
