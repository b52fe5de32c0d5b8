"""The cells that the middle of a round robot may be in.

A gap is the squared distance, in cells and from centre to centre, to the nearest cell that is not free.
"""

import math
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, Grid, cell_of, center_of, crop
from im2pano3d_ros.settings.planning import PlanningSettings

UNSEEN_FLOOR_MARGIN_M = 0.2
"""Kept as well where the floor has not been seen. Rays cover only part of the band that close to a camera,
and what they miss, such as the corner of a high table, juts out from something that they did not."""

_SQUEEZE = 0.6
_TRAIL_CELLS = 2


class Clearance(NamedTuple):
    """The least gaps for one robot on one size of cell."""

    retraced: int
    """Along the robot's own trail: its radius, less the cell by which a door's jambs can be drawn too close."""
    bare: int
    """The robot's radius."""
    full: int
    """With `clearance_margin`."""
    wary: int
    """With `UNSEEN_FLOOR_MARGIN_M`. No gap is measured beyond this."""

    @classmethod
    def of(cls, config: PlanningSettings, resolution: float) -> "Clearance":
        full_m = config.robot_radius + config.clearance_margin
        retraced_m = max(config.robot_radius - resolution, resolution / 2)
        radii_m = retraced_m, config.robot_radius, full_m, full_m + UNSEEN_FLOOR_MARGIN_M
        return cls(*(math.ceil((radius_m / resolution) ** 2 - 1e-6) for radius_m in radii_m))

    @property
    def reach(self) -> int:
        """How many cells away a change can alter a gap."""
        return math.isqrt(self.wary) + 1


def way_out(grid: Grid, position: np.ndarray, clearance: Clearance, squeeze: bool) -> np.ndarray:
    """(N, 2) the centres of the cells to which a robot may go from `position` without getting closer to anything.

    With `squeeze` it may get closer to unknown cells: a camera's wedge is narrower than the robot where it starts.
    """
    steps = 2 * math.isqrt(clearance.full) + 1
    half, here = steps + math.isqrt(clearance.full) + 1, cell_of(grid, position)
    cells = crop(grid, here - half, here + half + 1).cells
    gap = gaps(cells != FREE, clearance.full)
    allowed = (cells == FREE) & (gap >= (_SQUEEZE**2 if squeeze else 1) * gap[half, half])
    if squeeze:
        gap = gaps(cells == OCCUPIED, clearance.full)
        allowed &= gap >= gap[half, half]
    return center_of(grid, _spread(allowed, steps) + here - half)


@jit()
def gaps(blocked: np.ndarray, most: int) -> np.ndarray:
    """Each cell's gap, up to `most`. What lies outside counts as blocked."""
    (rows, columns), reach = blocked.shape, int(math.sqrt(most)) + 1
    runs = np.zeros((rows + 2, columns), np.int32)
    for row in range(rows):
        here, last, is_blocked = runs[row + 1], runs[row], blocked[row]
        for i in range(columns):
            here[i] = 0 if is_blocked[i] else min(last[i] + 1, reach)
    gap, squares = np.full((rows, columns), most, np.int32), np.zeros(columns + 2 * reach, np.int32)
    for row in range(rows - 1, -1, -1):
        here, last, least, middle = runs[row + 1], runs[row + 2], gap[row], squares[reach:]
        for i in range(columns):
            here[i] = min(here[i], last[i] + 1)
            middle[i] = here[i] * here[i]
        for shift in range(-reach, reach + 1):
            beside, across = squares[reach + shift :], np.int32(shift * shift)
            for i in range(columns):
                least[i] = min(least[i], np.int32(beside[i] + across))
    return gap


@jit()
def passable_cells(gap: np.ndarray, trail: np.ndarray, clearance: Clearance) -> np.ndarray:
    """Those with the full clearance, and those beside a `trail` of (column, row) that have the bare radius.

    So a narrow door cannot shut behind the robot when a jamb is measured anew. Where the trail itself had
    less, as much will do.
    """
    passable = gap >= clearance.full
    for k in range(len(trail)):
        x, y = trail[k, 0], trail[k, 1]
        if 0 <= x < gap.shape[1] and 0 <= y < gap.shape[0] and gap[y, x] < clearance.full:
            least = min(max(gap[y, x], clearance.retraced), clearance.bare)
            for row in range(max(y - _TRAIL_CELLS, 0), min(y + _TRAIL_CELLS + 1, gap.shape[0])):
                for column in range(max(x - _TRAIL_CELLS, 0), min(x + _TRAIL_CELLS + 1, gap.shape[1])):
                    passable[row, column] |= gap[row, column] >= least
    return passable


@jit()
def _spread(allowed: np.ndarray, steps: int) -> np.ndarray:
    """The (column, row) that are joined to the middle cell, and no more than `steps` from it."""
    middle = len(allowed) // 2
    found, count, done = np.full((allowed.size, 2), middle), 1, 0
    allowed[middle, middle] = False
    while done < count:
        for row in range(found[done, 1] - 1, found[done, 1] + 2):
            for column in range(found[done, 0] - 1, found[done, 0] + 2):
                if allowed[row, column] and (row - middle) ** 2 + (column - middle) ** 2 <= steps * steps:
                    allowed[row, column], found[count, 0], found[count, 1] = False, column, row
                    count += 1
        done += 1
    return found[:count]
