"""Labels where a depth camera reads nothing. Glass, screens and dark doors leave no surface to hold them."""

from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock

import numpy as np

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.depth_history import MeasuredSpace
from im2pano3d_ros.mapping.snapshot import LocalScene, Snapshot
from im2pano3d_ros.networks.segmentation.shapes import nearest, world_points

_GRID = 60, 80
_FRAMES = 64
_CELL = 4
"""Canvas pixels to the side of the square that one point labels."""
_IN_WALLS = Label.WINDOW, Label.TV, Label.DOOR
_BESIDE = *_IN_WALLS, Label.WALL, UNLABELLED


class Holes:
    """Remembers them from the last few labelled frames. They stay unobserved: only the label is passed on."""

    def __init__(self) -> None:
        self._found: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_FRAMES)
        self._made: tuple[Snapshot, Snapshot] | None = None
        self._lock = Lock()

    def note(self, frame: Frame) -> None:
        found = _find(frame)
        with self._lock:
            self._found.append(found)

    def over(self, measured: Snapshot) -> Snapshot:
        with self._lock:
            if not self._made or self._made[0] is not measured:
                found, made = [each for each in self._found if len(each[1])], measured
                if found:
                    made = replace(
                        measured, local=_WithHoles(measured.local, tuple(found), measured.map_from_world)
                    )
                self._made = measured, made
            return self._made[1]


def _find(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """World points and their labels, for holes with wall to both sides. They are put in that wall's plane."""
    assert frame.labels is not None
    labels, depth = nearest(frame.labels, _GRID), nearest(frame.depth, _GRID)
    is_hole = ~(depth > 0)
    if not (wanted := is_hole & np.isin(labels, _IN_WALLS)).any():
        return np.zeros((0, 3)), labels[wanted]
    width = _GRID[1]
    left = np.maximum.accumulate(np.where(is_hole, 0, np.arange(width)), axis=1)
    right = np.minimum.accumulate(np.where(is_hole, width - 1, np.arange(width))[:, ::-1], axis=1)[:, ::-1]
    rows, columns = np.nonzero(wanted)
    left, right = left[wanted], right[wanted]
    points = world_points(frame, _GRID)
    # Across the image of a plane, it is inverse depth that is linear.
    near, far = (right - columns) * depth[rows, right], (columns - left) * depth[rows, left]
    with np.errstate(invalid="ignore"):
        between = (near[:, None] * points[rows, left] + far[:, None] * points[rows, right]) / (near + far)[
            :, None
        ]
    kept = (
        np.isfinite(between[:, 0])
        & np.isin(labels[rows, left], _BESIDE)
        & np.isin(labels[rows, right], _BESIDE)
    )
    return between[kept], labels[wanted][kept]


@dataclass(frozen=True, eq=False)
class _WithHoles:
    measured: LocalScene
    found: tuple[tuple[np.ndarray, np.ndarray], ...]
    map_from_world: np.ndarray | None

    @cached_property
    def canvas(self) -> Canvas:
        points, labels = map(np.concatenate, zip(*self.found, strict=True))
        if self.map_from_world is not None:
            points = points @ self.map_from_world[:3, :3].T + self.map_from_world[:3, 3]
        return _draw(self.measured.canvas, points, labels)

    @property
    def space(self) -> MeasuredSpace:
        return self.measured.space

    def canvas_from(self, center: np.ndarray) -> Canvas:
        return self.measured.canvas_from(center)


def _draw(canvas: Canvas, points: np.ndarray, labels: np.ndarray) -> Canvas:
    shape = skybox.shape(skybox.HEIGHT // _CELL)
    rows, columns = skybox.pixels(points - canvas.center, shape[0])
    inside = (rows >= 0) & (rows < shape[0])
    coarse = np.full(shape, UNLABELLED, np.uint8)
    coarse[rows[inside], columns[inside]] = labels[inside]
    return replace(
        canvas, labels=np.where(canvas.observed, canvas.labels, nearest(coarse, canvas.labels.shape))
    )
