"""The explorer, the node and the simulated robot together. A plain controller stands in for Nav2."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav2_msgs.action import NavigateToPose
from nav2_rig import navigation_server
from nav_msgs.msg import Odometry
from rclpy.node import Node
from ros_rig import Rig, parameter_arguments, start_node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.ros.common.launching import SIMULATION
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert.messages import position_and_yaw
from im2pano3d_ros.ros.demo import harness
from im2pano3d_ros.ros.demo.simulator import SimulatorNode
from im2pano3d_ros.ros.explorer.node import ExplorerNode

pytestmark = pytest.mark.slow

APART = harness.namespace_arguments(SIMULATION)


class Controller(Node):
    """Turns to a goal, drives straight at it, and turns again."""

    def __init__(self, **options):
        super().__init__("controller", **options)
        self.goals, self.arrivals, self.goal, self._is_there = [], 0, None, False
        self._commands = self.create_publisher(TwistStamped, "cmd_vel", qos(1))
        self.create_subscription(Odometry, "odom", self._steer, qos(1))
        self._server = navigation_server(self, self._accept, self._finish)

    def _accept(self, goal):
        self._end()
        self.goal = goal
        self.goals.append(position_and_yaw(goal.request.pose.pose))

    def _end(self, is_there=False):
        goal, self.goal, self._is_there = self.goal, None, is_there
        if goal:
            goal.execute()

    def _finish(self, goal):
        self.arrivals += self._is_there
        (goal.canceled if goal.is_cancel_requested else goal.succeed if self._is_there else goal.abort)()
        return NavigateToPose.Result()

    def _steer(self, odometry):
        twist = Twist()
        if self.goal:
            (here, yaw), (there, final_yaw) = position_and_yaw(odometry.pose.pose), self.goals[-1]
            is_near = math.dist(here, there) < 0.2
            error = wrap((final_yaw if is_near else math.atan2(*(there - here)[::-1])) - yaw)
            twist.angular.z = float(np.clip(4 * error, -2, 2))
            twist.linear.x = 0.0 if is_near or abs(error) > 0.2 else 0.8
            if self.goal.is_cancel_requested or (is_near and abs(error) < 0.15):
                self._end(is_there=True)
        self._commands.publish(TwistStamped(twist=twist))

    def destroy_node(self):
        self._server.destroy()
        super().destroy_node()


def simulate(stack, **parameters):
    arguments = parameter_arguments(width=160, height=120, tour=False, **parameters)
    return stack.enter_context(harness.background_node(SimulatorNode, arguments))


def test_the_explorer_drives_the_simulated_robot_to_the_nodes_views_and_stops_without_them(stack):
    simulator = simulate(stack)
    start = simulator.base.pose
    controller = stack.enter_context(harness.background_node(Controller, APART))
    node = start_node(stack, *APART, completion_rate=0)
    arguments = [*APART, *parameter_arguments(input_timeout=1)]
    stack.enter_context(harness.background_node(ExplorerNode, arguments))
    rig = Rig(stack, *APART, topics=["occupancy/observed"], camera=False)

    statuses = []
    rig.node.create_subscription(String, "explorer/status", statuses.append, qos(1, latched=True))

    def free_m2():
        return (
            rig.latest["occupancy/observed"].data.count(0)
            * rig.latest["occupancy/observed"].info.resolution ** 2
        )

    rig.wait(lambda: rig.latest)
    at_first = free_m2()
    rig.wait(lambda: controller.arrivals, "the robot reached a view")
    rig.wait(lambda: math.dist(simulator.base.pose[:2], start[:2]) > 0.5, "the robot left the start")
    rig.wait(lambda: free_m2() > at_first + 2, "the map grew")
    assert simulator.truth.is_floor(np.array([position for position, _ in controller.goals])).all()
    rig.wait(lambda: controller.goal)
    node.trigger_deactivate()
    rig.wait(lambda: statuses[-1].data.startswith("waiting: no next view") and controller.goal is None)
    assert not any(rig.node.count_publishers(name) for name in ("/tf", "/tf_static", "/cmd_vel"))


def test_the_simulated_base_obeys_plain_twists_and_counts_a_collision(stack):
    simulator = simulate(stack, lidar=True)
    rig, scans = Rig(stack, *APART, topics=(), camera=False), []
    rig.node.create_subscription(LaserScan, "scan", scans.append, qos(1))
    commands = rig.node.create_publisher(Twist, "cmd_vel", qos(1))
    rig.wait(lambda: scans)
    start, ahead_m = simulator.base.pose, scans[0].ranges[180]
    rig.repeat(lambda: commands.publish(Twist(linear=Vector3(x=3.0))), lambda: simulator.base.collisions)
    assert simulator.base.collisions == 1
    assert 0.1 < math.dist(start[:2], simulator.base.pose[:2]) < ahead_m
    assert simulator.truth.clearance_m(np.array([simulator.base.pose[:2]]))[0] >= 0.19
