"""What `Extrapolator.complete` returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Volume:
    """The space round the robot. Arrays are (60, 60, 36), indexed [x, y, z] along the output frame's axes."""

    occupied: np.ndarray
    """float32 chance of a surface here or within 0.2 m, on the likeliest voxels. Where `observed` it is 0 or 1."""
    labels: np.ndarray
    """uint8, the most probable class of whatever is there."""
    confidence: np.ndarray
    """float32 chance that `labels` is right, if something is there."""
    observed: np.ndarray
    """bool: a camera saw a surface in the voxel, or saw through it."""
    origin: np.ndarray
    """(3,) the low corner of voxel [0, 0, 0]."""
    resolution: float
    floor_z: float
    """The floor's height, which is in the lowest layer."""
    stamp: float
    """Of the newest frame in it."""
    version: int = 0
    """Of the snapshot that it was made from."""

    def centers(self, chosen: np.ndarray) -> np.ndarray:
        """(N, 3) the middles of the voxels in a mask, in the order of `labels[chosen]`."""
        return self.origin + (np.argwhere(chosen) + 0.5) * self.resolution
