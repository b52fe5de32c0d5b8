"""Where a box of voxels lies."""

import math
from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.geometry.poses import level_pose

VOXEL_M = 0.08
SIDE, LAYERS = 60, 36
BELOW_FLOOR_M = 0.05


@dataclass(frozen=True, eq=False)
class Lattice:
    """Indexed [x, y, z], with z up."""

    origin: np.ndarray
    """(3,) the low corner of voxel [0, 0, 0]."""
    yaw: float = 0.0
    side: int = SIDE

    @classmethod
    def around(cls, xy: np.ndarray, floor_z: float, yaw: float = 0.0, side: int = SIDE) -> "Lattice":
        """Voxels keep their places as `xy` moves, so that results do not shimmer."""
        turn = level_pose(np.zeros(3), yaw)[:3, :3]
        corner = (np.rint(np.array([*xy[:2], 0]) @ turn / VOXEL_M) - (side / 2, side / 2, 0)) * VOXEL_M
        return cls(turn @ corner + (0, 0, floor_z - BELOW_FLOOR_M), yaw, side)

    def turned(self, yaw: float) -> "Lattice":
        """A lattice at another yaw that holds this one, with a side that a network can halve three times."""
        across = self.side * (abs(math.cos(yaw - self.yaw)) + abs(math.sin(yaw - self.yaw))) + 1
        middle = self.world_from_index @ (self.side / 2 - 0.5, self.side / 2 - 0.5, 0, 1)
        return Lattice.around(middle, self.origin[2] + BELOW_FLOOR_M, yaw, 8 * math.ceil(across / 8))

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.side, self.side, LAYERS

    @property
    def world_from_index(self) -> np.ndarray:
        """(4, 4). Whole indices are the voxels' middles."""
        matrix = np.eye(4)
        matrix[:3, :3] = level_pose(np.zeros(3), self.yaw)[:3, :3] * VOXEL_M
        matrix[:3, 3] = self.origin + matrix[:3, :3].sum(1) / 2
        return matrix

    @property
    def index_from_world(self) -> np.ndarray:
        return np.linalg.inv(self.world_from_index)

    def columns_xy(self) -> np.ndarray:
        """(side, side, 2) the middle of each column of voxels."""
        matrix = self.world_from_index
        return np.moveaxis(np.indices(self.shape[:2]), 0, 2) @ matrix[:2, :2].T + matrix[:2, 3]

    def nearest_columns(self, other: "Lattice") -> tuple[np.ndarray, np.ndarray]:
        """Indices that resample this lattice's arrays on another, which it holds."""
        matrix = self.index_from_world
        indices = (
            np.rint(other.columns_xy() @ matrix[:2, :2].T + matrix[:2, 3]).astype(int).clip(0, self.side - 1)
        )
        return indices[..., 0], indices[..., 1]
