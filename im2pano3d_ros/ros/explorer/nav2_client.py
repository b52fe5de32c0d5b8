"""Nav2's NavigateToPose, shared with whoever else sends it goals."""

import uuid
from collections.abc import Callable
from functools import partial

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Empty, Header
from unique_identifier_msgs.msg import UUID

from im2pano3d_ros.planning.explorer import Outcome
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.ros.common.paced_clock import PacedGroup
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert.messages import planar_pose

_ACTION = "navigate_to_pose"
_DRIVING = GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING
_OUTCOMES = {
    GoalStatus.STATUS_SUCCEEDED: Outcome.ARRIVED,
    GoalStatus.STATUS_ABORTED: Outcome.FAILED,
    GoalStatus.STATUS_CANCELED: Outcome.CANCELLED,
}
_FAILURES = {0: Outcome.INTERRUPTED, **dict.fromkeys((102, 107, 202, 203, 207), Outcome.NOT_READY)}
"""By error code: none; or the controller's and planner's for no transform, a stale costmap or being off the map."""


class Nav2Client:
    """Outcomes are read from the action's status topic. The result is asked for only to learn why a goal failed.

    Nav2 aborts a goal that another displaces. Only the status tells that from a failure, in one message.
    """

    def __init__(
        self, node: Node, on_outcome: Callable[[Outcome], None], on_others: Callable[[bool], None]
    ) -> None:
        self.frame = ""
        """That views are given in."""
        self._node, self._on_outcome, self._on_others = node, on_outcome, on_others
        # Nav2 sends feedback 100 times a second, and none of it is wanted.
        self._client = ActionClient(
            node,
            NavigateToPose,
            node.resolve_topic_name(_ACTION),
            callback_group=PacedGroup(),
            feedback_sub_qos_profile=qos(1, reliable=False),
        )
        self._canceller = node.create_client(
            CancelGoal, f"{node.resolve_topic_name(_ACTION)}/_action/cancel_goal"
        )
        self._rejections = node.create_publisher(PoseStamped, "im2pano3d/next_view/reject", qos(20))
        self._retries = node.create_publisher(Empty, "im2pano3d/next_view/retry", qos(1))
        self._handle: ClientGoalHandle | None = None
        """Of the goal that is wanted, once Nav2 has answered."""
        self._ours: set[bytes] = set()
        self._begun: set[bytes] = set()
        self._open: set[bytes] = set()
        """Our goals that have not ended."""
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
        return bool(self._client.server_is_ready() and self._canceller.service_is_ready())

    def poll(self) -> None:
        """Call a few times a second."""
        # A server that ends says nothing of the goals that it had.
        self._others = {
            topic: busy for topic, busy in self._others.items() if self._node.count_publishers(topic)
        }
        self._on_others(any(self._others.values()))
        if self._wanted is None:
            self.cancel()

    def send(self, view: NextView) -> None:
        self._wanted = key = uuid.uuid4().bytes
        self._handle = None
        self._ours.add(key)
        self._open.add(key)
        goal = NavigateToPose.Goal(pose=self._pose(view))
        answer = self._client.send_goal_async(goal, goal_uuid=UUID(uuid=list(key)))
        answer.add_done_callback(partial(self._on_answer, key))

    def cancel(self) -> None:
        # By id, and again at each poll: DDS may lose the answer that a goal's handle comes in.
        self._wanted = None
        for key in self._open if self._canceller.service_is_ready() else ():
            request = CancelGoal.Request(goal_info=GoalInfo(goal_id=UUID(uuid=list(key))))
            self._canceller.call_async(request).add_done_callback(partial(self._on_cancel_answer, key))

    def reject(self, view: NextView) -> None:
        self._rejections.publish(self._pose(view))

    def retry(self) -> None:
        self._retries.publish(Empty())

    def _pose(self, view: NextView) -> PoseStamped:
        # A stamp of zero asks for the latest transform, however long the drive takes.
        return PoseStamped(header=Header(frame_id=self.frame), pose=planar_pose(view.position, view.yaw))

    def _on_answer(self, key: bytes, answer: Future) -> None:
        if not answer.result().accepted:
            self._end(key, Outcome.NOT_READY)
        elif key == self._wanted:
            self._handle = answer.result()

    def _on_failure(self, key: bytes, answer: Future) -> None:
        # Humble's result has no code.
        code = getattr(answer.result().result, "error_code", -1)
        self._end(key, _FAILURES.get(code, Outcome.FAILED))

    def _on_cancel_answer(self, key: bytes, answer: Future) -> None:
        # A server that was restarted never reports on the goals of the last one.
        if answer.result().return_code == CancelGoal.Response.ERROR_UNKNOWN_GOAL_ID and key in self._begun:
            self._open.discard(key)

    def _on_status(self, topic: str, message: GoalStatusArray) -> None:
        statuses = {bytes(each.goal_info.goal_id.uuid): each.status for each in message.status_list}
        driving = {key for key, status in statuses.items() if status in _DRIVING}
        self._begun |= driving & self._ours
        self._others[topic] = bool(driving - self._ours)
        self._on_others(any(self._others.values()))
        for key in [key for key in self._open if statuses.get(key) in _OUTCOMES]:
            if statuses[key] == GoalStatus.STATUS_ABORTED and key == self._wanted and self._handle:
                self._open.discard(key)
                self._handle.get_result_async().add_done_callback(partial(self._on_failure, key))
            else:
                self._end(key, _OUTCOMES[statuses[key]])

    def _end(self, key: bytes, outcome: Outcome) -> None:
        self._open.discard(key)
        if key == self._wanted:
            # Nav2 goes on with the earlier goal when it turns down a replacement.
            self.cancel()
            self._on_outcome(outcome)
