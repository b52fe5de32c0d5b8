"""The explorer as a process, against a server that treats goals as Nav2's does."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav2_msgs.action import NavigateToPose
from nav2_rig import navigation_server
from rclpy.action import ActionClient
from rclpy.node import Node
from ros_rig import PATIENCE_S
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from im2pano3d_ros.msg import NextBestView
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert.messages import planar_pose, view_to_message
from im2pano3d_ros.ros.demo import harness

pytestmark = pytest.mark.slow

NO_PATH = 208
RUN = "import sys; from im2pano3d_ros.ros.explorer.node import main; sys.exit(main())"


class Robot(Node):
    """Publishes TF and views along the x axis, and drives to one goal at a time: a new one aborts the last."""

    def __init__(self, **options):
        super().__init__("robot", **options)
        self.xs, self.has_views, self.has_tf = (5.0, 8.0), True, True
        self.goal, self.goals, self.rejected, self.status, self.fail_next = None, [], set(), "", False
        self._views = self.create_publisher(NextBestView, "im2pano3d/next_view", qos(1))
        self._tf = self.create_publisher(TFMessage, "/tf", qos(10))
        self.create_subscription(
            PoseStamped,
            "im2pano3d/next_view/reject",
            lambda pose: self.rejected.add(pose.pose.position.x),
            qos(10),
        )
        self.create_subscription(
            String, "explorer/status", lambda text: setattr(self, "status", text.data), qos(1, latched=True)
        )
        self._triggers = {name: self.create_client(Trigger, f"explorer/{name}") for name in ("start", "stop")}
        self.operator = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self._server = navigation_server(self, self._accept, self._finish)
        self.create_timer(0.05, self._step)

    @property
    def target(self):
        goal = self.goal
        return goal and goal.request.pose.pose.position.x

    def _accept(self, goal):
        self._end()
        self.goals.append(goal.request.pose)
        self.goal = goal

    def _end(self):
        goal, self.goal = self.goal, None
        if goal:
            goal.execute()

    def _finish(self, goal):
        goal.canceled() if goal.is_cancel_requested else goal.abort()
        return NavigateToPose.Result(
            **{"error_code": NO_PATH} if hasattr(NavigateToPose.Result, "error_code") else {}
        )

    def _step(self):
        header = Header(frame_id="map", stamp=self.get_clock().now().to_msg())
        if self.has_tf:
            self._tf.publish(
                TFMessage(transforms=[TransformStamped(header=header, child_frame_id="base_link")])
            )
        if self.has_views:
            best, *others = (NextView(np.array([x, 0.0]), 0.0, 1.0) for x in self.xs)
            self._views.publish(view_to_message(NextView(best.position, 0.0, 1.0, tuple(others)), "", header))
        if self.goal and (self.fail_next or self.goal.is_cancel_requested):
            self.fail_next = False
            self._end()

    def destroy_node(self):
        # Destroying the node leaves these, and with them a latched status that the next test would hear.
        self._server.destroy()
        self.operator.destroy()
        super().destroy_node()

    def call(self, service):
        assert self._triggers[service].wait_for_service(PATIENCE_S)
        self._triggers[service].call_async(Trigger.Request())


def wait(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def robot(stack):
    """With the explorer's first goal under way."""
    robot = stack.enter_context(harness.background_node(Robot))
    command = [
        sys.executable,
        "-c",
        RUN,
        "--ros-args",
        "-p",
        "input_timeout:=1",
        "-p",
        "progress_timeout:=600",
    ]
    robot.explorer = stack.enter_context(subprocess.Popen(command))
    stack.callback(robot.explorer.kill)
    wait(lambda: robot.target == 5)
    return robot


def test_it_follows_views_past_a_failure_and_cancels_when_input_is_lost(robot):
    assert robot.goals[0].header.frame_id == "map"
    robot.fail_next = True
    wait(lambda: robot.target == 8 and 5 in robot.rejected)
    robot.xs = (11.0,)
    wait(lambda: robot.target == 11)
    for source, word in ("has_views", "next view"), ("has_tf", "TF"):
        setattr(robot, source, False)
        wait(lambda word=word: robot.goal is None and word in robot.status)
        setattr(robot, source, True)
        wait(lambda: robot.target == 11)
    assert robot.rejected == {5}


def test_it_obeys_its_services_and_yields_to_an_operator(robot):
    robot.call("stop")
    wait(lambda: robot.goal is None and robot.status.startswith("stopped"))
    robot.call("start")
    wait(lambda: robot.target == 5 and robot.status == "exploring")

    robot.operator.send_goal_async(NavigateToPose.Goal(pose=PoseStamped(pose=planar_pose((-3, 0), 0))))
    wait(lambda: "someone else" in robot.status)
    robot.explorer.send_signal(signal.SIGINT)
    assert robot.explorer.wait(PATIENCE_S) == 0
    assert (robot.target, robot.rejected) == (-3, set())


def test_it_takes_its_goal_back_on_shutdown(robot):
    robot.explorer.send_signal(signal.SIGTERM)
    assert robot.explorer.wait(PATIENCE_S) == 0
    wait(lambda: robot.goal is None)
