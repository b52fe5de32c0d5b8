"""A simulated robot in a generated home. It publishes as a camera, a base and a lidar do, and obeys cmd_vel."""

import dataclasses
import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import UInt32
from tf2_msgs.msg import TFMessage

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import level_pose, optical_pose
from im2pano3d_ros.ros.common.launching import OWN_TF, SIMULATION
from im2pano3d_ros.ros.common.parameters import Parameters
from im2pano3d_ros.ros.common.process import spin, wall_timer
from im2pano3d_ros.ros.common.subscription import MATCH_PERIOD_S, MatchedSubscription, qos
from im2pano3d_ros.ros.convert.messages import grid_to_message, make_header, planar_pose
from im2pano3d_ros.ros.demo.driver import CameraDriver, transform
from im2pano3d_ros.settings.simulator import SimulatorSettings
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.robot import DrivenBase, Lidar, Tour
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_ros.sim.truth import Truth
from im2pano3d_ros.sim.world import World, with_hazards

_ODOMETRY_PERIOD_S, _SCAN_PERIOD_S, _MAP_PERIOD_S = 0.04, 0.2, 2.0
_COMMAND_TIMEOUT_S = 0.5
"""Like a real base, it stops when commands do."""
_LIDAR_HEIGHT_M = 0.18


def _capture(
    scene: Scene, settings: SimulatorSettings, pose: tuple[float, float, float], stamp: float
) -> Frame:
    x, y, yaw = pose
    camera = DepthCamera(settings.width, settings.height, noise=settings.noise)
    frame = camera.capture(scene, optical_pose((x, y, settings.camera_height), yaw), stamp)
    return dataclasses.replace(frame, base_pose=level_pose(np.array([x, y, 0.0]), yaw))


class TouringCamera:
    """What the robot sees at each moment of its tour."""

    def __init__(self, settings: SimulatorSettings) -> None:
        house = generate_house(settings.seed, kind="home")
        self._settings, self._scene, self._tour = settings, house.scene, Tour(house)
        self._frame = _capture(self._scene, settings, self._tour.pose_at(0.0), 0.0)

    def frame_at(self, seconds: float) -> Frame:
        seconds = math.floor(seconds * self._settings.render_rate + 0.5) / self._settings.render_rate
        if seconds != self._frame.stamp:
            self._frame = _capture(self._scene, self._settings, self._tour.pose_at(seconds), seconds)
        return self._frame


