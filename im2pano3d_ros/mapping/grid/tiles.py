"""A raster that is stored as square tiles, so that its memory follows the area seen and not its extent."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

TILE_M = 6.4
_BLOCK_TILES = 4
"""Large areas are drawn and stored in blocks with this many tiles a side."""

Key = tuple[int, int]
"""The column and row of a tile's first cell."""


class Box(NamedTuple):
    """Cells, counted from the frame's origin: the first column and row, and those past the last."""

    left: int
    bottom: int
    right: int
    top: int

    @classmethod
    def round(cls, center: Sequence[float] | np.ndarray, radius_m: float, resolution: float) -> "Box":
        return cls.between(
            center[0] - radius_m, center[1] - radius_m, center[0] + radius_m, center[1] + radius_m, resolution
        )

    @classmethod
    def between(cls, x0: float, y0: float, x1: float, y1: float, resolution: float) -> "Box":
        left, bottom, right, top = (math.floor(at / resolution) for at in (x0, y0, x1, y1))
        return cls(left, bottom, right + 1, top + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.top - self.bottom, self.right - self.left

    def holds(self, other: "Box") -> bool:
        return self.joined(other) == self

    def within(self, other: "Box") -> "Box":
        """The overlap, which may have no cells."""
        left, bottom = max(self.left, other.left), max(self.bottom, other.bottom)
        return Box(
            left, bottom, max(min(self.right, other.right), left), max(min(self.top, other.top), bottom)
        )

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def grown(self, cells: int) -> "Box":
        return Box(self.left - cells, self.bottom - cells, self.right + cells, self.top + cells)

    def aligned(self, step: int) -> "Box":
        """Grown until each edge is at a multiple of `step`."""
        return Box(*(at - at % step for at in self[:2]), *(at + -at % step for at in self[2:]))

    def slices(self, outer: "Box") -> tuple[slice, slice]:
        """Its place in an array that is laid out as `outer`."""
        return np.s_[
            self.bottom - outer.bottom : self.top - outer.bottom,
            self.left - outer.left : self.right - outer.left,
        ]


def side(resolution: float) -> int:
    """Of a tile, in cells."""
    return round(TILE_M / resolution)


def covering(box: Box, size: int) -> Iterator[Box]:
    """The tiles that overlap a box."""
    left, bottom, right, top = box.aligned(size)
    for row in range(bottom, top, size):
        for column in range(left, right, size):
            yield Box(column, row, column + size, row + size)


def bounding(boxes: np.ndarray) -> Box:
    """Of (N, 4) boxes."""
    return Box(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())


def in_blocks(boxes: np.ndarray, resolution: float) -> list[Box]:
    """For each block that any of (N, 4) boxes reach into, a box round their parts in it."""
    parts: dict[Box, Box] = {}
    for box in map(Box._make, boxes.tolist()):
        for block in covering(box, _BLOCK_TILES * side(resolution)):
            part = box.within(block)
            parts[block] = part.joined(parts.get(block, part))
    return list(parts.values())


def extended(extent: Box | None, needed: Box, robot: Box, size: int, most: int) -> Box:
    """An extent that holds a box, or as much of it round the robot as fits in `most` cells a side.

    Nav2 starts a costmap afresh whenever its map changes size, so an edge that must move goes a tile further.
    """
    needed = needed.aligned(size)
    if extent is None or not all(extent.grown(most).within(robot).shape) or not all(extent.shape):
        extent = needed.joined(
            Box(*[(robot.left + robot.right) // 2, (robot.bottom + robot.top) // 2] * 2).grown(size)
        ).aligned(size)
    spans = []
    for low, high, first, end, near, far in zip(
        *(box[i : i + 2] for box in (extent, needed, robot) for i in (0, 2)), strict=True
    ):
        low, high = first - size if first < low else low, end + size if end > high else high
        while high - low > most:
            low, high = (low + size, high) if near - low > high - far else (low, high - size)
        spans.append((low, high))
    (left, right), (bottom, top) = spans
    return Box(left, bottom, right, top)


def split(bits: np.ndarray, box: Box, size: int) -> dict[Key, np.ndarray]:
    """The tiles of an array that is laid out as `box`, which must be aligned. They are views of it."""
    return {(tile.left, tile.bottom): bits[tile.slices(box)] for tile in covering(box, size)}


def assemble(tiles: Mapping[Key, np.ndarray], box: Box, size: int) -> np.ndarray:
    """One array that is laid out as `box`, with 0 where there is no tile."""
    bits = np.zeros(box.shape, np.uint8)
    for tile in covering(box, size):
        if (found := tiles.get((tile.left, tile.bottom))) is not None:
            shared = tile.within(box)
            bits[shared.slices(box)] = found[shared.slices(tile)]
    return bits
