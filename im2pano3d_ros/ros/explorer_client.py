"""Nav2's NavigateToPose, shared with whoever else sends it goals."""

import uuid
from collections.abc import Callable
from functools import partial

from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header
from unique_identifier_msgs.msg import UUID

from im2pano3d_ros.planning.explorer import Outcome
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.ros.messages import planar_pose
from im2pano3d_ros.ros.subscription import qos

_ACTION = "navigate_to_pose"
_DRIVING = GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING
_OUTCOMES = {
    GoalStatus.STATUS_SUCCEEDED: Outcome.ARRIVED,
    GoalStatus.STATUS_ABORTED: Outcome.FAILED,
    GoalStatus.STATUS_CANCELED: Outcome.CANCELLED,
}


class Nav2Client:
    """Outcomes are read from the action's status topic and not from its results.

    Nav2 aborts a goal that another displaces. Only the status tells that from a failure, in one message.
    """

    def __init__(
        self, node: Node, on_outcome: Callable[[Outcome], None], on_others: Callable[[bool], None]
    ) -> None:
        self.frame = ""
        """That views are given in."""
        self._node, self._on_outcome, self._on_others = node, on_outcome, on_others
        self._client = ActionClient(node, NavigateToPose, node.resolve_topic_name(_ACTION))
        self._rejections = node.create_publisher(PoseStamped, "im2pano3d/next_view/reject", qos(20))
        self._ours: set[bytes] = set()
        self._open: dict[bytes, ClientGoalHandle | None] = {}
        """Our goals that have not ended; None until the server has answered."""
        self._wanted: bytes | None = None
        self._others: dict[str, bool] = {}
        for action in _ACTION, "navigate_through_poses":
            topic = f"{node.resolve_topic_name(action)}/_action/status"
            node.create_subscription(
                GoalStatusArray, topic, partial(self._on_status, topic), qos(10, latched=True)
            )

    @property
    def is_idle(self) -> bool:
        return not self._open

    def is_ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def forget_dead_servers(self) -> None:
        """A server that ends says nothing of the goals that it had."""
        self._others = {
            topic: busy for topic, busy in self._others.items() if self._node.count_publishers(topic)
        }
        self._on_others(any(self._others.values()))

    def send(self, view: NextView) -> None:
        self._wanted = key = uuid.uuid4().bytes
        self._ours.add(key)
        self._open[key] = None
        answer = self._client.send_goal_async(
            NavigateToPose.Goal(pose=self._pose(view)), goal_uuid=UUID(uuid=list(key))
        )
        answer.add_done_callback(partial(self._on_answer, key))

    def cancel(self) -> None:
        self._wanted = None
        for handle in filter(None, self._open.values()):
            handle.cancel_goal_async()

    def reject(self, view: NextView) -> None:
        self._rejections.publish(self._pose(view))

    def _pose(self, view: NextView) -> PoseStamped:
        # A stamp of zero asks for the latest transform, however long the drive takes.
        return PoseStamped(header=Header(frame_id=self.frame), pose=planar_pose(view.position, view.yaw))

    def _on_answer(self, key: bytes, answer: Future) -> None:
        handle = answer.result()
        if not handle.accepted:
            if key == self._wanted:
                # The goal that this one was to replace is still running.
                self.cancel()
                self._on_outcome(Outcome.REFUSED)
            self._open.pop(key, None)
        elif key in self._open:
            self._open[key] = handle
            if self._wanted is None:
                handle.cancel_goal_async()

    def _on_status(self, topic: str, message: GoalStatusArray) -> None:
        statuses = {bytes(each.goal_info.goal_id.uuid): each.status for each in message.status_list}
        self._others[topic] = any(
            status in _DRIVING and key not in self._ours for key, status in statuses.items()
        )
        self._on_others(any(self._others.values()))
        for key in [key for key in self._open if statuses.get(key) in _OUTCOMES]:
            del self._open[key]
            if key == self._wanted:
                # Nav2 goes on with the earlier goal when it turns down a replacement.
                self.cancel()
                self._on_outcome(_OUTCOMES[statuses[key]])
