"""A raster that is stored as square tiles, so that its memory follows the area seen and not its extent."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

TILE_M = 6.4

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

    def aligned(self, step: int, offset: int = 0) -> "Box":
        """Grown until each edge is `offset` past a multiple of `step`."""
        low, high = (
            (at - (at - offset) % step for at in self[:2]),
            (at + (offset - at) % step for at in self[2:]),
        )
        return Box(*low, *high)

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
