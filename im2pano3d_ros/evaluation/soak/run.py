"""Measures the real node over DDS, from outside: rates, latency, memory and processor time."""

import os
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np
import psutil
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.demo import harness
from im2pano3d_ros.ros.demo.driver import CameraDriver
from im2pano3d_ros.ros.demo.simulator import TouringCamera
from im2pano3d_ros.ros.demo.sources import sleep_until
from im2pano3d_ros.ros.node.arrivals import Arrivals
from im2pano3d_ros.sensing.backend import stamp_ns
from im2pano3d_ros.settings.simulator import SimulatorSettings
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.working_day import working_day

Frames = Iterator[tuple[float, Frame]]
"""Each with the second at which to send it."""

_TOPICS = harness.TOPICS.keys() - {"cloud/predicted"}
"""Every output is heard. The gauge has its own subscription to that one."""
_RESTART_GAP_S = 2.0
_TOUR_VIEWS = 40


def working_day_frames(settings: SimulatorSettings) -> Frames:
    camera = DepthCamera(settings.width, settings.height, max_range=6.0, noise=settings.noise)
    for frame in working_day(generate_house(settings.seed, "home"), camera, settings.rate):
        yield frame.stamp, frame


def tour_frames(settings: SimulatorSettings) -> Frames:
    """The tour's beginning, forwards and back. It is drawn beforehand, or frames would be sent in bursts."""
    camera = TouringCamera(settings)
    views = [camera.frame_at(number / settings.render_rate) for number in range(_TOUR_VIEWS)]
    views += views[-2:0:-1]
    for number in count():
        seconds = number / settings.rate
        yield seconds, views[int(seconds * settings.render_rate) % len(views)]


def soak(
    frames: Frames, reliable: bool, parameters: Mapping[str, Any], interval_s: float
) -> Generator[dict[str, str], None, None]:
    """A row of figures for each interval, for ever."""
    harness.keep_to_this_machine()
    apart = harness.namespace_arguments(f"/soak_{os.getpid()}")
    frames = chain([next(frames)], frames)  # So that the camera's own start is not put down to the node.
    with ExitStack() as stack:
        node = stack.enter_context(harness.background_node(partial(Node, "soak"), apart))
        launched_s = time.monotonic()
        process = stack.enter_context(harness.node_process(parameters, apart))
        listener, driver = harness.Listener(node, _TOPICS, process), CameraDriver(node, reliable=reliable)
        gauge = _Gauge(node, listener, psutil.Process(process.pid), launched_s)
        listener.wait_until(
            lambda: harness.is_heard(driver.publishers), "it subscribed", harness.START_TIMEOUT_S
        )
        gauge.read()
        began_s, began_ns, last_s, rows = time.monotonic(), time.time_ns(), 0.0, 0
        for seconds, frame in frames:
            if restarting := seconds - last_s > _RESTART_GAP_S:
                driver.close()
            sleep_until(began_s + seconds)
            if restarting:
                driver = CameraDriver(node, reliable=reliable)
            gauge.note_sent(stamp := began_ns + round(seconds * 1e9))
            driver.publish(frame, stamp)
            last_s = seconds
            listener.check_node("the end")
            if (elapsed_s := time.monotonic() - began_s) >= (rows + 1) * interval_s:
                rows += 1
                yield {"minute": f"{elapsed_s / 60:.1f}", **gauge.read()}


class _Gauge:
    """Latency runs from sending a frame to receiving the predicted cloud that has its stamp."""

    def __init__(
        self, node: Node, listener: harness.Listener, process: psutil.Process, launched_s: float
    ) -> None:
        self._launched_s, self._first_s = launched_s, np.inf
        self._listener, self._process = listener, process
        self._sent, self._sent_count = Arrivals(), 0
        self._latencies_s: list[float] = []
        self._before = self._totals()
        node.create_subscription(PointCloud2, "im2pano3d/cloud/predicted", self._note_prediction, qos(2))

    def note_sent(self, stamp: int) -> None:
        self._sent.note(stamp)
        self._sent_count += 1

    def read(self) -> dict[str, str]:
        """Since the last reading. The node's own counts are up to a second old."""
        before, self._before = self._before, self._totals()
        seconds, sent, fused, dropped, completed, cpu_s = self._before - before
        latencies_s, self._latencies_s = self._latencies_s, []
        median_ms, high_ms, worst_ms = 1e3 * np.quantile(latencies_s or [np.nan], [0.5, 0.95, 1])
        return {
            "sent/s": f"{sent / seconds:.1f}",
            "fused/s": f"{fused / seconds:.1f}",
            "dropped": f"{dropped:.0f}",
            "predictions/s": f"{len(latencies_s) / seconds:.1f}",
            "completions/s": f"{completed / seconds:.1f}",
            "median latency, ms": f"{median_ms:.0f}",
            "95th percentile, ms": f"{high_ms:.0f}",
            "worst, ms": f"{worst_ms:.0f}",
            "obstacles/s": self._listener.values.get("obstacle rate (Hz)", "nan"),
            "their worst latency, ms": self._listener.values.get("worst obstacle latency (ms)", "nan"),
            "cores": f"{cpu_s / seconds:.2f}",
            "memory, MB": f"{self._process.memory_info().rss / 1e6:.0f}",
            "start to first prediction, s": f"{self._first_s:.1f}",
        }

    def _totals(self) -> np.ndarray:
        values = self._listener.values
        counted = [int(values.get(name, 0)) for name in ("frames fused", "frames dropped", "completions")]
        return np.array([time.monotonic(), self._sent_count, *counted, sum(self._process.cpu_times()[:2])])

    def _note_prediction(self, cloud: PointCloud2) -> None:
        self._first_s = min(self._first_s, time.monotonic() - self._launched_s)
        self._latencies_s.append(time.monotonic() - self._sent.find(stamp_ns(cloud) / 1e9).monotonic_s)
