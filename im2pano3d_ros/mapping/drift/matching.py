"""How well two parts of the map agree where they overlap."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import inline, kernel
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED
from im2pano3d_ros.mapping.grid import tiles
from im2pano3d_ros.mapping.grid.cells import occupancy
from im2pano3d_ros.mapping.grid.submaps import PlacedSubmaps
from im2pano3d_ros.mapping.grid.tiles import Box

ENOUGH_WALL_M = 0.75
"""More than a person's outline."""
RECENT_M = 15.0
"""Within this much travel, odometry is good enough for walls that are seen twice to match."""
_NEAR_M = 0.15
_FURNITURE_SHARE = 0.3
"""So much may have moved in a place that is still the same."""
_REACH_M = 15.0


class Match(NamedTuple):
    """Lengths of obstacles' outlines, in metres."""

    agreeing_m: float = 0.0
    appeared_m: float = 0.0
    """Of the new part's, on the old part's free space."""
    vanished_m: float = 0.0
    """Of the old part's, on the new part's free space."""

    @property
    def conflict_m(self) -> float:
        return self.appeared_m + self.vanished_m

    @property
    def is_same_place(self) -> bool:
        worst_m = max(self.appeared_m, self.vanished_m)
        return self.agreeing_m >= ENOUGH_WALL_M and worst_m < _FURNITURE_SHARE * (self.agreeing_m + worst_m)

    @property
    def is_contradiction(self) -> bool:
        return self.conflict_m >= ENOUGH_WALL_M and not self.is_same_place


def match(new: PlacedSubmaps, old: PlacedSubmaps) -> Match:
    """Compares the surroundings of the first of the `new` submaps."""
    if not len(new.boxes):
        return Match()
    box = tiles.bounding(new.boxes).within(Box(*new.boxes[0].tolist()).grown(int(_REACH_M / new.resolution)))
    return match_cells(new.draw(box), old.draw(box), new.resolution)


def match_cells(new_bits: np.ndarray, old_bits: np.ndarray, resolution: float) -> Match:
    new, old, reach = occupancy(new_bits), occupancy(old_bits), max(round(_NEAR_M / resolution), 1)
    (agreeing, appeared), (confirmed, vanished) = _count(new, old, reach), _count(old, new, reach)
    return Match(min(agreeing, confirmed) * resolution, appeared * resolution, vanished * resolution)


@inline
def _is_near(cells: np.ndarray, row: int, column: int, reach: int, value: int) -> bool:
    for y in range(max(row - reach, 0), min(row + reach + 1, cells.shape[0])):
        for x in range(max(column - reach, 0), min(column + reach + 1, cells.shape[1])):
            if cells[y, x] == value:
                return True
    return False


@kernel
def _count(cells: np.ndarray, other: np.ndarray, reach: int) -> tuple[int, int]:
    """Of the obstacles that border free space, how many `other` has too, and how many it calls free."""
    agreeing = conflicting = 0
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if cells[row, column] == OCCUPIED and _is_near(cells, row, column, 1, FREE):
                if _is_near(other, row, column, reach, OCCUPIED):
                    agreeing += 1
                else:
                    conflicting += other[row, column] == FREE
    return agreeing, conflicting
