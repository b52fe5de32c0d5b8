"""The bundled completion network. Like the paper's, it draws the room's edges first and then fills them in.

Rooms have a floor, so height need not be convolved over: each column of voxels is one pixel of a plan, with its
layers as channels. That takes a hundredth of the arithmetic of three-dimensional convolutions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.networks.completion.base import (
    CompletionNetwork,
    Evidence,
    VolumeEstimate,
    all_columns,
    take_columns,
)
from im2pano3d_ros.networks.completion.lattice import LAYERS
from im2pano3d_ros.networks.completion.measured import SEEN_FREE, SURFACE, UNSEEN
from im2pano3d_ros.networks.layers import Pointwise
from im2pano3d_ros.networks.panorama.planes import CORNERS
from im2pano3d_ros.settings.base import Settings, setting

_CLASSES = len(Label)
_READ_BAND, _CLASS_BAND = 6, 3
"""Layers that share their channels of classes, on the way in and on the way out."""
_VOXEL_CHANNELS = 4
_LABELS_AT = _VOXEL_CHANNELS * LAYERS
CHANNELS = _LABELS_AT + LAYERS // _READ_BAND * _CLASSES + 2
_PER_BYTE = 2 / 255
_RIDGE = 0.5
"""A voxel is on the likeliest surface if its chance is at least this share of the best round it."""
_WIDENING = 1.8
"""From the chance of a surface within 0.12 m, which is learnt, to that of one within 0.2 m."""


@dataclass(frozen=True, kw_only=True)
class ColumnsSettings(Settings):
    """The `columns` network"""

    channels: int = setting(48, "Channels at the finest level; the others scale with it.", limits=(8, 512))
    sketch: bool = setting(True, "Whether the first stage's sketch is learnt and handed to the second.")


class ColumnsOutput(NamedTuple):
    """Logits."""

    shape: Tensor
    """(B, X, Y, 3, Z) of matter, of a surface, and of a surface within a voxel and a half."""
    classes: Tensor
    """(B, X, Y, 13, Z)"""
    sketch: Tensor
    """(B, X, Y, Z)"""


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Pointwise(inputs, 4 * outputs, bias=False), nn.PixelShuffle(2))


class _Residual(nn.Module):
    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        self.change = nn.Sequential(*_conv(channels, inner), Pointwise(inner, channels, bias=False))

    def forward(self, plan: Tensor) -> Tensor:
        return plan + self.change(plan)


class ColumnsNetwork(CompletionNetwork):
    name, settings_type = "columns", ColumnsSettings
    reads_panorama = True

    def __init__(self, settings: ColumnsSettings) -> None:
        super().__init__(settings)
        c = settings.channels
        self.stem = nn.Linear(CHANNELS, c)
        self.down = nn.ModuleList(
            [
                nn.Sequential(_conv(c, 2 * c, 4, 2), _Residual(2 * c, c)),
                nn.Sequential(_conv(2 * c, 3 * c, 2, 2), _Residual(3 * c, 2 * c)),
                nn.Sequential(_conv(3 * c, 4 * c, 2, 2), *(_Residual(4 * c, 2 * c) for _ in range(3))),
            ]
        )
        self.up = nn.ModuleList([_up(4 * c, 3 * c), _up(3 * c, 2 * c)])
        self.merge = nn.ModuleList([_Residual(3 * c, 2 * c), _Residual(2 * c, c)])
        self.draw = Pointwise(2 * c, len(CORNERS) * LAYERS)
        self.embed = Pointwise(len(CORNERS) * LAYERS, 2 * c, bias=False)
        self.fill = _Residual(2 * c, 4 * c // 3)
        # The four columns of a block share their weights, but for a difference that starts at zero.
        wide = 8 * c // 3
        self.widen, self.skip = nn.Linear(2 * c, wide), nn.Linear(c, wide, bias=False)
        self.corners = nn.Parameter(torch.zeros(len(CORNERS), wide, 2 * c))
        outputs = 4 * LAYERS + LAYERS // _CLASS_BAND * _CLASSES
        self.column = nn.Sequential(
            nn.ReLU(True), nn.Linear(wide, wide), nn.ReLU(True), nn.Linear(wide, outputs)
        )
        self.voxel = nn.Parameter(torch.zeros(1, 3, _VOXEL_CHANNELS))
        self.layer_bias = nn.Parameter(torch.zeros(1, LAYERS, _CLASSES))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, evidence: Evidence) -> dict[str, np.ndarray]:
        hints = np.where(evidence.labels == UNLABELLED, evidence.expected.labels, evidence.labels)
        clear, near, _ = evidence.expected
        return {"columns": _describe(evidence.state, evidence.labels, hints, clear, near), "hints": hints}

    def forward(self, columns: Tensor, hints: Tensor, wanted: Tensor) -> ColumnsOutput:
        side, stem, last = columns.shape[1], self.stem, self.column[-1]
        assert isinstance(last, nn.Linear)
        fine = functional.linear(columns.to(stem.weight.dtype), stem.weight * _PER_BYTE, stem.bias)
        padded = functional.pad(fine, (0, 0, 0, -side % 8, 0, -side % 8)) if side % 8 else fine
        plan, sketch = self._stages(padded.permute(0, 3, 1, 2))
        weights = (self.widen.weight + 0.2 * self.corners).flatten(0, 1)
        wide = functional.linear(plan.permute(0, 2, 3, 1), weights, self.widen.bias.repeat(len(CORNERS)))
        wide, sketch = (_from_blocks(each, wanted, side) for each in (wide, sketch.permute(0, 2, 3, 1)))
        columns, hints, fine = (take_columns(each, wanted) for each in (columns, hints, fine))
        hidden = self.column[:-1](wide + self.skip(fine))
        # From here the columns come last in memory, which on a CPU makes each step several times quicker.
        outputs = torch.addmm(last.bias[:, None], last.weight, _columns_last(hidden)).float()
        shape, trust, bands = outputs.split([3 * LAYERS, LAYERS, len(outputs) - 4 * LAYERS])
        logits = self._shape(shape, columns), self._classes(bands, trust, hints).transpose(0, 1)
        shape, classes = (each.unflatten(2, wanted.shape).movedim((0, 1), (3, 4)) for each in logits)
        return ColumnsOutput(shape, classes, sketch.float())

    def estimate(self, wanted: Tensor | None = None, **inputs: Tensor) -> VolumeEstimate:
        output = self(**inputs, wanted=all_columns(inputs["hints"]) if wanted is None else wanted)
        shape, classes = (each.permute(4, 3, 0, 1, 2) for each in (output.shape, output.classes))
        solid, surface, near = shape.sigmoid().unbind(1)
        # No one voxel is likely to hold a surface whose place is unsure, so the likeliest take the chance of all.
        near = 1 - (1 - near.maximum(surface)) ** _WIDENING
        occupied = torch.where(surface >= _RIDGE * _best_nearby(surface), near, surface)
        odds = classes.sub_(classes.amax(1, keepdim=True)).exp_()
        confidence = 1 / odds.sum(1)
        # The best class has odds of 1. This finds it several times as fast as `argmax` does on a CPU.
        labels = odds.floor_().mul_(torch.arange(_CLASSES, device=odds.device).view(-1, 1, 1, 1)).amax(1)
        volumes = occupied, labels.to(torch.uint8), confidence, solid
        occupied, labels, confidence, solid = (each.movedim(0, 3) for each in volumes)
        return VolumeEstimate(
            occupied, labels, confidence, solid, output.sketch.sigmoid() * self.settings.sketch
        )

    def _stages(self, fine: Tensor) -> tuple[Tensor, Tensor]:
        """At half the size: the second stage's features, and the first's sketch."""
        levels = [fine]
        for down in self.down:
            levels.append(down(levels[-1]))
        plan = levels.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            plan = merge(levels.pop() + up(plan))
        sketch = self.draw(plan) - 2
        return self.fill(plan + self.embed(sketch.sigmoid()) if self.settings.sketch else plan), sketch

    def _shape(self, outputs: Tensor, columns: Tensor) -> Tensor:
        """(3, Z, N) for N columns. Each voxel's own evidence counts directly too."""
        shape = (2 * outputs.unflatten(0, (3, LAYERS))).sub_(1)
        own = _columns_last(columns[..., :_LABELS_AT]).contiguous()
        for values, weights in zip(own.split(LAYERS), self.voxel[0].unbind(1), strict=True):
            shape.addcmul_(values.float(), 3 * _PER_BYTE * weights[:, None, None])
        return shape

    def _classes(self, bands: Tensor, trust: Tensor, hints: Tensor) -> Tensor:
        """(Z, 13, N): the class of a voxel's band, leant towards its own hint."""
        bias = 5 * self.layer_bias.view(-1, _CLASS_BAND, _CLASSES, 1)
        classes = torch.add(bias, bands.unflatten(0, (-1, 1, _CLASSES)), alpha=2).flatten(0, 1)
        hinted = _columns_last(hints).contiguous()[:, None]
        boost = (2 * trust[:, None] + 2) * (hinted < _CLASSES)
        return classes.scatter_add_(1, hinted.clamp(max=_CLASSES - 1).long(), boost)


