"""The floor-plan network: a U-Net over the window, with most of its weights at the scale of rooms."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.floor_plan.inputs import CHANNELS, PANORAMA
from im2pano3d_ros.networks.layers import Pointwise
from im2pano3d_ros.settings.base import Settings, setting

KINDS = ("floor", "wall", "furniture", "outdoors")
_FINE_WIDTH = 16


@dataclass(frozen=True, kw_only=True)
class FloorPlanSettings(Settings):
    """floor_plan"""

    widths: tuple[int, ...] = setting(
        (32, 64, 96, 128), "Channels in cells of 0.4, 0.8, 1.6 and 3.2 m.", item=int, limits=(8, 1024)
    )
    blocks: tuple[int, ...] = setting(
        (1, 2, 2, 2),
        "Residual blocks at each of those, on the way down and again up.",
        item=int,
        limits=(1, 16),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.widths) == len(self.blocks) == 4:
            raise InputError("'widths' and 'blocks' must each have four numbers")


class PlanEstimate(NamedTuple):
    """A batch of windows. `forward` gives logits, and `estimate` chances."""

    kinds: Tensor
    """(B, 4, S, S) in the order of `KINDS`."""
    door: Tensor
    """(B, 1, S, S)"""
    error: Tensor
    """(B, 1, S, S)"""
    room_type: Tensor
    """(B, 8, S / 2, S / 2)"""
    classes: Tensor
    """(B, 13, S / 2, S / 2)"""


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (size - stride) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial, self.mix = _convolution(width, width), Pointwise(width, width, bias=False)

    def forward(self, image: Tensor) -> Tensor:
        return image + self.mix(self.spatial(image))


class _Doubling(nn.Linear):
    """Twice the size, as a transposed convolution gives it. A matrix product is quicker on a CPU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, 4 * outputs)

    def forward(self, image: Tensor) -> Tensor:
        batch, _, rows, columns = image.shape
        quarters = super().forward(image.permute(0, 2, 3, 1)).reshape(batch, rows, columns, 2, -1)
        return quarters.transpose(2, 3).reshape(batch, 2 * rows, 2 * columns, -1).permute(0, 3, 1, 2)


class FloorPlanNetwork(Network):
    name = job = "floor_plan"
    settings_type = FloorPlanSettings

    def __init__(self, settings: FloorPlanSettings) -> None:
        super().__init__(settings)
        widths = settings.widths
        self.shrink = nn.ModuleList(
            _convolution(a, b, 4 if level == 0 else 2, 2)
            for level, (a, b) in enumerate(pairwise((CHANNELS, *widths)))
        )
        self.down, self.up = (
            nn.ModuleList(
                nn.Sequential(*(_Block(width) for _ in range(count)))
                for width, count in zip(widths, settings.blocks, strict=True)
            )
            for _ in range(2)
        )
        self.grow = nn.ModuleList(_Doubling(b, a) for a, b in pairwise((_FINE_WIDTH, *widths)))
        self.detail = Pointwise(PANORAMA.start, _FINE_WIDTH, bias=False)
        self.fine = Pointwise(_FINE_WIDTH, len(KINDS) + 2)
        self.coarse = Pointwise(widths[0], len(ROOM_TYPES) + len(CLASS_NAMES))
        with torch.no_grad():
            # Most examples lack the panorama and the volume. Until one has them, they must change nothing.
            self.get_parameter("shrink.0.0.weight")[:, PANORAMA.start :] = 0
            self.coarse.bias[len(ROOM_TYPES) :] = self.fine.bias[len(KINDS)] = -4

    def forward(self, image: Tensor) -> PlanEstimate:
        """`image` is a batch of what `inputs.encode` gives."""
        features = scaled = (image / 255).permute(0, 3, 1, 2)
        skips = []
        for shrink, blocks in zip(self.shrink, self.down, strict=True):
            skips.append(features := blocks(shrink(features)))
        for level in range(len(skips) - 1, 0, -1):
            features = skips[level - 1] + self.grow[level](self.up[level](features))
        features = self.up[0](features)
        fine = self.fine(functional.relu(self.grow[0](features) + self.detail(scaled[:, : PANORAMA.start])))
        coarse = self.coarse(features)
        return PlanEstimate(
            *fine.float().contiguous().split([len(KINDS), 1, 1], 1),
            *coarse.float().contiguous().split([len(ROOM_TYPES), len(CLASS_NAMES)], 1),
        )

    def estimate(self, image: Tensor) -> PlanEstimate:  # type: ignore[override]
        kinds, door, error, room_type, classes = self(image)
        return PlanEstimate(
            kinds.softmax(1), door.sigmoid(), error.sigmoid(), room_type.softmax(1), classes.sigmoid()
        )
