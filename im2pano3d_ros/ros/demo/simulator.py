"""A simulated robot that tours a generated house, and publishes as a camera driver does."""

import dataclasses
import math
import time
from collections.abc import Sequence

import numpy as np
from rclpy.node import Node
from scipy.spatial.transform import Rotation

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.ros.common.parameters import Parameters
from im2pano3d_ros.ros.common.process import spin, wall_timer
from im2pano3d_ros.ros.demo.driver import CameraDriver
from im2pano3d_ros.settings.simulator import SimulatorSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.robot import Tour


class TouringCamera:
    """What the robot sees at each moment of its tour."""

    def __init__(self, settings: SimulatorSettings) -> None:
        self._settings = settings
        self._house = generate_house(settings.seed, kind="home")
        self._tour = Tour(self._house)
        self._camera = DepthCamera(settings.width, settings.height, noise=settings.noise)
        self._frame = self._capture(0.0)

    def frame_at(self, seconds: float) -> Frame:
        seconds = math.floor(seconds * self._settings.render_rate + 0.5) / self._settings.render_rate
        if seconds != self._frame.stamp:
            self._frame = self._capture(seconds)
        return self._frame

    def _capture(self, seconds: float) -> Frame:
        x, y, yaw = self._tour.pose_at(seconds)
        base_pose = np.eye(4)
        base_pose[:3, :3], base_pose[:2, 3] = Rotation.from_euler("z", yaw).as_matrix(), (x, y)
        pose = optical_pose(np.array([x, y, self._settings.camera_height]), yaw, 0.0)
        return dataclasses.replace(
            self._camera.capture(self._house.scene, pose, seconds), base_pose=base_pose
        )


class SimulatorNode(Node):
    def __init__(self) -> None:
        super().__init__("simulator")
        settings = Parameters(self, SimulatorSettings).settings
        self._camera = TouringCamera(settings)
        self._driver = CameraDriver(self, reliable=settings.reliable)
        self._began_s: float | None = None
        wall_timer(self, 1 / settings.rate, self._publish)

    def _publish(self) -> None:
        # The robot sets off once something is watching.
        if self._began_s is None and self._driver.publishers["depth/image"].get_subscription_count():
            self._began_s = time.monotonic()
        seconds = 0.0 if self._began_s is None else time.monotonic() - self._began_s
        self._driver.publish(self._camera.frame_at(seconds), time.time_ns())


def main(argv: Sequence[str] | None = None) -> int:
    return spin(SimulatorNode, argv)
