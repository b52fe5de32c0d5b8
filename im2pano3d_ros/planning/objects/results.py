"""An object, and the answer to "where is a bed most likely?"."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, Label
from im2pano3d_ros.planning.results import Pose

OBJECT_LABELS = tuple(label for label in Label if label > Label.WALL)
"""Every class but the room's shell."""

_CORNERS = np.array([(x, y, z) for z in (-1, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]) / 2
EDGES = np.array(
    [(i + k, (i + 1) % 4 + k) for k in (0, 4) for i in range(4)] + [(i, i + 4) for i in range(4)]
)
"""(12, 2) indices into `RoomObject.corners`."""


@dataclass(frozen=True, eq=False)
class RoomObject:
    """An upright box round a connected region of one class, in the output frame."""

    id: int
    """From 1. It stays the same from one prediction to the next, and is never given to another object."""
    label: int
    center: np.ndarray
    """(3,)"""
    size: np.ndarray
    """(3,) metres along `yaw`, across it and up. The first is the longer of the horizontal two."""
    yaw: float
    confidence: float
    """The chance that a thing of this class is really there."""
    observed_share: float
    """How much of its surface was measured: 1 is all, and 0 is a pure guess."""
    in_view: bool = True
    """False for one that was seen earlier, and is hidden from the present viewpoint."""

    @property
    def name(self) -> str:
        return CLASS_NAMES[self.label]

    @property
    def observed(self) -> bool:
        """Whether it is more measured than guessed."""
        return self.observed_share >= 0.5

    @property
    def corners(self) -> np.ndarray:
        """(8, 3): anticlockwise round the bottom, then round the top."""
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        return self.center + (_CORNERS * self.size) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Place:
    """Where something of one class is most likely to be."""

    label: int
    position: np.ndarray
    """(3,) the thing's own position, which is no place for a robot to stand."""
    probability: float
    """The chance that the class is there. Every class has a place, so look at this before driving."""
    observed: bool
    """Whether a camera has seen the thing. A guess is not observed, even if it lies on a measured surface."""
    object_id: int
    """0 if the class has no box, and this is the peak of its heat map."""
    approach: Pose | None = None
    """A pose that the base can reach, and from which it faces the thing. None if the map shows none."""

    @property
    def name(self) -> str:
        return CLASS_NAMES[self.label]
