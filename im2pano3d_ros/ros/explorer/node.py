"""The opt-in node that sends next views to Nav2."""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.poses import yaw_of
from im2pano3d_ros.msg import NextBestView
from im2pano3d_ros.planning.explorer import Explorer, Outcome
from im2pano3d_ros.planning.results import Pose
from im2pano3d_ros.ros.common.paced_clock import pace_clock
from im2pano3d_ros.ros.common.parameters import Parameters
from im2pano3d_ros.ros.common.process import RosLog, spin, wall_timer
from im2pano3d_ros.ros.common.subscription import MATCH_PERIOD_S, TfSubscription, qos
from im2pano3d_ros.ros.convert.backends import make_backend
from im2pano3d_ros.ros.convert.messages import view_from_message
from im2pano3d_ros.sensing.backend import stamp_ns
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.tf.tree import TfTree
from im2pano3d_ros.settings.explorer import ExplorerSettings

_CANCEL_WAIT_S = 3.0


class ExplorerNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("explorer", **options)
        try:
            from im2pano3d_ros.ros.explorer.nav2_client import Nav2Client
        except ImportError as error:
            raise InputError(f"the explorer needs Nav2's nav2_msgs package: {error}") from error
        settings = Parameters(
            self, ExplorerSettings, lambda new: setattr(self._explorer, "settings", new)
        ).settings
        self._tf = TfTree(make_backend(settings.backend), FaultLog(self.get_logger().warning, time.monotonic))
        self._log = RosLog(self)
        self._nav2 = Nav2Client(self, self._on_outcome, lambda driving: self._explorer.on_others(driving))
        self._explorer: Explorer = Explorer(settings, self._nav2)
        self._view_ns = self._pose_ns = -1
        self._status = ""
        self._statuses = self.create_publisher(String, "~/status", qos(1, latched=True))
        self._transforms = TfSubscription(self, self._on_transforms)
        self.create_subscription(NextBestView, "im2pano3d/next_view", self._on_view, qos(1))
        self._start_service = self.create_service(Trigger, "~/start", self._start)
        self.create_service(Trigger, "~/stop", self._stop)
        pace_clock(self)
        wall_timer(self, MATCH_PERIOD_S, self._tick)

    def destroy_node(self) -> None:
        # Nav2 drives on after its client has gone, so stay until it has confirmed the end of our goals.
        self.destroy_service(self._start_service)
        self._explorer.stop("shutting down")
        executor, deadline = SingleThreadedExecutor(context=self.context), time.monotonic() + _CANCEL_WAIT_S
        executor.add_node(self)
        while not self._nav2.is_idle and time.monotonic() < deadline:
            executor.spin_once(timeout_sec=0.05)
        executor.remove_node(self)
        if not self._nav2.is_idle:
            self.get_logger().error(
                "Nav2 did not confirm that the goal is cancelled. The robot may still be driving."
            )
        self._log.close()
        super().destroy_node()

    def _on_view(self, message: NextBestView) -> None:
        # The same stamp means the same frames: the camera may have stopped.
        if stamp_ns(message) != self._view_ns:
            self._view_ns, self._nav2.frame = stamp_ns(message), message.header.frame_id
            self._explorer.on_view(view_from_message(message), message.reason, self._now_s())
            self._decide()

    def _on_outcome(self, outcome: Outcome) -> None:
        self._follow_robot()
        self._explorer.on_outcome(outcome, self._now_s())
        self._decide()

    def _on_transforms(self, message: TFMessage, static: bool) -> None:
        for transform in message.transforms:
            self._tf.add(transform, static, time.monotonic())

    def _tick(self) -> None:
        self._transforms.match()
        self._nav2.poll()
        self._decide()

    def _now_s(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _follow_robot(self) -> None:
        frames = self._nav2.frame, self._explorer.settings.base_frame.lstrip("/")
        links, pose = self._tf.moving_links(*frames), self._tf.lookup(*frames, None)
        if (
            links
            and pose is not None
            and (oldest_ns := min(link.newest_ns for link in links)) != self._pose_ns
        ):
            self._pose_ns = oldest_ns
            self._explorer.on_pose(Pose(pose[:2, 3], yaw_of(pose)), self._now_s())

    def _decide(self) -> None:
        self._follow_robot()
        self._explorer.tick(self._now_s())
        if self._explorer.status != self._status:
            self._status = self._explorer.status
            self._statuses.publish(String(data=self._status))

    def _start(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = self._explorer.start(self._now_s())
        response.message = self._explorer.status if response.success else "someone else's goal is running"
        return response

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._explorer.stop("~/stop was called")
        response.success, response.message = True, self._explorer.status
        return response


def main(argv: Sequence[str] | None = None) -> int:
    return spin(ExplorerNode, argv)
