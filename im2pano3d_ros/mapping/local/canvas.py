"""What has been measured, as seen from one point."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.geometry import skybox


@dataclass(frozen=True, eq=False)
class Canvas:
    """A partly observed skybox. Mapping makes it at 256 x 640; networks and training also use other sizes."""

    center: np.ndarray
    """(3,) the viewpoint."""
    floor_z: float
    """The floor's height under the viewpoint."""
    range_m: np.ndarray
    """(H, W) float32 distance along each ray; 0 where nothing was measured."""
    normals: np.ndarray
    """(H, W, 3) float32 unit normals that face the viewpoint; 0 where nothing was measured."""
    colors: np.ndarray
    """(H, W, 3) uint8; 0 where no colour was seen."""
    labels: np.ndarray
    """(H, W) uint8; 255 where no label was given."""

    @property
    def observed(self) -> np.ndarray:
        return self.range_m > 0

    @property
    def rays(self) -> np.ndarray:
        return skybox.rays(len(self.range_m))

    @property
    def plane_distance(self) -> np.ndarray:
        """(H, W) distance from the viewpoint to each pixel's plane."""
        return -np.einsum("hwc,hwc->hw", self.normals, self.rays) * self.range_m
