"""What others may ask of the node: to reset, save or load its map, and to avoid a view or try it again."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert.messages import xyz
from im2pano3d_ros.ros.node.pipeline import Pipeline

_log = logging.getLogger(__name__)


class Services:
    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._node, self._pipeline = node, pipeline
        self._services = [
            node.create_service(Trigger, f"~/{name}", partial(_answer, action))
            for name, action in {"reset": self._reset, "save": self._save, "load": self._load}.items()
        ]
        self._subscriptions = [
            node.create_subscription(PoseStamped, "~/next_view/reject", self._reject_view, qos(20)),
            node.create_subscription(Empty, "~/next_view/retry", self._retry_views, qos(1)),
        ]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for service in self._services:
            self._node.destroy_service(service)

    def _reset(self) -> str:
        self._pipeline.reset()
        return "The map was reset."

    def _save(self) -> str:
        path = self._map_file()
        path.parent.mkdir(parents=True, exist_ok=True)
        self._pipeline.extrapolator.save(path)
        return f"Saved {path}."

    def _load(self) -> str:
        path = self._map_file()
        self._pipeline.extrapolator.load(path)
        self._pipeline.refresh()
        return f"Loaded {path}. It counts once the robot is localised and live depth agrees with it."

    def _reject_view(self, message: PoseStamped) -> None:
        pipeline, position = self._pipeline, xyz(message.pose.position)
        frame, output_frame = message.header.frame_id.lstrip("/"), pipeline.output_frame
        # With no frame named, it is taken to be that of the views.
        is_same = frame in ("", output_frame) or not output_frame
        output_from_frame = np.eye(4) if is_same else pipeline.assembler.lookup(output_frame, frame)
        if output_from_frame is None:
            _log.warning(
                f"A rejected view is ignored: TF does not link its frame, '{frame}', to '{output_frame}'."
            )
        elif not np.isfinite(position).all():
            _log.warning("A rejected view is ignored: its position is not finite.")
        else:
            pipeline.extrapolator.reject_view((output_from_frame[:2] @ (*position, 1.0)).tolist())
            pipeline.refresh()

    def _retry_views(self, _: Empty) -> None:
        self._pipeline.extrapolator.retry_views()
        self._pipeline.refresh()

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
