"""The robot, its next views and the room's objects, for rviz."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from im2pano3d_ros.classes import CLASS_COLORS, ROOM_TYPES
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.msg import NextBestView
from im2pano3d_ros.planning.objects.results import EDGES, RoomObject
from im2pano3d_ros.prediction import Prediction
from im2pano3d_ros.ros.convert.messages import planar_pose
from im2pano3d_ros.ros.convert.room_message import point

_BEST = ColorRGBA(r=1.0, g=0.2, b=0.6, a=1.0)
_ALTERNATIVE = ColorRGBA(r=1.0, g=0.7, b=0.2, a=0.6)
_ROBOT = ColorRGBA(r=0.2, g=0.5, b=1.0, a=0.7)
_TEXT = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_MOST_OBJECTS = 40
"""The nearest are drawn, so that a whole building's do not slow the node."""

_Fields = dict[str, Any]


def no_markers(header: Header) -> MarkerArray:
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def make_markers(
    view: NextBestView, snapshot: Snapshot, prediction: Prediction | None, robot_radius: float
) -> MarkerArray:
    base = planar_pose(snapshot.base_position, snapshot.base_yaw, snapshot.canvas.floor_z)
    shapes: Iterable[_Fields] = chain(
        _robot(view, base, robot_radius), _room(prediction) if prediction else ()
    )
    markers = no_markers(view.header)
    markers.markers.extend(
        Marker(header=view.header, id=number, **each) for number, each in enumerate(shapes, 1)
    )
    return markers


def _robot(view: NextBestView, base: Pose, radius: float) -> Iterator[_Fields]:
    yield _shape("robot", Marker.CYLINDER, (2 * radius, 2 * radius, 0.05), _ROBOT, pose=base)
    if view.found:
        yield _shape("next view", Marker.ARROW, (0.7, 0.12, 0.12), _BEST, pose=view.pose)
    for other in view.alternatives:
        yield _shape("alternatives", Marker.ARROW, (0.4, 0.06, 0.06), _ALTERNATIVE, pose=other.pose)


def _room(prediction: Prediction) -> Iterator[_Fields]:
    above = planar_pose(prediction.center, 0.0, prediction.center[2] + 0.5)
    yield _text("room type", f"{ROOM_TYPES[prediction.room_type.argmax()]}?", above, 0.25)
    nearest = sorted(prediction.objects, key=lambda each: math.dist(each.center, prediction.center))
    for each in nearest[:_MOST_OBJECTS]:
        yield from _object(each)


def _object(found: RoomObject) -> Iterator[_Fields]:
    """A guess has thin, faint lines and a question mark."""
    group, width_m, alpha = ("measured", 0.035, 1.0) if found.observed else ("guessed", 0.012, 0.6)
    red, green, blue = (CLASS_COLORS[found.label] / 255).tolist()
    corners = [point(corner) for corner in found.corners.tolist()]
    color, ends = ColorRGBA(r=red, g=green, b=blue, a=alpha), [corners[end] for end in EDGES.flat]
    yield _shape(f"{group} objects", Marker.LINE_LIST, (width_m, 0.0, 0.0), color, points=ends)
    top = planar_pose(found.center, 0.0, found.center[2] + found.size[2] / 2 + 0.12)
    yield _text("names", found.name if found.observed else f"{found.name}?", top, 0.16)


def _text(group: str, text: str, pose: Pose, height_m: float) -> _Fields:
    return _shape(group, Marker.TEXT_VIEW_FACING, (0.0, 0.0, height_m), _TEXT, pose=pose, text=text)


def _shape(group: str, kind: int, size: tuple[float, float, float], color: ColorRGBA, **more: Any) -> _Fields:
    return {
        "ns": group,
        "type": kind,
        "scale": Vector3(x=size[0], y=size[1], z=size[2]),
        "color": color,
        **more,
    }
