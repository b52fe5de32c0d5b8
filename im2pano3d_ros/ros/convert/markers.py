"""The robot, its next views, the objects and the layout, for rviz. A guess is violet, and has a question mark."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import shapely
from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.display.labels import is_guess, name_of
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.msg import NextBestView
from im2pano3d_ros.planning.layout.result import Layout, Room
from im2pano3d_ros.planning.objects.results import EDGES, RoomObject
from im2pano3d_ros.ros.convert.messages import planar_pose, point

_BEST = ColorRGBA(r=0.2, g=1.0, b=0.4, a=1.0)
_ALTERNATIVE = ColorRGBA(r=0.2, g=1.0, b=0.4, a=0.35)
_ROBOT = ColorRGBA(r=0.2, g=0.5, b=1.0, a=1.0)
_MEASURED = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_GUESSED = ColorRGBA(r=0.69, g=0.59, b=1.0, a=1.0)
_DOOR = ColorRGBA(r=1.0, g=0.65, b=0.15, a=1.0)
_MOST_OBJECTS = 40
"""The nearest are drawn, so that a whole building's do not slow the node."""
_NAMES_APART_M = 1.2

_Fields = dict[str, Any]


def marker_array(header: Header, shapes: Iterable[_Fields] = ()) -> MarkerArray:
    """These shapes, in place of all earlier ones."""
    markers = (Marker(header=header, id=number, **each) for number, each in enumerate(shapes, 1))
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])


def make_markers(
    view: NextBestView,
    snapshot: Snapshot,
    objects: Sequence[RoomObject],
    rooms: Sequence[Room],
    robot_radius: float,
) -> MarkerArray:
    """The rooms' names are among these, so that no other name covers them."""
    base = planar_pose(snapshot.base_position, snapshot.base_yaw, snapshot.floor_z)
    nearest = sorted(objects, key=lambda each: math.dist(each.center[:2], snapshot.base_position))
    del nearest[_MOST_OBJECTS:]
    names = _names(view, rooms, nearest, snapshot.floor_z)
    return marker_array(view.header, chain(_robot(view, base, robot_radius), map(_box, nearest), names))


def layout_markers(layout: Layout, floor_z: float, header: Header) -> MarkerArray:
    shapes = []
    for group, segments, guessed, color, width_m in (
        ("measured walls", layout.walls, False, _MEASURED, 0.08),
        ("guessed walls", layout.walls, True, _GUESSED, 0.08),
        ("measured doors", layout.doors, False, _DOOR, 0.08),
        ("guessed doors", layout.doors, True, _GUESSED, 0.02),
    ):
        chosen = (each for each in segments if is_guess(each) == guessed)
        if ends := [point((*xy, floor_z + 0.05)) for each in chosen for xy in (each.start, each.end)]:
            shapes.append(_shape(group, Marker.LINE_LIST, (width_m, 0.0, 0.0), color, points=ends))
    return marker_array(header, shapes)


def _robot(view: NextBestView, base: Pose, radius: float) -> Iterator[_Fields]:
    yield _shape("robot", Marker.CYLINDER, (2 * radius, 2 * radius, 0.3), _ROBOT, pose=base)
    if view.found:
        yield _shape("next view", Marker.ARROW, (0.9, 0.16, 0.16), _BEST, pose=view.pose)
    for other in view.alternatives:
        yield _shape("alternatives", Marker.ARROW, (0.4, 0.06, 0.06), _ALTERNATIVE, pose=other.pose)


def _box(found: RoomObject) -> _Fields:
    corners = [point(corner) for corner in found.corners.tolist()]
    ends = [corners[end] for end in EDGES.flat]
    if not found.observed:
        return _shape("guessed objects", Marker.LINE_LIST, (0.02, 0.0, 0.0), _GUESSED, points=ends)
    red, green, blue = (CLASS_COLORS[found.label] / 255).tolist()
    color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    return _shape("measured objects", Marker.LINE_LIST, (0.035, 0.0, 0.0), color, points=ends)


def _names(
    view: NextBestView, rooms: Sequence[Room], objects: Sequence[RoomObject], floor_z: float
) -> Iterator[_Fields]:
    """Where names would overlap, the next view's wins, then a room's, a measured thing's and a larger thing's."""

    def color_of(part: Room | RoomObject) -> ColorRGBA:
        return _GUESSED if is_guess(part) else _MEASURED

    at = view.pose.position
    wanted = [("next view", "next view", (at.x, at.y, floor_z + 1.5), 0.35, _BEST)] * view.found
    for room in rooms:
        inside = shapely.Polygon(room.polygon).representative_point()
        wanted.append(
            ("room types", name_of(room), (inside.x, inside.y, floor_z + 0.6), 0.32, color_of(room))
        )
    for each in sorted(objects, key=lambda each: (is_guess(each), -np.prod(each.size))):
        x, y, z = each.center
        wanted.append(("names", name_of(each), (x, y, z + each.size[2] / 2 + 0.15), 0.22, color_of(each)))
    taken: list[tuple[float, float]] = []
    for group, text, position, height_m, color in wanted:
        if all(math.dist(position[:2], other) > _NAMES_APART_M for other in taken):
            taken.append(position[:2])
            # rviz takes the first size for the width of a space, which is otherwise that of several letters.
            size = 0.4 * height_m, 0.0, height_m
            yield _shape(
                group, Marker.TEXT_VIEW_FACING, size, color, pose=Pose(position=point(position)), text=text
            )


def _shape(group: str, kind: int, size: tuple[float, float, float], color: ColorRGBA, **more: Any) -> _Fields:
    scale = Vector3(x=size[0], y=size[1], z=size[2])
    return {"ns": group, "type": kind, "scale": scale, "color": color, **more}
