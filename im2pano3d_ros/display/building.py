"""The colours and shapes that the layout is drawn with, in its files and in the report."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import shapely
from shapely.ops import polylabel

from im2pano3d_ros.classes import Label
from im2pano3d_ros.display.meshes import Color
from im2pano3d_ros.geometry.poses import bearing, level_pose
from im2pano3d_ros.planning.layout.result import Layout, Segment
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.planning.results import Pose

GUESS_COLOR: Color = (150, 118, 226)
"""Every picture and model marks guesses in this violet, or in a paler one."""
GUESS_TEXT_COLOR: Color = (106, 69, 189)
INK: Color = (45, 50, 62)
DOOR_COLOR: Color = (185, 121, 63)
PATH_COLOR: Color = (23, 105, 196)
NEXT_VIEW_COLOR: Color = (224, 32, 122)
WALL_COLORS: dict[bool, Color] = {False: (240, 238, 232), True: (208, 194, 244)}
FLOOR_COLORS: dict[bool, Color] = {False: (214, 209, 200), True: (226, 218, 247)}
"""Each under whether the thing is a guess."""
WALL_THICKNESS_M, DOOR_HEIGHT_M = 0.1, 2.05
"""Usual sizes, which are drawn but not measured."""
HIGHEST_CUT_M = 2.2
"""What is higher above the floor is not shown, so that one can look in."""
_USUAL_CEILING_M, _LOWEST_CEILING_M = 2.5, 2.2


class Furnished(Protocol):
    """The fields of a `Prediction` that the layout's files are made from."""

    @property
    def layout(self) -> Layout: ...

    @property
    def objects(self) -> Sequence[RoomObject]: ...

    @property
    def floor_z(self) -> float: ...

    @property
    def points(self) -> np.ndarray: ...

    @property
    def labels(self) -> np.ndarray: ...


def wall_height(building: Furnished) -> float:
    """That of the ceiling in the panorama, whether it was measured or predicted."""
    heights = building.points[building.labels == Label.CEILING, 2] - building.floor_z
    return max(float(np.median(heights)), _LOWEST_CEILING_M) if len(heights) else _USUAL_CEILING_M


def length_of(segment: Segment) -> float:
    return float(np.linalg.norm(segment.end - segment.start))


def main_direction(layout: Layout) -> float:
    """The yaw to which most of the walls' length is parallel or square, along the building's longer side."""
    runs = np.reshape([wall.end - wall.start for wall in layout.walls], (-1, 2))
    if not len(runs):
        return 0.0
    lengths, turns = np.linalg.norm(runs, axis=1), np.exp(4j * bearing(runs))
    agrees = abs(turns[:, None] - turns) < 0.2
    yaw = float(np.angle((agrees * lengths)[(agrees @ lengths).argmax()] @ turns) / 4)
    ends = np.vstack([(wall.start, wall.end) for wall in layout.walls])
    along, across = np.ptp(ends @ level_pose(np.zeros(3), yaw)[:2, :2], axis=0)
    return yaw + np.pi / 2 if across > 1.2 * along else yaw


def middle_of(shape: shapely.Geometry, tolerance: float) -> np.ndarray:
    """(2,) the point of a shape's largest part that is farthest from its edges, which is where a name goes."""
    parts = shapely.get_parts(shape.buffer(tolerance))
    return np.array(polylabel(max(parts, key=lambda part: part.area), tolerance).coords[0])


def view_fan(view: Pose) -> np.ndarray:
    """(N, 2) a polygon that shows which way a view faces."""
    angles = view.yaw + np.linspace(-0.6, 0.6, 9)
    return view.position + np.vstack([(0, 0), np.column_stack([np.cos(angles), np.sin(angles)])])


def slab_corners(segment: Segment, low_z: float, high_z: float, overhang_m: float = 0.0) -> np.ndarray:
    """(8, 3) for `meshes.box`: a piece of wall along a segment. Half its thickness of overhang closes a corner."""
    along = (segment.end - segment.start) / max(length_of(segment), 1e-9)
    left = np.array([-along[1], along[0]]) * WALL_THICKNESS_M / 2
    start, end = segment.start - overhang_m * along, segment.end + overhang_m * along
    return np.array(
        [(*xy, z) for z in (low_z, high_z) for xy in (start - left, end - left, end + left, start + left)]
    )
