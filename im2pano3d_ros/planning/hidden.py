"""What a completed volume says of the floor plan: the obstacles and the floor that lie behind things."""

import math

import numpy as np
from scipy.ndimage import uniform_filter

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume

HIDDEN_WEIGHTS = np.array([-2.26, 2.23, -2.65, 1.18, -0.27, 0.92], np.float32)
"""Of `evidence`, which is added to the panorama's log odds of floor. `im2pano3d study occupancy --fit` refits them."""

_FARTHEST_M = 1.0
_MOST_MOVED_M = 0.1


def evidence(volume: Volume, robot_height: float) -> Grid:
    """Cells of several numbers, over the volume's footprint."""
    heights = volume.origin[2] - volume.floor_z + np.arange(volume.occupied.shape[2]) * volume.resolution
    top = max(np.searchsorted(heights, robot_height), 2)
    floor, obstacle = volume.occupied[..., 0], volume.occupied[..., 1:top].max(axis=2)
    above = volume.occupied[..., top:-8].mean(axis=2)
    features = (
        np.ones_like(floor),
        floor,
        obstacle,
        uniform_filter(floor, 5),
        uniform_filter(obstacle, 5),
        above,
    )
    return Grid(np.stack(features, axis=-1).swapaxes(0, 1), volume.origin[:2], volume.resolution)


def floor_odds(volume: Volume, robot_height: float) -> Grid:
    """What the volume adds to the log odds that a cell is floor."""
    grid = evidence(volume, robot_height)
    return Grid(grid.cells @ HIDDEN_WEIGHTS, grid.origin, grid.resolution)


def is_current(volume: Volume, snapshot: Snapshot) -> bool:
    """Whether the robot is still near its middle, and no loop closure has moved the map from under it."""
    corners = volume.origin[:2] + np.outer([0, 1], volume.occupied.shape[:2]) * volume.resolution
    moved = snapshot.anchors.relocate(corners, np.full(2, volume.version)) - corners
    is_near = math.dist(corners.mean(axis=0), snapshot.base_position) < _FARTHEST_M
    return is_near and np.abs(moved).max() < _MOST_MOVED_M
