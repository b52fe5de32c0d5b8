"""`~/reset`, `~/save` and `~/load`."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rclpy.node import Node
from std_srvs.srv import Trigger

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.ros.node.pipeline import Pipeline

_log = logging.getLogger(__name__)


class Services:
    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._node, self._pipeline = node, pipeline
        self._services = [
            node.create_service(Trigger, f"~/{name}", partial(_answer, action))
            for name, action in {"reset": self._reset, "save": self._save, "load": self._load}.items()
        ]

    def close(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)

    def _reset(self) -> str:
        self._pipeline.reset()
        return "The map was reset."

    def _save(self) -> str:
        path = self._map_file()
        path.parent.mkdir(parents=True, exist_ok=True)
        self._pipeline.save(path)
        return f"Saved {path}."

    def _load(self) -> str:
        path = self._map_file()
        self._pipeline.load(path)
        return f"Loaded {path}. It counts once the robot is localised and live depth agrees with it."

    def _map_file(self) -> Path:
        # Named after the node and its namespace, so that two robots on one computer stay apart.
        home = Path(os.environ.get("ROS_HOME") or "~/.ros")
        default = home / "im2pano3d" / f"{self._node.get_fully_qualified_name().lstrip('/')}.map"
        return Path(os.path.expanduser(self._pipeline.config.map_file or default)).absolute()  # noqa: PTH111


def _answer(action: Callable[[], str], _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
    try:
        response.message, response.success = action(), True
        _log.info(response.message)
    except Exception as error:
        # Whatever went wrong with a file, the running map is worth more.
        response.message = str(error)
        _log.error(response.message, exc_info=not isinstance(error, InputError | OSError))
    return response
