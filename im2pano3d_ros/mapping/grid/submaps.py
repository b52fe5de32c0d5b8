"""The free space of each stretch of the path, kept apart so that a loop closure can move it."""

import math

import numpy as np

from im2pano3d_ros.compiled import kernel
from im2pano3d_ros.geometry.poses import level_pose, yaw_of
from im2pano3d_ros.mapping.grid.cells import Corner, Layers, merged


class Submap:
    def __init__(self, position: np.ndarray, odometer_m: float = 0.0) -> None:
        self.start_m = self.end_m = odometer_m
        """The odometer at its first and last frames."""
        self.position = position
        """(3,) where the robot was, in the map frame as it is now."""
        self.bits = np.zeros((0, 0), np.uint8)
        self.bounds = np.array([position[:2]] * 2)
        """The low and high corners (x, y) of a box round it."""
        self._map_from_cell = np.eye(3)

    def fill(self, bits: np.ndarray, corner: np.ndarray, resolution: float) -> None:
        """Keep a copy of `bits`, less their empty margins. `corner` is the low one of cell [0, 0]."""
        rows, columns = np.flatnonzero(bits.any(axis=1)), np.flatnonzero(bits.any(axis=0))
        if len(rows):
            self.bits = bits[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
            x, y = corner + np.array([columns[0], rows[0]]) * resolution
            self._place(np.array([[resolution, 0, x], [0, resolution, y], [0, 0, 1]]))

    def move(self, motion: np.ndarray) -> None:
        self.position = motion[:3, :3] @ self.position + motion[:3, 3]
        if self.bits.size:
            self._place(motion[np.ix_((0, 1, 3), (0, 1, 3))] @ self._map_from_cell)

    def draw(self, layers: Layers, target: np.ndarray, within: np.ndarray | None = None) -> None:
        """Lay it over `target`, which is one of `layers`; if given, only `within` a window."""
        size, cells = layers.resolution, window(layers, *self.bounds)
        if within is not None:
            cells = np.clip(cells, np.tile(within[:2], 2), np.tile(within[2:], 2))
        map_from_target = [
            [size, 0, (layers.column + 0.5) * size],
            [0, size, (layers.row + 0.5) * size],
            [0, 0, 1],
        ]
        _draw(self.bits, np.linalg.solve(self._map_from_cell, np.array(map_from_target)), cells, target)

    def _place(self, map_from_cell: np.ndarray) -> None:
        rows, columns = self.bits.shape
        corners = map_from_cell[:2] @ [[0, 0, columns, columns], [0, rows, 0, rows], [1, 1, 1, 1]]
        self._map_from_cell, self.bounds = map_from_cell, np.array([corners.min(axis=1), corners.max(axis=1)])


def window(layers: Layers, low: Corner, high: Corner) -> np.ndarray:
    """The first column and row of a box, and those past its last, cut to the layers."""
    rows, columns = layers.whole.shape
    ends = zip(
        (*low, *high),
        (layers.column, layers.row, layers.column - 1, layers.row - 1),
        (columns, rows) * 2,
        strict=True,
    )
    return np.array(
        [min(max(math.floor(at / layers.resolution) - first, 0), most) for at, first, most in ends]
    )


def spread(jump: np.ndarray, positions: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Bend a path so that its start stays and its end makes `jump`. Returns a motion for each position.

    `shares` rises from 0 to 1 along the path. An error in heading swings all that follows it, so each
    stretch turns the rest about itself, and what that leaves of the jump is spread evenly.
    """
    yaw = yaw_of(jump)
    turned = level_pose(np.zeros(3), math.pi / 2)[:3, :3] * (1, 1, 0)
    arms = shares[:, None] * positions - np.cumsum(np.diff(shares, prepend=0)[:, None] * positions, axis=0)
    shifts = yaw * arms @ turned.T
    end = positions[-1]
    shifts += shares[:, None] * (jump[:3, :3] @ end + jump[:3, 3] - end - shifts[-1])
    motions = np.array(
        [level_pose(at, yaw * share) for at, share in zip(positions + shifts, shares, strict=True)]
    )
    motions[:, :3, 3] -= np.einsum("nij,nj->ni", motions[:, :3, :3], positions)
    return motions


@kernel
def _draw(bits: np.ndarray, source_from_target: np.ndarray, cells: np.ndarray, target: np.ndarray) -> None:
    (a, b, c), (d, e, f) = source_from_target[0], source_from_target[1]
    for row in range(cells[1], cells[3]):
        for column in range(cells[0], cells[2]):
            x, y = a * column + b * row + c, d * column + e * row + f
            if 0 <= x < bits.shape[1] and 0 <= y < bits.shape[0]:
                target[row, column] = merged(target[row, column], bits[int(y), int(x)])
