"""What a cell of the building's grid records, as bits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import i64, inline, kernel
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN

SLICES = 3
"""The robot's height band is cut into this many, each with a bit for an obstacle."""
OBSTACLES = 2**SLICES - 1
TALL = 4
VOID = 8
"""A ray found nothing in range where the floor should be. That may be a deep drop, or a fault."""
CROSSED = 16
"""Rays have passed through the band, low down, or the robot stood here."""
FLOOR_SEEN = 32
DROP_SEEN = 64
ERASED = 128
"""In a submap: what earlier ones say of this cell is void."""

Corner = Sequence[float] | np.ndarray
"""(x, y)"""


class Layers(NamedTuple):
    """Two rasters of bits with one layout. Cell [0, 0] has its low corner at the origin of the window's frame."""

    whole: np.ndarray
    """Everything that is known."""
    recent: np.ndarray
    """The submap that is being written."""
    resolution: float


@inline
def merged(old: int, new: int) -> int:
    """Newer evidence laid over older."""
    if new & ERASED:
        old &= OBSTACLES
    if new & (FLOOR_SEEN | DROP_SEEN):
        old &= ~(FLOOR_SEEN | DROP_SEEN)
    return old | new


@inline
def record(layers: Layers, row: int, column: int, bits: int) -> None:
    layers.whole[row, column] = merged(layers.whole[row, column], bits)
    layers.recent[row, column] = merged(layers.recent[row, column], bits)


@inline
def unfree(layers: Layers, row: int, column: int) -> None:
    """Make a free cell unknown until rays cross it again. What is known of its floor stays."""
    if layers.whole[row, column] & CROSSED:
        record(layers, row, column, ERASED | (layers.whole[row, column] & (FLOOR_SEEN | DROP_SEEN | VOID)))


@inline
def cell_of(layers: Layers, x: float, y: float) -> tuple[int, int]:
    """The (row, column) of a point in the window's frame, with a row of -1 outside the layers."""
    row = i64(np.floor(y / layers.resolution))
    column = i64(np.floor(x / layers.resolution))
    inside = (row >= 0) & (column >= 0) & (row < layers.whole.shape[0]) & (column < layers.whole.shape[1])
    return (row, column) if inside else (-1, 0)


def voids(bits: np.ndarray) -> np.ndarray:
    return (bits & (VOID | FLOOR_SEEN)) == VOID


def occupancy(bits: np.ndarray) -> np.ndarray:
    """UNKNOWN, FREE or OCCUPIED for each cell."""
    cells = np.empty(bits.shape, np.int8)
    _occupancy(bits.reshape(-1), cells.reshape(-1))
    return cells


@kernel
def _occupancy(bits: np.ndarray, cells: np.ndarray) -> None:
    for at in range(len(bits)):
        is_free = ((bits[at] & CROSSED) != 0) & ((bits[at] & (VOID | FLOOR_SEEN)) != VOID)
        cells[at] = OCCUPIED if bits[at] & (OBSTACLES | DROP_SEEN) else FREE if is_free else UNKNOWN
