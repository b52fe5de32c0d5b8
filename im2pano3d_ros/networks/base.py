"""What every network offers; what a panorama network adds; and the PN layer, which turns planes into points."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.settings.base import Settings

NEAREST_M, FARTHEST_M = 0.05, 20.0
GRAZING_COS = 0.02


class Estimate(NamedTuple):
    """A batch of panoramas at the network's own size."""

    normals: Tensor
    """(B, 3, H, W)"""
    plane_distance: Tensor
    """(B, H, W)"""
    probabilities: Tensor
    """(B, 13, H, W)"""
    error: Tensor
    """(B, H, W) expected distance from the true surface, in metres."""
    spread: Tensor
    """(B, 9, h, w) range at each of `QUANTILE_LEVELS`, as a multiple of the median. It may be coarser."""
    room_type: Tensor
    """(B, 8)"""


def ray_tensor(height: int) -> Tensor:
    """(3, H, W)"""
    return torch.from_numpy(skybox.rays(height).transpose(2, 0, 1).copy())


def pn_layer(normals: Tensor, plane_distance: Tensor, rays: Tensor) -> Tensor:
    """The range at which each ray meets its plane; the point is that times the ray. Vectors lie along axis -3."""
    facing = -(normals * rays).sum(-3)
    return (plane_distance / facing.clamp(min=GRAZING_COS)).clamp(NEAREST_M, FARTHEST_M)


class Network(nn.Module, ABC):
    """Anything that `im2pano3d-train` trains and a weights file holds."""

    name: ClassVar[str]
    job: ClassVar[str]
    """What it is for, in a word. Networks with one job can replace each other."""
    settings_type: ClassVar[type[Settings]]

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @abstractmethod
    def estimate(self, **inputs: Tensor) -> Any:
        """`forward`, decoded into a named tuple of tensors."""


class PanoramaNetwork(Network):
    job = "panorama"
    rays: Tensor

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.height = settings.height
        self.register_buffer("rays", ray_tensor(self.height), persistent=False)

    @abstractmethod
    def encode(self, canvas: Canvas) -> dict[str, np.ndarray]:
        """The arguments of `forward`, unbatched, from a canvas of the network's height that faces its walls."""

    @abstractmethod
    def estimate(self, **inputs: Tensor) -> Estimate: ...
