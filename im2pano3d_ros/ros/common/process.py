"""The life of a node's process: logging, spinning, and a clean end on Ctrl-C."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from im2pano3d_ros.errors import InputError

_SIGNAL_LATENCY_S = 0.2


def spin(make_node: Callable[[], Node], argv: Sequence[str] | None = None) -> int:
    """Run a node until SIGINT or SIGTERM, and return the exit status.

    ROS is still up during the node's `destroy_node`, so that it can send last messages.
    """
    stop = _StopSignal()
    # Otherwise every full collection, and the exit, walks all the objects that the imports made.
    gc.freeze()
    # Fusion lets go of the GIL for each compiled loop, and by default waits up to 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    _init(sys.argv[1:] if argv is None else argv)
    try:
        node = make_node()
    except InputError as error:
        rclpy.logging.get_logger("im2pano3d").fatal(str(error))
        return 1
    stop.interrupts = False
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not stop.requested:
            executor.spin_once(timeout_sec=_SIGNAL_LATENCY_S)
    finally:
        executor.remove_node(node)
        node.destroy_node()
        executor.shutdown()
        rclpy.try_shutdown()
    if any(thread.name.startswith("im2pano3d") for thread in threading.enumerate()):
        # A worker is compiling or hung. Finalising Python under it could crash.
        os._exit(0)
    return 0


def _init(argv: Sequence[str]) -> None:
    try:
        rclpy.init(args=["im2pano3d", *argv], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        # rclpy has no public type for this. Its text names the argument, or the file and the line.
        hint = " Write every number in a list with a decimal point." if "same type" in str(error) else ""
        raise SystemExit(f"Bad ROS arguments: {error}{hint}") from None


def wall_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    """A timer that ticks even when simulated time stands still."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class _StopSignal:
    """Interrupts start-up, which may be long. Later it only raises a flag, so no callback is cut short."""

    def __init__(self) -> None:
        self.requested = False
        self.interrupts = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, *_: Any) -> None:
        first, self.requested = not self.requested, True
        if first and self.interrupts:
            raise KeyboardInterrupt


class RosLog(logging.Handler):
    """While open, sends what the package logs to a node's logger, and so to /rosout."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._target = node.get_logger()
        self._source = logging.getLogger("im2pano3d_ros")
        self._source.setLevel(logging.INFO)
        self._source.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line that logs.
        if record.levelno >= logging.ERROR:
            self._target.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._target.warning(self.format(record))
        else:
            self._target.info(self.format(record))

    def close(self) -> None:
        self._source.removeHandler(self)
        super().close()
