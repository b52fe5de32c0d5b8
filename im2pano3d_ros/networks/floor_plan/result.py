"""The building seen from above, as the floor-plan network predicts it."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.geometry.grid import Grid


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Read-only float32 rasters along the output frame's axes, laid out as a `Grid`: rows along y.

    They hold the network's opinion of every cell, measured or not, so lay the measured grid over them.
    `floor`, `wall` and `furniture` are the expected shares of a cell, and what is left of 1 is outdoors.
    """

    origin: np.ndarray
    """(2,) x and y of the low corner of cell [0, 0], a multiple of `resolution`."""
    resolution: float
    covered: np.ndarray
    """(H, W) bool: the network looked at the cell. Elsewhere every chance is 0."""
    floor: np.ndarray
    """(H, W) chance of indoor floor with nothing on it. Doorways are floor."""
    wall: np.ndarray
    """(H, W) chance of a wall or a window."""
    furniture: np.ndarray
    """(H, W) chance of any other obstacle."""
    door: np.ndarray
    """(H, W) chance that the cell is in a doorway."""
    room_type: np.ndarray
    """(H, W, 8) probabilities if the cell is indoors, in the order of `ROOM_TYPES`."""
    classes: np.ndarray
    """(H, W, 13) chance that each class stands in or over the cell, in the order of `CLASS_NAMES`."""
    error: np.ndarray
    """(H, W) expected difference between `floor` and the truth, from 0 to 1."""

    def grid(self, cells: np.ndarray) -> Grid:
        """One of the rasters, or any other with their layout, placed for the functions of `geometry.grid`."""
        return Grid(cells, self.origin, self.resolution)


@dataclass(frozen=True, eq=False)
class BuildingPlan:
    """A floor plan of all that has been mapped, in a frame of its own whose axes run along the walls."""

    plan: FloorPlan
    corner: np.ndarray
    """(2,) where that frame's origin is in the output frame."""
    yaw: float
    """Of that frame's x axis."""
    seen_free: np.ndarray
    """(H, W) the share of each cell that was measured to be free."""
    seen_solid: np.ndarray
    """(H, W) bool: an obstacle or an upright surface was measured in the cell."""
