"""Places that are remembered, and that move with the map when a loop is closed."""

import math

import numpy as np

from im2pano3d_ros.geometry.poses import bearing
from im2pano3d_ros.mapping.snapshot import Anchors, Snapshot

_TRAIL_STEP_M, _TRAIL_GAP_M, _TRAIL_POINTS = 0.1, 1.0, 5000


class Notes:
    """The newest `most` points, each with a value, and the stamp and version of the snapshot it was noted in."""

    def __init__(self, most: int = 20_000) -> None:
        self._rows, self._most = np.empty((0, 5)), most

    def add(self, points: np.ndarray, snapshot: Snapshot, values: np.ndarray | float = 0.0) -> None:
        rows = np.empty((np.size(points) // 2, 5))
        rows[:, :2], rows[:, 2], rows[:, 3], rows[:, 4] = points, snapshot.stamp, values, snapshot.version
        self._rows = np.vstack([self._rows, rows])[-self._most :]

    def expire(self, stamp: float, age_s: float) -> None:
        self._rows = self._rows[np.abs(self._rows[:, 2] - stamp) <= age_s]

    @property
    def values(self) -> np.ndarray:
        return self._rows[:, 3]

    def points(self, anchors: Anchors) -> np.ndarray:
        return anchors.relocate(self._rows[:, :2], self._rows[:, 4])

    def poses(self, anchors: Anchors) -> tuple[np.ndarray, np.ndarray]:
        """The points, and the values read as headings."""
        return relocate_poses(anchors, self._rows[:, :2], self.values, self._rows[:, 4])


def relocate_poses(
    anchors: Anchors, points: np.ndarray, yaws: np.ndarray, versions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved = anchors.relocate(points, versions)
    ahead = anchors.relocate(points + np.column_stack([np.cos(yaws), np.sin(yaws)]), versions)
    return moved, bearing(ahead - moved)


class Trail:
    """Where the robot has driven, as far as a run of snapshots tells."""

    def __init__(self) -> None:
        self._notes = Notes(_TRAIL_POINTS)

    def up_to(self, snapshot: Snapshot) -> np.ndarray:
        """(N, 2) points, close together."""
        if len(snapshot.trail):
            return snapshot.trail
        points, here = self._notes.points(snapshot.anchors), snapshot.base_position
        gap_m = math.dist(points[-1], here) if len(points) else math.inf
        if gap_m > _TRAIL_GAP_M:
            self._notes.add(here, snapshot)
        elif gap_m >= _TRAIL_STEP_M:
            self._notes.add(np.linspace(points[-1], here, math.ceil(gap_m / _TRAIL_STEP_M) + 1)[1:], snapshot)
        return self._notes.points(snapshot.anchors)
