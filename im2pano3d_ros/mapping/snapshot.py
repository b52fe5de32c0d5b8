"""What fusion hands to the rest of the pipeline. Nothing in a snapshot changes after it is taken."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.mapping.canvas import Canvas

UNKNOWN, FREE, OCCUPIED = -1, 0, 100


@dataclass(frozen=True, eq=False)
class Grid:
    """A plan with the values and layout of nav_msgs/OccupancyGrid."""

    cells: np.ndarray
    """int8, rows along y and columns along x."""
    origin: np.ndarray
    """(x, y) of the low corner of cell [0, 0]."""
    resolution: float


@dataclass(frozen=True, eq=False)
class Mount:
    """What one camera sees, relative to the robot's base."""

    position: np.ndarray
    """(3,) ahead of the base, to its left, and above the floor."""
    yaw: float
    pitch: float
    """Positive looks up."""
    horizontal_fov: float
    vertical_fov: float
    max_range: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The state of the maps, all in the output frame: `map` if there is one, else the world's."""

    stamp: float
    """Of the newest frame."""
    canvas: Canvas
    grid: Grid
    """The whole building: UNKNOWN, FREE or OCCUPIED."""
    base_position: np.ndarray
    """(x, y)"""
    base_yaw: float
    mounts: tuple[Mount, ...]
    map_from_world: np.ndarray | None
    """The correction that was applied, or None where results are in the world frame."""
