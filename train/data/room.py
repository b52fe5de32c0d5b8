"""The two things that data sources make."""

from dataclasses import dataclass

from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.sim.house import House

UNKNOWN_ROOM = -1


@dataclass(frozen=True)
class TrueRoom:
    """All that can be seen from one point."""

    truth: Canvas
    room_type: int = UNKNOWN_ROOM
    house: House | None = None
    """The building, where there is one to move cameras through."""


@dataclass(frozen=True)
class PanoramaExample:
    observed: Canvas
    truth: Canvas
    """From the same centre. Its range is 0 and its label 255 where they are not known."""
    room_type: int = UNKNOWN_ROOM
