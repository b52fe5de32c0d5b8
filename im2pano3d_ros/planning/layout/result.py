"""A building as an architect would draw it. Coordinates are metres in the output frame."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Segment:
    """A straight wall, or a doorway from one jamb to the other."""

    start: np.ndarray
    """(2,) x and y."""
    end: np.ndarray
    """(2,) x and y."""
    observed_share: float
    """How much of its length was measured, from 0 (all predicted) to 1."""


@dataclass(frozen=True, eq=False)
class Room:
    polygon: np.ndarray
    """(N, 2) corners, anticlockwise. The first is not repeated, and the shape may be concave."""
    type: str
    """One of `ROOM_TYPES`."""
    observed_share: float
    """How much of its area was measured, from 0 (all predicted) to 1."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Walls stop at doorways. Any of the three may be empty."""

    walls: tuple[Segment, ...] = ()
    doors: tuple[Segment, ...] = ()
    rooms: tuple[Room, ...] = ()
