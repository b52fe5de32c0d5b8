"""Runs the real node as a process, and listens to it over DDS: for the demo, measurements and tests."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import IO, Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.ros.common.fastdds import profile_environment
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.node import measured, outputs

N = TypeVar("N", bound=Node)

TOPICS = measured.TOPICS | outputs.TOPICS
START_TIMEOUT_S = 600.0
"""Long enough to compile everything on a slow, busy machine."""
_RUN_NODE = "import sys; from im2pano3d_ros.cli import main; sys.exit(main())"
_STOP_TIMEOUT_S = 30.0


def keep_to_this_machine() -> None:
    """Set up the middleware for this process and its children, so that nothing reaches a robot on the network."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for name in "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER":
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ.update(profile_environment(os.environ))
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        os.environ.pop("ZENOH_SESSION_CONFIG_URI", None)
        os.environ.update(ZENOH_CONFIG_OVERRIDE=_private_zenoh(), ZENOH_ROUTER_CHECK_ATTEMPTS="-1")


def _private_zenoh() -> str:
    """Zenoh's peers meet through a router, which may be absent or a robot's. Ours meet at a port of their own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    meeting_point = f"tcp/127.0.0.1:{port}"
    settings = {
        # The first process to start takes the port.
        "listen/endpoints": [meeting_point, "tcp/127.0.0.1:0"],
        "listen/exit_on_failure": False,
        "connect/endpoints": [meeting_point],
        "scouting/multicast/enabled": False,
    }
    return ";".join(f"{key}={json.dumps(value)}" for key, value in settings.items())


def namespace_arguments(namespace: str) -> list[str]:
    """ROS arguments that put a node, with its TF, in a namespace."""
    rules = f"__ns:={namespace}", "/tf:=tf", "/tf_static:=tf_static"
    return [word for rule in rules for word in ("-r", rule)]


@contextmanager
def background_node(make: Callable[..., N], ros_args: Sequence[str] = ()) -> Iterator[N]:
    """A node with a context and a thread of its own. `make` takes the keywords of `Node`."""
    context = rclpy.Context()
    rclpy.init(args=["im2pano3d", "--ros-args", *ros_args], context=context)
    try:
        with _spinning(make(context=context)) as node:
            yield node
    finally:
        context.shutdown()


@contextmanager
def _spinning(node: N) -> Iterator[N]:
    executor, done = SingleThreadedExecutor(context=node.context), Event()
    executor.add_node(node)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once(timeout_sec=0.1)

    thread = Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        executor.shutdown()
        node.destroy_node()


@contextmanager
def node_process(
    parameters: Mapping[str, Any], ros_args: Sequence[str] = (), log: IO[Any] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """`im2pano3d node`, which is told to stop at the end."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "parameters.yaml")
        # JSON is YAML with all text quoted, which ROS then cannot mistake for numbers.
        file.write_text(json.dumps({"/**": {"ros__parameters": {"autostart": True, **parameters}}}))
        command = [
            sys.executable,
            "-c",
            _RUN_NODE,
            "node",
            "--ros-args",
            "--params-file",
            str(file),
            *ros_args,
        ]
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(_STOP_TIMEOUT_S)
                finally:
                    process.kill()


def is_heard(publishers: Mapping[str, Publisher]) -> bool:
    return all(publisher.get_subscription_count() for publisher in publishers.values())


class Listener:
    """The latest outputs and diagnostics of the `im2pano3d` in `node`'s namespace."""

    def __init__(
        self, node: Node, topics: Iterable[str], process: subprocess.Popen[bytes] | None = None
    ) -> None:
        self.latest: dict[str, Any] = {}
        self.counts: Counter[str] = Counter()
        self.statuses: dict[str, DiagnosticStatus] = {}
        """Under "input", "mapping" and "prediction"."""
        self._process, self._source = process, node.resolve_topic_name("im2pano3d")
        for name in topics:
            terms = qos(2, latched=TOPICS[name] is OccupancyGrid)
            node.create_subscription(TOPICS[name], f"im2pano3d/{name}", partial(self._keep, name), terms)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_diagnostics, qos(10))

    @property
    def values(self) -> dict[str, str]:
        return {each.key: each.value for status in list(self.statuses.values()) for each in status.values}

    @property
    def problems(self) -> list[str]:
        return [each.message for each in list(self.statuses.values()) if each.level != DiagnosticStatus.OK]

    def check_node(self, what: str) -> None:
        if self._process and self._process.poll() is not None:
            raise InputError(f"the node ended with status {self._process.returncode} before {what}")

    def wait_until(self, condition: Callable[[], Any], what: str, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while not condition():
            self.check_node(what)
            if time.monotonic() > deadline:
                raise InputError(" ".join([f"timed out before {what}.", *self.problems]))
            time.sleep(0.05)

    def _keep(self, name: str, message: Any) -> None:
        self.latest[name] = message
        self.counts[name] += 1

    def _keep_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == self._source:
                self.statuses[status.name.rpartition(": ")[2]] = status
