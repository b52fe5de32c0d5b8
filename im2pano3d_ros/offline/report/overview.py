"""overview.png: one moment in one picture, for a slide or a message."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, Label
from im2pano3d_ros.display.colorings import UNSEEN
from im2pano3d_ros.offline.report import dollhouse
from im2pano3d_ros.offline.report.summary import Moment
from im2pano3d_ros.planning.objects.results import EDGES

_WIDTH, _ROOM_HEIGHT, _PANORAMA_HEIGHT, _GAP, _LEGEND_HEIGHT = 640, 440, 256, 12, 24
_BACKGROUND, _TEXT = (20, 22, 28), (236, 238, 242)
_ELEVATION, _ASIDE = np.radians(48), np.radians([25, -25])
_FINE = 2
"""The room is drawn this many times too large and then shrunk, which smooths its edges."""
_SIZE = np.array([_WIDTH, _ROOM_HEIGHT]) * _FINE


def write_overview(path: Path, moment: Moment) -> None:
    """What was measured on the left, and the whole room on the right; each in 3D and as a panorama."""
    room = _Room(moment)
    seen = np.where(moment.observed[..., None], dollhouse.measured_colors(moment), UNSEEN)
    whole = dollhouse.shaded(moment.pictures["labels"], moment.pictures["normals"])
    halves = {
        "What the camera saw": (room.draw(seen, predicted=False), seen),
        "The whole room as predicted, by class": (room.draw(whole, predicted=True), whole),
    }
    legend_top = _ROOM_HEIGHT + _PANORAMA_HEIGHT + 2 * _GAP
    page = Image.new("RGB", (2 * _WIDTH + 3 * _GAP, legend_top + _LEGEND_HEIGHT + _GAP // 2), _BACKGROUND)
    pen = ImageDraw.Draw(page)
    for number, (title, (view, panorama)) in enumerate(halves.items()):
        left = _GAP + number * (_WIDTH + _GAP)
        page.paste(view, (left, _GAP))
        page.paste(Image.fromarray(panorama), (left, _GAP + _ROOM_HEIGHT))
        pen.rectangle((left, 0, left + _WIDTH, 3 * _GAP + 4), _BACKGROUND)
        pen.text((left + 2, _GAP), title, _TEXT, ImageFont.load_default(20))
    for number, (name, color) in enumerate(zip(CLASS_NAMES, CLASS_COLORS.tolist(), strict=True)):
        left = _GAP + number * 2 * _WIDTH // len(CLASS_NAMES)
        pen.rectangle((left, legend_top, left + 16, legend_top + 16), tuple(color), (90, 94, 104))
        pen.text((left + 23, legend_top + 8), name, _TEXT, ImageFont.load_default(16), "lm")
    page.save(path, compress_level=3)


class _Room:
    """The dollhouse from above and to one side, so that both what was seen and what lies behind it show."""

    def __init__(self, moment: Moment) -> None:
        self._moment, self._house = moment, dollhouse.build(moment)
        x, y, _ = dollhouse.rays()[self._house.quads == dollhouse.OBSERVED].sum(axis=0)
        shown = np.vstack([self._house.points[self._house.quads > 0][::5], moment.center])
        views = (_view(shown, np.arctan2(y, x) + aside) for aside in _ASIDE)
        self._axes, self._middle, self._scale = max(views, key=lambda view: view[2])

    def draw(self, panorama: np.ndarray, predicted: bool) -> Image.Image:
        """In the colours of `panorama`."""
        chosen = self._house.quads > 0 if predicted else self._house.quads == dollhouse.OBSERVED
        quads = dollhouse.corners(self._house.points)[:, chosen].swapaxes(0, 1)
        colors = panorama[:: dollhouse.STRIDE, :: dollhouse.STRIDE][chosen]
        if predicted and self._moment.hidden:
            faces, labels = dollhouse.voxel_faces(self._moment.hidden, self._moment.floor_z)
            # The panorama has the walls already, and its own do not block the view.
            kept = ~np.isin(labels, (Label.CEILING, Label.WALL, Label.WINDOW, Label.DOOR))
            kept &= self._is_indoors(faces[:, 0])
            faces, labels = faces[kept], labels[kept]
            quads, colors = np.vstack([quads, faces]), np.vstack([colors, _lit(faces, CLASS_COLORS[labels])])

        picture = Image.new("RGB", tuple(_SIZE.tolist()), _BACKGROUND)
        pen = ImageDraw.Draw(picture)
        ground = dollhouse.ground(self._moment)
        self._paint(pen, ground, np.tile(dollhouse.GROUND_COLOR, (len(ground), 1)))
        self._paint(pen, quads, colors)
        if predicted:
            self._draw_objects(pen)
        return picture.reduce(_FINE)

    def _is_indoors(self, points: np.ndarray) -> np.ndarray:
        """Whether each is no farther out than the panorama reaches on its bearing."""
        around, own = ((each - self._moment.center) @ (1, 1j, 0) for each in (self._house.points, points))
        return abs(own) < np.interp(
            np.angle(own), np.angle(around[0]), abs(around).max(axis=0), period=2 * np.pi
        )

    def _paint(self, pen: ImageDraw.ImageDraw, quads: np.ndarray, colors: np.ndarray) -> None:
        """Farthest first. Those that face away, such as the nearest walls, are left out."""
        ahead = self._axes[:, 2]
        facing = np.flatnonzero(_normals(quads) @ ahead < 0)
        order = facing[np.argsort(-quads[facing].mean(axis=1) @ ahead)]
        outlines = self._on_page(quads[order]).reshape(-1, 8)
        for outline, color in zip(outlines, colors[order].tolist(), strict=True):
            pen.polygon(outline.tolist(), tuple(color))

    def _draw_objects(self, pen: ImageDraw.ImageDraw) -> None:
        font, shown = (
            ImageFont.load_default(14 * _FINE),
            [each for each in self._moment.objects if each.in_view],
        )
        for each in shown:
            for edge in self._on_page(each.corners)[EDGES]:
                pen.line(edge.ravel().tolist(), _TEXT, _FINE)
        for each in shown:
            top, name = (
                self._on_page(each.corners[4:].mean(axis=0)).tolist(),
                each.name + "?" * (not each.observed),
            )
            pen.text(tuple(top), name, _TEXT, font, "mm", stroke_width=_FINE, stroke_fill=_BACKGROUND)

    def _on_page(self, points: np.ndarray) -> np.ndarray:
        return (points @ self._axes[:, :2] - self._middle) * self._scale + _SIZE * (0.5, 0.53)


def _view(points: np.ndarray, yaw: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The axes (right, down, ahead), the middle and the pixels a metre of a view that the points fill."""
    right = np.array([np.sin(yaw), -np.cos(yaw), 0])
    ahead = np.array([np.cos(yaw), np.sin(yaw), -np.tan(_ELEVATION)]) * np.cos(_ELEVATION)
    axes = np.column_stack([right, np.cross(ahead, right), ahead])
    low, high = np.percentile(points @ axes[:, :2], [0.05, 99.95], axis=0)
    return axes, (low + high) / 2, (_SIZE * (0.96, 0.84) / np.maximum(high - low, 1)).min()


def _normals(quads: np.ndarray) -> np.ndarray:
    return np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1])


def _lit(faces: np.ndarray, colors: np.ndarray) -> np.ndarray:
    return dollhouse.shaded(colors, 128 + 127 * np.sign(_normals(faces)))
