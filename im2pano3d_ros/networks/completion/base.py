"""What every completion network reads and gives."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from im2pano3d_ros.classes import Label
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.depth_history import MeasuredSpace
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.completion.expected import Expected, expect, look_up
from im2pano3d_ros.networks.completion.lattice import Lattice
from im2pano3d_ros.networks.completion.measured import measure
from im2pano3d_ros.networks.panorama.result import Panorama

EMPTY = len(Label)
"""In a volume of classes, where there is nothing."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is known of a lattice. Volumes are indexed [x, y, z]."""

    state: np.ndarray
    """UNSEEN, HIDDEN, SEEN_FREE or SURFACE."""
    labels: np.ndarray
    """Those given for surfaces, else 255."""
    expected: Expected
    image: np.ndarray | None = None
    """(H, W, 3) uint8 colours."""
    pixel: np.ndarray | None = None
    """Each surface voxel's flat pixel in `image`."""
    tsdf: np.ndarray | None = None
    """Only where a data set brings its own."""

    @classmethod
    def gather(
        cls, lattice: Lattice, space: MeasuredSpace, canvas: Canvas, panorama: Panorama | None, color: bool
    ) -> "Evidence":
        expected = expect(lattice, panorama) if panorama else Expected.nothing(lattice.shape)
        image = (
            (canvas.colors, look_up(lattice, canvas.center, len(canvas.colors))[0]) if color else (None, None)
        )
        return cls(*measure(lattice, space, canvas), expected, *image)


class VolumeEstimate(NamedTuple):
    """Each is (B, X, Y, Z)."""

    occupied: Tensor
    """The chance of a surface, as the product reports it."""
    labels: Tensor
    confidence: Tensor
    solid: Tensor
    """The chance of matter, inside things too, as the benchmarks score it."""
    sketch: Tensor
    """The chance of an edge or corner; 0 for a network that draws none."""


class CompletionNetwork(Network):
    job = "completion"
    reads_panorama = False
    reads_color = False
    oracle = "none"
    """Which part of the true sketch it must be given: none, visible or whole."""

    @abstractmethod
    def encode(self, evidence: Evidence) -> dict[str, np.ndarray]:
        """The arguments of `estimate`, unbatched, for a lattice that is turned to the walls."""

    @abstractmethod
    def estimate(self, wanted: Tensor | None = None, **inputs: Tensor) -> VolumeEstimate:
        """`wanted` is (B, X, Y) flat indices of the columns to give, which are another lattice. By default, all."""


def all_columns(volume: Tensor) -> Tensor:
    """(B, X, Y) the flat index of each column."""
    batch, x, y = volume.shape[:3]
    return torch.arange(x * y, device=volume.device).view(1, x, y).expand(batch, x, y)


def take_columns(volume: Tensor, wanted: Tensor) -> Tensor:
    """Of a (B, X, Y, C) volume."""
    first = torch.arange(len(volume), device=volume.device)[:, None, None] * volume.shape[1] * volume.shape[2]
    return volume.flatten(0, 2).index_select(0, (wanted + first).flatten()).unflatten(0, wanted.shape)
