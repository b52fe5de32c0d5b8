"""Places that are remembered, and that move with the map when a loop is closed."""

import numpy as np

from im2pano3d_ros.geometry.poses import bearing
from im2pano3d_ros.mapping.snapshot import Anchors, Snapshot


class AnchoredPoints:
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
