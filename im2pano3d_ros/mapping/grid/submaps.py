"""What each stretch of the path measured, and how such submaps are put together as a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import index, kernel
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.clearing import DRIFT
from im2pano3d_ros.mapping.depth.view import rotate, transform
from im2pano3d_ros.mapping.grid import tiles
from im2pano3d_ros.mapping.grid.cells import merged
from im2pano3d_ros.mapping.grid.nodes import NUMBERED, new_nodes
from im2pano3d_ros.mapping.grid.obstacles import OBSTACLE_POINT
from im2pano3d_ros.mapping.grid.tiles import Box

REMOVAL = np.dtype([("by", "i8"), ("x", "f8"), ("y", "f8")])
"""The node whose frames cleared or replaced an obstacle point, and where in the map frame they then found it."""
_NOBODY = -(2**62)
_SAME_PLACE_M = 0.3
"""Once two submaps have moved further apart than this, what one removed from the other comes back."""


@dataclass(frozen=True, eq=False)
class Submap:
    """Its own frame has its origin at the low corner of cell [0, 0]."""

    node: int
    """The number of the node that it moves with."""
    unmoved_pose: np.ndarray
    """(4, 4) its pose in the map frame, before the node's motion."""
    bits: np.ndarray
    """Its cells, without their obstacles."""
    points: np.ndarray
    """Its obstacles."""
    removals: np.ndarray
    """One for each point. Only these, and the points' `doubt`, ever change."""

    @classmethod
    def at(cls, node: int, corner: np.ndarray, bits: np.ndarray, points: np.ndarray) -> "Submap":
        """One whose origin is at (x, y), and from which nothing has been removed."""
        removals = np.zeros(len(points), REMOVAL)
        removals["by"] = _NOBODY
        return cls(node, level_pose(np.append(corner, 0), 0), bits, points, removals)


class Gathered(NamedTuple):
    """Obstacle points from several submaps."""

    points: np.ndarray
    owners: list[Submap]
    ends: np.ndarray
    """Where each owner's points end."""
    indices: np.ndarray
    """Each point's place in its owner."""


class PlacedSubmaps:
    """The submaps of some rows of a table of nodes, oldest first, where that table puts them."""

    def __init__(
        self, submaps: Sequence[Submap], nodes: np.ndarray, chosen: np.ndarray, resolution: float
    ) -> None:
        rows = np.searchsorted(nodes["number"], [submap.node for submap in submaps])
        self.submaps = [submaps[each] for each in np.flatnonzero(chosen[rows]).tolist()]
        self.rows = rows = rows[chosen[rows]]
        self.resolution, self._nodes = resolution, nodes
        self._poses = nodes["motion"][rows] @ np.reshape([s.unmoved_pose for s in self.submaps], (-1, 4, 4))
        self._removers = np.where(chosen[-NUMBERED:, None, None], nodes["motion"][-NUMBERED:], np.nan)

        sizes = np.reshape([submap.bits.shape[::-1] for submap in self.submaps], (-1, 1, 2))
        sides = self._poses[:, :2, :2] * sizes
        origins = self._poses[:, :2, 3] / resolution
        low, high = origins + sides.clip(max=0).sum(axis=2), origins + sides.clip(min=0).sum(axis=2)
        self.boxes = np.hstack([np.floor(low + 1e-6), np.ceil(high - 1e-6)]).astype(np.int64)
        """(N, 4) a `Box` round each."""

    def overlapping(self, box: Box) -> np.ndarray:
        return np.flatnonzero(((self.boxes[:, :2] < box[2:]) & (self.boxes[:, 2:] > box[:2])).all(axis=1))

    def draw(self, box: Box) -> np.ndarray:
        """The cells of a box, obstacles included."""
        bits = self._free_space(box)
        _mark_obstacles(self.gather(box).points, self.resolution, bits)
        return bits

    def gather(self, box: Box) -> Gathered:
        """The points that stand in a box, measured from its low corner."""
        found, box_from_map = self.overlapping(box), self._box_from_map(box)
        owners = [self.submaps[each] for each in found]
        most = sum(len(owner.points) for owner in owners)
        points, indices = np.empty(most, OBSTACLE_POINT), np.empty(most, np.int64)
        size = np.array(box.shape[::-1]) * self.resolution
        removers = box_from_map @ self._removers, int(self._nodes["number"][-len(self._removers)])
        ages_m = self._nodes["slack_m"][self.rows[found]] / DRIFT
        ends = [0]
        for owner, pose, age_m in zip(owners, box_from_map @ self._poses[found], ages_m, strict=True):
            source = owner.points, owner.removals
            ends.append(_gather(*source, pose, age_m, size, *removers, points, indices, ends[-1]))
        return Gathered(points[: ends[-1]], owners, np.array(ends[1:], np.int64), indices[: ends[-1]])

    def merge(self) -> list[Submap]:
        """The same evidence in blocks that do not overlap. Each moves with the oldest node that it draws on."""
        blocks = []
        for box in tiles.in_blocks(self.boxes, self.resolution):
            bits, (points, owners, ends, indices) = self._free_space(box), self.gather(box)
            if len(points) or bits.any():
                node = self._nodes[self.rows[self.overlapping(box)].min()]
                pose = np.linalg.inv(self._box_from_map(box) @ node["motion"])
                parts = zip(owners, np.split(indices, ends[:-1]), strict=True)
                removals = np.concatenate([owner.removals.take(part) for owner, part in parts])
                blocks.append(Submap(int(node["number"]), pose, bits, points.copy(), removals))
        return blocks

    def flattened(self) -> list[Submap]:
        """As `merge`, but free of the table of nodes: the blocks are not turned, and belong to node 0."""
        boxes = tiles.in_blocks(self.boxes, self.resolution)
        parts = ((box, self._free_space(box), self.gather(box).points) for box in boxes)
        return [
            Submap.at(0, np.array(box[:2]) * self.resolution, bits, points.copy())
            for box, bits, points in parts
            if len(points) or bits.any()
        ]

    def _box_from_map(self, box: Box) -> np.ndarray:
        return level_pose(np.array([box.left, box.bottom, 0]) * -self.resolution, 0)

    def _free_space(self, box: Box) -> np.ndarray:
        bits, found = np.zeros(box.shape, np.uint8), self.overlapping(box)
        poses = (self._box_from_map(box) @ self._poses[found])[:, [0, 1, 3]][:, :, [0, 1, 3]]
        poses[:, :2, 2] /= self.resolution
        parts = self.boxes[found].clip(box[:2] * 2, box[2:] * 2) - box[:2] * 2
        for each, submap_from_box, part in zip(found, np.linalg.inv(poses), parts, strict=True):
            _draw(self.submaps[each].bits, submap_from_box, part, bits)
        return bits


