"""A report's moments, from what the node publishes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from rclpy.node import Node
from visualization_msgs.msg import MarkerArray

from im2pano3d_ros.display.colorings import PICTURES, ranges
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.offline.report.summary import Moment
from im2pano3d_ros.planning.layout.result import Layout
from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.convert.layout_message import layout_from_message
from im2pano3d_ros.ros.convert.messages import grid_from_message, occupancy_from_grid, view_from_message
from im2pano3d_ros.ros.convert.room_message import object_from_message, place_from_message, xyz
from im2pano3d_ros.ros.demo import harness
from im2pano3d_ros.sensing.backend import stamp_ns
from im2pano3d_ros.sensing.portable import PortableBackend

_COMPLETED = "cloud/completed"
_PREDICTED = (
    "cloud/observed",
    "cloud/predicted",
    "occupancy/predicted",
    "next_view",
    "room",
    *(f"panorama/{name}" for name in (*PICTURES, "probabilities", "observed")),
)
TOPICS = (*_PREDICTED, "layout", _COMPLETED)


class Moments:
    """Collects them from a listener to TOPICS. The node's `cloud_stride` must be 1."""

    def __init__(self, node: Node, listener: harness.Listener, spacing_s: float, completes: bool) -> None:
        self._listener, self._spacing_s, self._completes = listener, spacing_s, completes
        self._kept: list[tuple[dict[str, Any], int]] = []
        self._next_s = -math.inf
        self._path: list[tuple[float, float]] = []
        node.create_subscription(MarkerArray, "im2pano3d/markers", self._follow_robot, qos(10))

    def poll(self, position_s: float) -> None:
        """Keep the present moment, if it is time for another. Its volume and layout may be a little older."""
        latest = self._listener.latest.copy()
        if position_s >= self._next_s and _agree(latest, _PREDICTED) and latest["room"].type:
            self._kept.append((latest, len(self._path)))
            self._next_s = position_s + self._spacing_s

    def is_whole(self) -> bool:
        """Whether every output shows the same moment."""
        latest = self._listener.latest.copy()
        return _agree(latest, TOPICS if self._completes else TOPICS[:-1]) and bool(latest["room"].type)

    def finish(self) -> list[Moment]:
        """Those that were kept, and the present one."""
        last = self._listener.latest.copy()
        earlier = [each for each in self._kept if stamp_ns(each[0]["room"]) < stamp_ns(last["room"])]
        path = np.reshape(self._path, (-1, 2))
        return [_moment(messages, path[:steps]) for messages, steps in (*earlier, (last, len(path)))]

    def _follow_robot(self, markers: MarkerArray) -> None:
        self._path += [
            (each.pose.position.x, each.pose.position.y) for each in markers.markers if each.ns == "robot"
        ]


def _agree(messages: Mapping[str, Any], topics: tuple[str, ...]) -> bool:
    return messages.keys() >= set(topics) and len({stamp_ns(messages[topic]) for topic in topics}) == 1


def _moment(messages: Mapping[str, Any], path: np.ndarray) -> Moment:
    def picture(name: str) -> np.ndarray:
        return PortableBackend().image_to_array(messages[f"panorama/{name}"])

    room, view, observed = messages["room"], messages["next_view"], picture("observed") > 0
    pixels = np.empty(observed.shape, clouds.POINT)
    pixels[observed], pixels[~observed] = (
        _cloud(messages["cloud/observed"]),
        _cloud(messages["cloud/predicted"]),
    )
    points, _, labels = clouds.unpack(pixels.ravel())
    return Moment(
        stamp=stamp_ns(room) / 1e9,
        center=xyz(room.viewpoint),
        floor_z=room.floor_z,
        range_m=ranges(points.reshape(*observed.shape, 3), xyz(room.viewpoint)),
        observed=observed,
        labels=labels.reshape(observed.shape),
        error=pixels["error"],
        pictures={name: picture(name) for name in PICTURES},
        heat_maps=picture("probabilities"),
        hidden=_hidden(_cloud(messages[_COMPLETED])) if _COMPLETED in messages else None,
        occupancy=occupancy_from_grid(grid_from_message(messages["occupancy/predicted"])),
        next_view=view_from_message(view),
        no_view_reason=view.reason,
        objects=[object_from_message(each) for each in room.objects],
        places=[place_from_message(each) for each in room.places],
        room_type=np.asarray(room.type_probabilities),
        layout=layout_from_message(messages["layout"]) if "layout" in messages else Layout(),
        path=path,
    )


def _cloud(message: Any) -> np.ndarray:
    return np.frombuffer(message.data, clouds.POINT)


def _hidden(cloud: np.ndarray) -> Hidden:
    points, _, labels = clouds.unpack(cloud)
    return Hidden(points, labels, cloud["confidence"], 2 * float(cloud["error"].max(initial=0)))
