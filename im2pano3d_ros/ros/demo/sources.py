"""What the demo feeds the node: a simulated robot, or a recording."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol

from rclpy.node import Node

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.ros.common.subscription import message_class, qos
from im2pano3d_ros.ros.demo.driver import CameraDriver
from im2pano3d_ros.ros.demo.simulator import TouringCamera
from im2pano3d_ros.settings.simulator import SimulatorSettings


class DemoSource(Protocol):
    title: str
    duration_s: float
    parameters: dict[str, Any]
    """What the node needs in order to find the topics."""
    publishers: dict[str, Any]

    def play(self) -> Iterator[float]:
        """Publish at the proper pace, and keep yielding how many seconds have been played."""

    def frames(self) -> Iterator[Frame]:
        """What was played, once more, with the same stamps."""


class SimulatedSource:
    def __init__(self, node: Node, settings: SimulatorSettings, duration_s: float) -> None:
        self.title, self.duration_s = f"A simulated robot in generated house {settings.seed}", duration_s
        self.parameters: dict[str, Any] = {}
        self._rate, self._camera, self._driver = settings.rate, TouringCamera(settings), CameraDriver(node)
        self.publishers = self._driver.publishers
        self._played: list[tuple[float, int]] = []

    def play(self) -> Iterator[float]:
        began_s, began_ns = time.monotonic(), time.time_ns()
        for number in range(round(self.duration_s * self._rate) + 1):
            seconds = number / self._rate
            frame = self._camera.frame_at(seconds)
            sleep_until(began_s + seconds)
            self._played.append((seconds, began_ns + round(seconds * 1e9)))
            self._driver.publish(frame, self._played[-1][1])
            yield seconds

    def frames(self) -> Iterator[Frame]:
        return (replace(self._camera.frame_at(seconds), stamp=ns / 1e9) for seconds, ns in self._played)


class RecordedSource:
    """Publishes a recording's topics under the node's namespace, where they disturb nothing else."""

    def __init__(self, node: Node, recording: Recording, speed: float) -> None:
        self.title, self.duration_s = recording.path.resolve().name, recording.duration_s
        self._recording, self._speed = recording, speed
        # Changed no more than ROS 2 demands, since a name may say that its depth is rectified.
        names = {topic: re.sub(r"[^\w/]|(?<=/)(?=\d)", "_", topic).lstrip("/") for topic in recording.types}
        self.publishers = {
            topic: node.create_publisher(
                message_class(kind), names[topic], qos(100, latched=topic == "/tf_static")
            )
            for topic, kind in recording.types.items()
        }
        self.parameters: dict[str, Any] = {"depth_transport": "raw", "color_transport": "raw", "camera": ""}
        for stream in "depth", "depth_info", "color", "color_info", "labels":
            topics = (names.get(getattr(camera, stream), "none") for camera in recording.cameras)
            self.parameters[f"{stream}_topic"] = ",".join(topics)
        for name in "camera_axes", "camera_frame", "pose_frame", "depth_scale", "intrinsics":
            self.parameters[name] = getattr(recording.settings, name)
        self.parameters["pose_topic"] = names.get(recording.settings.pose_topic, "")

    def play(self) -> Iterator[float]:
        began_s, first_ns = time.monotonic(), None
        for recorded in self._recording.messages():
            if recorded.topic == "/tf_static":
                self.publishers[recorded.topic].publish(recorded.cdr)
                continue
            first_ns = recorded.time_ns if first_ns is None else first_ns
            seconds = (recorded.time_ns - first_ns) / 1e9
            sleep_until(began_s + seconds / self._speed)
            self.publishers[recorded.topic].publish(recorded.cdr)
            yield seconds

    def frames(self) -> Iterator[Frame]:
        return self._recording.frames()


def sleep_until(monotonic_s: float) -> None:
    time.sleep(max(monotonic_s - time.monotonic(), 0))