def place_unmoved(submaps: Sequence[Submap], resolution: float) -> PlacedSubmaps:
    """Submaps of node 0, where they were made."""
    return PlacedSubmaps(submaps, new_nodes(np.zeros((1, 3))), np.ones(1, bool), resolution)


@kernel
def _draw(bits: np.ndarray, source_from_target: np.ndarray, part: np.ndarray, target: np.ndarray) -> None:
    (a, b, c), (d, e, f) = source_from_target[0], source_from_target[1]
    for row in range(part[1], part[3]):
        x0, y0 = 0.5 * a + b * (row + 0.5) + c, 0.5 * d + e * (row + 0.5) + f
        for column in range(part[0], part[2]):
            x, y = x0 + a * column, y0 + d * column
            if 0 <= x < bits.shape[1] and 0 <= y < bits.shape[0]:
                at = index(row), index(column)
                target[at] = merged(target[at], bits[index(int(y)), index(int(x))])


@kernel
def _gather(
    points: np.ndarray,
    removals: np.ndarray,
    pose: np.ndarray,
    age_m: float,
    size: np.ndarray,
    removers: np.ndarray,
    first_remover: int,
    gathered: np.ndarray,
    indices: np.ndarray,
    count: int,
) -> int:
    """Append the points that stand within `size`, and return the new count. A remover of NaN is not there."""
    for at in range(len(points)):
        point, removal = points[at], removals[at]
        x, y, z = transform(pose, point.x, point.y, point.z)
        if not (0 <= x < size[0] and 0 <= y < size[1]):
            continue
        if 0 <= removal.by - first_remover < len(removers):
            then_x, then_y, _ = transform(removers[removal.by - first_remover], removal.x, removal.y, z)
            if (then_x - x) ** 2 + (then_y - y) ** 2 < _SAME_PLACE_M**2:
                continue
        gathered[count], indices[count] = point, at
        placed = gathered[count]
        placed.x, placed.y, placed.z, placed.seen_m = x, y, z, point.seen_m - age_m
        placed.nx, placed.ny, placed.nz = rotate(pose, point.nx, point.ny, point.nz)
        count += 1
    return count


@kernel
def _mark_obstacles(points: np.ndarray, resolution: float, bits: np.ndarray) -> None:
    for point in points:
        row, column = int(point.y / resolution), int(point.x / resolution)
        bits[min(row, bits.shape[0] - 1), min(column, bits.shape[1] - 1)] |= 1 << point.slice
