"""Starts a node's module, or says what this Python lacks. Imports nothing that could be missing."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from im2pano3d_ros.errors import InputError, missing_package

_ROS_PACKAGES = {"rclpy", "cv_bridge", "message_filters", "sensor_msgs_py", "tf2_ros", "tf_transformations"}


def start(module: str, argv: Sequence[str] | None = None) -> int:
    """Run `main(argv)` of a module, named as within im2pano3d_ros."""
    try:
        return load(module).main(argv)
    except InputError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 0


def load(module: str) -> ModuleType:
    """Import a module, named as within im2pano3d_ros. From here on SIGTERM acts as Ctrl-C, so that clean-up runs."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return import_module(f"im2pano3d_ros.{module}")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package == "im2pano3d_ros":
            remedy = (
                "The messages are not built. Run `colcon build` and source install/setup.bash, or use ./run."
            )
        elif package in _ROS_PACKAGES or package.endswith(("_msgs", "_srvs")):
            remedy = (
                "Source ROS 2's setup.bash, and run `rosdep install --from-paths src --ignore-src` in the "
                "workspace. On a machine without ROS, use ./run and the portable backend."
            )
        else:
            raise missing_package(error) from None
        raise InputError(f"{sys.executable} cannot import {error.name}. {remedy}") from None
