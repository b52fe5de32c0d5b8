"""The layout as a dimensioned floor plan in SVG: layout.svg, and the report's plan."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.display.building import (
    DOOR_COLOR,
    GUESS_COLOR,
    GUESS_TEXT_COLOR,
    INK,
    WALL_THICKNESS_M,
    Furnished,
    length_of,
    main_direction,
    middle_of,
)
from im2pano3d_ros.display.colorings import css
from im2pano3d_ros.display.labels import NUDGES, LabelPlacer, is_guess, name_of
from im2pano3d_ros.geometry.poses import level_pose, yaw_of
from im2pano3d_ros.planning.layout.result import Room, Segment

_SIDE_PX, _LEAST_PX_PER_M, _MOST_PX_PER_M = 820, 40, 130
_MARGIN_PX, _LEAST_WIDTH_PX = 76, 640
_FONT_PX = {"room": 14, "object": 11, "length": 10.5}
_LETTER_WIDTH, _LINE_HEIGHT = 0.6, 1.25
"""As shares of the font's size. The first is generous, since the reader's machine chooses the font."""
_SHORTEST_DIMENSIONED_M = 0.5
_DETAILED_PX_PER_M = 25
"""At a smaller scale, lengths and the names of small rooms would hide the walls."""

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
)


class Sheet:
    """Where things lie on the page, in pixels with y downwards. It is turned so that most walls are square to it."""

    def __init__(
        self, yaw: float, shown: np.ndarray, side_px: int = _SIDE_PX, least_px_per_m: int = _LEAST_PX_PER_M
    ) -> None:
        """`shown` is (N, 2) points that must be on the page."""
        self.yaw, axes = yaw, level_pose(np.zeros(3), yaw)[:2, :2] * (1, -1)
        turned = (shown if len(shown) else np.zeros((1, 2))) @ axes
        span_m = np.ptp(turned, axis=0)
        self.px_per_m = float(np.clip(side_px / max(*span_m, 1), least_px_per_m, _MOST_PX_PER_M))
        self.size = np.ceil(np.maximum(span_m * self.px_per_m + 2 * _MARGIN_PX, (_LEAST_WIDTH_PX, 0)))
        self._axes = axes * self.px_per_m
        self._shift = self.size / 2 - (turned.min(axis=0) + span_m / 2) * self.px_per_m

    def of_frame(self, own_from_other: np.ndarray) -> "Sheet":
        """The same page, for points that are given in another frame."""
        other = copy(self)
        other._axes, other._shift = own_from_other[:2, :2].T @ self._axes, self.at(own_from_other[:, 3])
        other.yaw = self.yaw - yaw_of(own_from_other)
        return other

    def at(self, points: np.ndarray) -> np.ndarray:
        return points[..., :2] @ self._axes + self._shift

    def points(self, points: Sequence[np.ndarray] | np.ndarray) -> str:
        """As the attribute of a polygon or polyline."""
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in self.at(np.array(points)))


class _Label(NamedTuple):
    kind: str
    lines: Sequence[str]
    middle: np.ndarray
    is_guess: bool
    degrees: float = 0.0


def outline_points(building: Furnished) -> np.ndarray:
    """(N, 2) the corners of everything in a drawing."""
    rooms = (room.polygon for room in building.layout.rooms)
    return np.vstack([_ends(building), *rooms, *(each.corners[:4, :2] for each in building.objects)])


def draw_layout(
    building: Furnished, sheet: Sheet | None = None, underlay: str = "", overlay: str = ""
) -> str:
    """`underlay` and `overlay` are more SVG elements, which go under and over the walls."""
    sheet = sheet or Sheet(main_direction(building.layout), outline_points(building))
    ends = sheet.at(_ends(building))
    return _TEMPLATES.get_template("layout.svg").render(
        sheet=sheet,
        layout=building.layout,
        objects=[(each, css(CLASS_COLORS[each.label])) for each in building.objects],
        labels=list(_labels(building, sheet)),
        extent=(ends.min(axis=0), ends.max(axis=0)) if len(ends) else None,
        wall_px=max(WALL_THICKNESS_M * sheet.px_per_m, 3),
        font_px=_FONT_PX,
        line_height=_LINE_HEIGHT,
        ink=css(INK),
        violet=css(GUESS_COLOR),
        dark_violet=css(GUESS_TEXT_COLOR),
        brown=css(DOOR_COLOR),
        is_guess=is_guess,
        name_of=name_of,
        length_of=length_of,
        degrees=math.degrees,
        underlay=underlay,
        overlay=overlay,
    )


def _ends(building: Furnished) -> np.ndarray:
    segments = *building.layout.walls, *building.layout.doors
    return np.reshape([(each.start, each.end) for each in segments], (-1, 2))


def _labels(building: Furnished, sheet: Sheet) -> Iterator[_Label]:
    """Those for which there is room: rooms first, then objects, then lengths, each from the largest down."""
    placer, layout = LabelPlacer(sheet.size), building.layout
    is_detailed = sheet.px_per_m >= _DETAILED_PX_PER_M
    footprints = shapely.union_all([shapely.Polygon(sheet.at(each.corners[:4])) for each in building.objects])
    for room in sorted(layout.rooms, key=lambda room: -shapely.Polygon(room.polygon).area):
        lines, middle = _room_label(room, sheet, footprints)
        size = _size("room", lines)
        fits = is_detailed or shapely.Polygon(sheet.at(room.polygon)).area > 2 * size[0] ** 2
        if fits and (found := placer.place(size, middle + NUDGES * size / 2)) is not None:
            yield _Label("room", lines, found, is_guess(room))
    for each in sorted(building.objects, key=lambda each: (is_guess(each), -each.size[0] * each.size[1])):
        size = _size("object", [name_of(each)])
        if (found := placer.place(size, sheet.at(each.center) + NUDGES * size)) is not None:
            yield _Label("object", [name_of(each)], found, is_guess(each))
    for segment in sorted((*layout.walls, *layout.doors) if is_detailed else (), key=length_of, reverse=True):
        if length_of(segment) >= _SHORTEST_DIMENSIONED_M and (label := _length_label(segment, sheet, placer)):
            yield label


def _room_label(room: Room, sheet: Sheet, footprints: shapely.Geometry) -> tuple[list[str], np.ndarray]:
    """Its lines, and the middle of the room's widest clear floor."""
    shape = shapely.Polygon(sheet.at(room.polygon)).buffer(0)
    if shape.is_empty:
        return [name_of(room)], sheet.at(room.polygon[0])
    clear = shape.difference(footprints)
    area = f"{shape.area / sheet.px_per_m**2:.1f} m²"
    return [name_of(room), area], middle_of(shape if clear.area < shape.area / 4 else clear, tolerance=3)


def _length_label(segment: Segment, sheet: Sheet, placer: LabelPlacer) -> _Label | None:
    """Along the segment, on the side that is farther from the page's middle if there is room."""
    lines, (start, end) = [f"{length_of(segment):.2f} m"], sheet.at(np.array([segment.start, segment.end]))
    degrees = (
        math.degrees(math.atan2(*(end - start)[::-1])) + 100
    ) % 180 - 100  # So that it is not upside down.
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    size = _size("length", lines)
    aside = np.array([-sin, cos]) * (WALL_THICKNESS_M * sheet.px_per_m / 2 + size[1] * 0.7)
    aside *= 1 if aside @ (start - sheet.size / 2) > 0 else -1
    choices = (start + share * (end - start) + side * aside for share in (0.5, 0.3, 0.7) for side in (1, -1))
    found = placer.place(np.abs([(cos, sin), (sin, cos)]) @ size, choices)
    return None if found is None else _Label("length", lines, found, is_guess(segment), degrees)


def _size(kind: str, lines: Sequence[str]) -> np.ndarray:
    return _FONT_PX[kind] * np.array([_LETTER_WIDTH * max(map(len, lines)), _LINE_HEIGHT * len(lines)]) + 2
