"""What planning returns."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid


@dataclass(frozen=True, eq=False)
class Occupancy:
    """The plan for the robot's own height band. Rows run along y, and columns along x."""

    probability: np.ndarray
    """float32 chance that a cell is occupied: exactly 0 or 1 where observed, NaN where there is no estimate."""
    observed: np.ndarray
    """bool."""
    origin: np.ndarray
    """(x, y) of the low corner of cell [0, 0]."""
    resolution: float

    def to_grid(self) -> Grid:
        """Percentages, as in nav_msgs/OccupancyGrid. 0 and 100 are kept for what was measured."""
        percent = np.rint(self.probability * OCCUPIED)
        percent = np.where(self.observed, percent, percent.clip(FREE + 1, OCCUPIED - 1))
        return Grid(np.nan_to_num(percent, nan=UNKNOWN).astype(np.int8), self.origin, self.resolution)


@dataclass(frozen=True, eq=False)
class Pose:
    """Of the robot's base."""

    position: np.ndarray
    """(x, y)"""
    yaw: float


@dataclass(frozen=True, eq=False)
class NextView(Pose):
    """A pose of the robot's base that can be reached through observed free space."""

    gain: float
    """The unknown space that it would show, in square metres."""
    alternatives: tuple["NextView", ...] = ()
    """Other good views, best first."""


COMPLETE = "exploration is complete"
"""The `no_view_reason` when no reachable view would show anything new. The others may pass."""
UNREACHABLE = "the views that are left were rejected, or the robot got no closer to them"
CUT_OFF = "the way back to unexplored space is closed"
NO_ROOM = "there is no observed free space with the robot's clearance round it"
