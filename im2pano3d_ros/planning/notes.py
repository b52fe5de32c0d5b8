"""Places that are remembered, and that move with the map when a loop is closed."""

import math

import numpy as np

from im2pano3d_ros.geometry.poses import bearing
from im2pano3d_ros.mapping.snapshot import Anchors, Snapshot

_TRAIL_STEP_M, _TRAIL_GAP_M, _TRAIL_POINTS = 0.1, 1.0, 5000


class Notes:
    """Points, each with a value, and the stamp and version of the snapshot in which it was noted."""

    def __init__(self, most: int = 100_000) -> None:
        self._rows, self._most = np.empty((0, 5)), most
        self._relocated: tuple[Anchors, np.ndarray, np.ndarray] | None = None

    def add(self, points: np.ndarray, snapshot: Snapshot, values: np.ndarray | float = 0.0) -> None:
        rows = np.empty((np.size(points) // 2, 5))
        rows[:, :2], rows[:, 2], rows[:, 3], rows[:, 4] = points, snapshot.stamp, values, snapshot.version
        self._rows = np.vstack([self._rows, rows])[-self._most :]

    def forget_before(self, stamp: float) -> None:
        if (self._rows[:, 2] < stamp).any():
            self._rows = self._rows[self._rows[:, 2] >= stamp]

    @property
    def values(self) -> np.ndarray:
        return self._rows[:, 3]

    def points(self, anchors: Anchors) -> np.ndarray:
        """The same array until the notes or the anchors change."""
        last, rows = self._relocated, self._rows
        if not (last and last[0] is anchors and last[1] is rows):
            last = self._relocated = anchors, rows, anchors.relocate(rows[:, :2], rows[:, 4])
        return last[2]

    def yaws(self, anchors: Anchors) -> np.ndarray:
        """The values, read as headings."""
        return relocate_poses(anchors, self._rows[:, :2], self.values, self._rows[:, 4])[1]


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
        points, here = self._notes.points(snapshot.anchors), snapshot.base_position
        gap_m = math.dist(points[-1], here) if len(points) else math.inf
        if gap_m > _TRAIL_GAP_M:
            self._notes.add(here, snapshot)
        elif gap_m >= _TRAIL_STEP_M:
            self._notes.add(np.linspace(points[-1], here, math.ceil(gap_m / _TRAIL_STEP_M) + 1)[1:], snapshot)
        return points
