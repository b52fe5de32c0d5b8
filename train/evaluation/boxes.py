"""Whether a box is really there, and which true things have one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, Label
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.planning.objects.results import OBJECT_LABELS, RoomObject
from im2pano3d_train.evaluation.study import Table

_MARGIN_M, _GUESS_MARGIN_M = 0.1, 0.3
_LEAST_SHARE = 0.25
_FINDABLE_M2 = 0.1
"""A true thing counts once this much of it was seen, as it faces the camera."""


def points_inside(box: RoomObject, points: np.ndarray) -> np.ndarray:
    """Indices of the (N, 3) points that lie in a box."""
    half = box.size / 2 + (_MARGIN_M if box.observed else _GUESS_MARGIN_M)
    near = np.flatnonzero(abs(points[:, 0] - box.center[0]) < np.hypot(*half[:2]))
    return near[(abs((points[near] - box.center) @ skybox.rotation(box.yaw)) < half).all(axis=1)]


class TrueSurface:
    """The points of a true panorama, but for the floor and the ceiling, which every box may touch."""

    def __init__(self, truth: Canvas) -> None:
        self.kept = truth.observed & (truth.labels >= Label.WALL)
        range_m = truth.range_m[self.kept]
        self.points, self.labels = (
            truth.center + truth.rays[self.kept] * range_m[:, None],
            truth.labels[self.kept],
        )
        focal = skybox.face_intrinsics(len(truth.rays))[0, 0]
        self.areas_m2 = (range_m / focal) ** 2 * skybox.forwardness(len(truth.rays))[self.kept] ** 3

    def holds(self, box: RoomObject) -> bool:
        """Whether its class is a quarter of the surface in the box, and no less than any other kind of thing."""
        inside = points_inside(box, self.points)
        areas = np.bincount(self.labels[inside], self.areas_m2[inside], len(CLASS_NAMES))
        return bool(
            areas[box.label] > _LEAST_SHARE * areas.sum()
            and areas[box.label] >= areas[Label.WALL + 1 :].max()
        )


class BoxTally:
    """Pools the boxes that are drawn as measured."""

    def __init__(self) -> None:
        self._boxes: list[tuple[int, float, bool]] = []
        self._things: Counter[tuple[int, bool]] = Counter()

    def add(
        self,
        objects: Sequence[RoomObject],
        truth: Canvas,
        seen: np.ndarray,
        instances: np.ndarray | None = None,
    ) -> None:
        """`instances` numbers the thing that each pixel of `truth` shows."""
        surface = TrueSurface(truth)
        boxed = np.zeros(len(surface.points), bool)
        for box in (each for each in objects if each.observed):
            self._boxes.append((box.label, box.confidence, is_there := surface.holds(box)))
            inside = points_inside(box, surface.points)
            boxed[inside] |= is_there & (surface.labels[inside] == box.label)
        if instances is None:
            return
        numbers, seen_m2 = (
            instances[surface.kept],
            surface.areas_m2 * (seen[surface.kept] & (surface.labels > Label.WALL)),
        )
        totals, found = np.bincount(numbers, seen_m2), np.bincount(numbers, seen_m2 * boxed)
        for number in np.flatnonzero(totals >= _FINDABLE_M2):
            label = np.bincount(surface.labels, seen_m2 * (numbers == number)).argmax()
            self._things[int(label), bool(found[number] >= _LEAST_SHARE * totals[number])] += 1

    def table(self) -> Table:
        rows = {"all": OBJECT_LABELS} | {CLASS_NAMES[label]: (label,) for label in OBJECT_LABELS}
        return {name: self._row(labels) for name, labels in rows.items()}

    def _row(self, labels: Sequence[int]) -> dict[str, float]:
        boxes = np.array([row[1:] for row in self._boxes if row[0] in labels]).reshape(-1, 2)
        confidence, there = boxes.mean(axis=0) if len(boxes) else (np.nan, np.nan)
        found, missed = (sum(self._things[label, is_found] for label in labels) for is_found in (True, False))
        row = {"boxes": len(boxes), "really there": there, "mean confidence": confidence}
        return row | ({"things seen": found + missed, "found": found} if self._things else {})
