"""The small network over a frozen backbone: appearance names each patch, and depth, if any, weighs in."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import PERSON, Label
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.settings.base import Settings, setting

LABELS = (*Label, PERSON)
"""What each output channel means."""
CELLS = 4
"""Labels along a patch's side."""
_HEIGHTS_M = (-0.3, -0.1, 0.0, 0.08, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0, 1.3, 1.7, 2.0, 2.3, 2.7, 3.5)
_MOST_DOUBT = 4.0
"""Depth alone cannot rule a class out: real rooms hold more than the generated ones."""


@dataclass(frozen=True, kw_only=True)
class HeadSettings(Settings):
    """network (color)"""

    backbone: str = setting("facebook/dinov2-small", "A DINOv2 model's name or folder. It stays frozen.")
    layers: tuple[int, ...] = setting(
        (6, 9, 12), "The backbone's layers that are read.", item=int, limits=(1, 64)
    )
    features: int = setting(384, "The backbone's width.", limits=(1, 4096))
    patches: int = setting(494, "Images are scaled to about this many patches.", limits=(12, 5000))
    width: int = setting(192, "Channels in the head.", limits=(4, 2048))


class Labels(NamedTuple):
    probabilities: Tensor
    """(B, 14, H, W) in the order of `LABELS`."""


class ColorHead(Network):
    name, job, settings_type = "color", "labeller", HeadSettings
    heights: Tensor

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.read = nn.Linear(settings.features * len(settings.layers), width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(2))
        self.classify = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(LABELS)))
        self.from_shape = nn.Sequential(
            nn.Linear(len(_HEIGHTS_M) + 2, 48),
            nn.GELU(),
            nn.Linear(48, 48),
            nn.GELU(),
            nn.Linear(48, len(Label)),
        )
        self.register_buffer("heights", torch.tensor(_HEIGHTS_M), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """(B, 14, h, w) logits from (B, h, w, C) patch features."""
        # Whole channels are dropped, or neighbouring patches would make up for each other.
        kept = functional.dropout(torch.ones_like(features[:, :1, :1]), 0.25, self.training)
        hidden = self.read(features * kept)
        for block in self.blocks:
            hidden = block(hidden)
        return self.classify(hidden).movedim(3, 1)

    def shape_logits(self, shape: Tensor) -> Tensor:
        """(B, 13, H, W) log-likelihood of each class, up to a constant, from `shapes.describe`."""
        upness, height = shape[:, 1, ..., None], shape[:, 2, ..., None]
        steps = torch.tanh(8 * (height - self.heights))
        return self.from_shape(torch.cat([steps, 2 * upness, 2 * upness.abs()], 3)).movedim(3, 1)

    def estimate(self, **inputs: Tensor) -> Labels:
        """From `features`, and from `color` (0 to 1) and `shape`, which have `CELLS` times their size."""
        color, shape = inputs["color"], inputs["shape"]
        logits = functional.interpolate(self(inputs["features"]).float(), color.shape[2:], mode="bilinear")
        likelihood = self.shape_logits(shape).float()
        doubt = (likelihood - likelihood.amax(1, keepdim=True)).clamp(min=-_MOST_DOUBT) * shape[:, :1]
        # People take any shape, as objects do.
        logits = logits + torch.cat([doubt, doubt[:, Label.OBJS :]], 1)
        guide = torch.cat([color / 0.08, shape[:, 1:2] / 0.5], 1)
        return Labels(_follow_edges(logits.softmax(1), guide))


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.update = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Dropout(0.1), nn.Linear(width, width)
        )

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.update(self.mix(hidden.movedim(3, 1)).movedim(1, 3))


def _follow_edges(probabilities: Tensor, guide: Tensor) -> Tensor:
    """Average each cell with the neighbours that look like it. A patch is far coarser than an edge."""
    for reach in (4, 2, 1):
        weights = (
            -(_neighbours(guide, reach) - guide[:, :, None]).square().sum(1, keepdim=True) / 2
        ).softmax(2)
        probabilities = (_neighbours(probabilities, reach) * weights).sum(2)
    return probabilities


def _neighbours(images: Tensor, reach: int) -> Tensor:
    """(B, C, 9, H, W)"""
    padded = functional.pad(images, (reach,) * 4, mode="replicate")
    return functional.unfold(padded, 3, reach).view(*images.shape[:2], 9, *images.shape[2:])
