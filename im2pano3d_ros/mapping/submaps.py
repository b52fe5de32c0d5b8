"""The free space of each stretch of the path, kept apart so that a loop closure can move it."""

import math
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.mapping.cells import Layers, merged
from im2pano3d_ros.mapping.compiled import kernel
from im2pano3d_ros.mapping.poses import level_pose, yaw_of


@dataclass(eq=False)
class Submap:
    start_m: float
    end_m: float
    """The odometer at its first and last frames."""
    position: np.ndarray
    """(3,) where the robot was, in the map frame as it is now."""
    bits: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    corner: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """The low corner (x, y) of `bits`, in the map frame as it was then."""
    now_from_then: np.ndarray = field(default_factory=lambda: np.eye(4))

    def move(self, motion: np.ndarray) -> None:
        self.now_from_then = motion @ self.now_from_then
        self.position = motion[:3, :3] @ self.position + motion[:3, 3]

    def bounds(self, resolution: float) -> tuple[np.ndarray, np.ndarray]:
        """The low and high corners (x, y) of a box round it, now."""
        corners = (
            self.corner + np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.bits.shape[::-1] * resolution
        )
        corners = corners @ self.now_from_then[:2, :2].T + self.now_from_then[:2, 3]
        return corners.min(axis=0), corners.max(axis=0)

    def draw(self, layers: Layers, target: np.ndarray) -> None:
        """Lay it over `target`, which is one of `layers`."""
        size = layers.resolution
        then_from_now = np.linalg.inv(self.now_from_then[np.ix_((0, 1, 3), (0, 1, 3))])
        first_center = (np.array([layers.column, layers.row]) + 0.5) * size
        offset = (then_from_now[:2, :2] @ first_center + then_from_now[:2, 2] - self.corner) / size
        _draw(
            self.bits,
            np.column_stack([then_from_now[:2, :2], offset]),
            window(layers, *self.bounds(size)),
            target,
        )


def window(layers: Layers, low: np.ndarray, high: np.ndarray) -> np.ndarray:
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
