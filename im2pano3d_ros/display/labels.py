"""Placing text on a picture so that no label covers another."""

from collections.abc import Iterable, Sequence

import numpy as np

from im2pano3d_ros.classes import DISPLAY_NAMES
from im2pano3d_ros.planning.layout.result import Room, Segment
from im2pano3d_ros.planning.objects.results import RoomObject

NUDGES = np.array([(0, 0), (0, -1), (0, 1), (0.6, 0), (-0.6, 0), (0.6, -1), (-0.6, -1), (0.6, 1), (-0.6, 1)])
"""Where to try a label, as shares of its own width and height from where it belongs."""


def is_guess(part: Segment | Room | RoomObject) -> bool:
    """The one rule by which every file marks a guess: less than half of it was measured."""
    return bool(part.observed_share < 0.5)


def name_of(part: Room | RoomObject) -> str:
    """For people to read, with a question mark for a guess."""
    return (part.type if isinstance(part, Room) else DISPLAY_NAMES[part.label]) + "?" * is_guess(part)


class LabelPlacer:
    """Give it the most important label first."""

    def __init__(self, page_size: Sequence[float] | np.ndarray) -> None:
        self._page_size = np.array(page_size)
        self._middles, self._sizes = np.zeros((0, 2)), np.zeros((0, 2))

    def place(self, size: np.ndarray, choices: Iterable[np.ndarray]) -> np.ndarray | None:
        """The first middle in `choices` at which a label is on the page and clear of the others, if any."""
        for middle in choices:
            on_page = (abs(middle - self._page_size / 2) <= (self._page_size - size) / 2).all()
            if on_page and not (abs(self._middles - middle) < (self._sizes + size) / 2).all(axis=1).any():
                self._middles, self._sizes = (
                    np.vstack([self._middles, middle]),
                    np.vstack([self._sizes, size]),
                )
                return middle
        return None