class SimulatorNode(Node):
    """Its topics, TF included, are under its namespace, where no real robot hears them."""

    def __init__(self, **options: Any) -> None:
        own_tf = [word for old, new in OWN_TF for word in ("-r", f"{old}:={new}")]
        super().__init__("simulator", namespace=SIMULATION, cli_args=["--ros-args", *own_tf], **options)
        self._settings = settings = Parameters(self, SimulatorSettings).settings
        house = generate_house(settings.seed, kind="home")
        self._scene = with_hazards(World("home", house.scene)).scene if settings.stairwell else house.scene
        self.truth = Truth(self._scene, settings.robot_radius, settings.robot_height)
        self._tour = Tour(house) if settings.tour and not settings.stairwell else None
        x, y = self.truth.standing_places(np.random.default_rng(settings.seed), 1)[0].tolist()
        self.base = DrivenBase(
            self.truth, settings.robot_radius, self._tour.pose_at(0) if self._tour else (x, y, 0.0)
        )
        self._command, self._command_s = (0.0, 0.0, 0.0), -math.inf
        self._toured_s, self._stepped_s, self._stamp_ns = 0.0, time.monotonic(), 0
        self._frame, self._rendered = _capture(self._scene, settings, self.base.pose, 0.0), self.base.pose

        fixed = np.eye(4), level_pose(np.array([0, 0, _LIDAR_HEIGHT_M]), 0)
        links = [
            transform("base_link", *link, 0) for link in zip(("base_footprint", "laser"), fixed, strict=True)
        ]
        self._driver = CameraDriver(self, reliable=settings.reliable, fixed_links=links)
        self._odometry = self.create_publisher(Odometry, "odom", qos(10))
        self._collisions = self.create_publisher(UInt32, "~/collisions", qos(1, latched=True))
        self._collisions.publish(UInt32(data=0))
        commands = MatchedSubscription(self, "cmd_vel", [Twist, TwistStamped], self._obey, depth=1)
        wall_timer(self, MATCH_PERIOD_S, commands.match)
        wall_timer(self, _ODOMETRY_PERIOD_S, self._step)
        wall_timer(self, 1 / settings.rate, self._publish_frame)
        if settings.lidar:
            self._lidar = Lidar(self._scene, self.truth.grid, _LIDAR_HEIGHT_M)
            self._lidar.scan(*self.base.pose)
            self._scans = self.create_publisher(LaserScan, "scan", qos(5))
            self._maps = self.create_publisher(OccupancyGrid, "map", qos(1, latched=True))
            wall_timer(self, _SCAN_PERIOD_S, self._publish_scan)
            wall_timer(self, _MAP_PERIOD_S, self._publish_map)
        self._step()

    def _obey(self, message: Twist | TwistStamped) -> None:
        twist = message.twist if isinstance(message, TwistStamped) else message
        command = twist.linear.x, twist.linear.y, twist.angular.z
        if all(abs(each) < 100 for each in command):  # Which NaN is not.
            self._tour, self._command, self._command_s = None, command, time.monotonic()

    def _step(self) -> None:
        """Move the base, and publish where it is."""
        now_s, base, collisions = time.monotonic(), self.base, self.base.collisions
        seconds, self._stepped_s, self._stamp_ns = now_s - self._stepped_s, now_s, time.time_ns()
        if self._tour:
            # The robot sets off once something is watching.
            self._toured_s += seconds * bool(self._driver.publishers["depth/image"].get_subscription_count())
            rate = self._settings.render_rate
            base.pose = self._tour.pose_at(math.floor(self._toured_s * rate) / rate)
        else:
            is_fresh = now_s - self._command_s < _COMMAND_TIMEOUT_S
            base.drive(*(self._command if is_fresh else (0.0, 0.0, 0.0)), min(seconds, _COMMAND_TIMEOUT_S))
        x, y, yaw = base.pose
        if base.collisions > collisions:
            self.get_logger().error(
                f"Collision {base.collisions}: an obstacle or a drop, at ({x:.2f}, {y:.2f})."
            )
            self._collisions.publish(UInt32(data=base.collisions))

        links = [transform("odom", "base_link", level_pose(np.array([x, y, 0.0]), yaw), self._stamp_ns)]
        if self._settings.lidar or self._settings.localiser:
            links.append(transform("map", "odom", np.eye(4), self._stamp_ns))
        self._driver.publishers["/tf"].publish(TFMessage(transforms=links))
        odometry = Odometry(header=make_header("odom", self._stamp_ns), child_frame_id="base_link")
        forward, left, turn = base.velocity
        odometry.pose.pose = planar_pose(np.array([x, y]), yaw)
        odometry.twist.twist = Twist(linear=Vector3(x=forward, y=left), angular=Vector3(z=turn))
        self._odometry.publish(odometry)

    def _publish_frame(self) -> None:
        self._step()
        if not self._tour or self.base.pose != self._rendered:
            self._frame = _capture(self._scene, self._settings, self.base.pose, self._stepped_s)
            self._rendered = self.base.pose
        self._driver.publish(self._frame, self._stamp_ns, transforms=False)

    def _publish_scan(self) -> None:
        angles = Lidar.ANGLES.tolist()
        scan = LaserScan(header=make_header("laser", self._stamp_ns), range_min=0.05, range_max=Lidar.RANGE_M)
        scan.angle_min, scan.angle_max, scan.angle_increment = angles[0], angles[-1], angles[1] - angles[0]
        scan.scan_time, scan.ranges = _SCAN_PERIOD_S, self._lidar.scan(*self.base.pose).tolist()
        self._scans.publish(scan)

    def _publish_map(self) -> None:
        self._maps.publish(grid_to_message(self._lidar.map(), make_header("map", self._stamp_ns)))


def main(argv: Sequence[str] | None = None) -> int:
    return spin(SimulatorNode, argv)