def _columns_last(volume: Tensor) -> Tensor:
    """From (B, X, Y, C) to (C, B X Y)."""
    return volume.flatten(0, 2).T


def _from_blocks(blocks: Tensor, wanted: Tensor, side: int) -> Tensor:
    """`take_columns`, of a volume that is laid out as (B, X / 2, Y / 2, 4 C), corner after corner."""
    x, y = wanted // side, wanted % side
    index = (x // 2 * blocks.shape[2] + y // 2) * len(CORNERS) + x % 2 * 2 + y % 2
    return take_columns(blocks.unflatten(3, (len(CORNERS), -1)).flatten(2, 3), index)


def _best_nearby(volume: Tensor) -> Tensor:
    """Max pooling of (Z, B, X, Y) over 3 x 3 x 3, an axis at a time, which on a CPU is many times quicker."""
    volume = functional.pad(volume, (1, 1, 1, 1, 0, 0, 1, 1))
    for axis in 0, 2, 3:
        low, middle, high = (volume.narrow(axis, start, volume.shape[axis] - 2) for start in range(3))
        volume = low.maximum(middle).maximum(high)
    return volume


@jit()
def _describe(
    state: np.ndarray, given: np.ndarray, hints: np.ndarray, clear: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """(X, Y, CHANNELS) uint8."""
    columns = np.zeros((*state.shape[:2], CHANNELS), np.uint8)
    for i, j in np.ndindex(state.shape[:2]):
        columns[i, j, -1] = 128
        for k in range(LAYERS):
            seen = state[i, j, k]
            columns[i, j, k] = 128 if seen == SEEN_FREE else 32 if seen == UNSEEN else 0
            columns[i, j, LAYERS + k] = 255 if seen == SURFACE else 0
            columns[i, j, 2 * LAYERS + k] = clear[i, j, k] // 2
            columns[i, j, 3 * LAYERS + k] = 0 if seen == SEEN_FREE else near[i, j, k]
            if hints[i, j, k] < _CLASSES and seen != SEEN_FREE:
                at = _LABELS_AT + k // _READ_BAND * _CLASSES + hints[i, j, k]
                columns[i, j, at] = min(
                    columns[i, j, at] + (128 if seen == SURFACE else near[i, j, k] // 6), 255
                )
            if given[i, j, k] < _CLASSES:
                columns[i, j, -2] = 255
    return columns
