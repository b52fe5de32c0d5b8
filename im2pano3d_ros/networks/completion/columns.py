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
from im2pano3d_ros.networks.completion.measured import FREE, SURFACE, UNSEEN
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
    layers_of_band: Tensor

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
        self.column = nn.Sequential(nn.ReLU(), nn.Linear(wide, wide), nn.ReLU(), nn.Linear(wide, outputs))
        self.voxel = nn.Parameter(torch.zeros(1, 3, _VOXEL_CHANNELS))
        self.layer_bias = nn.Parameter(torch.zeros(1, LAYERS, _CLASSES))
        spread = torch.eye(LAYERS // _CLASS_BAND).repeat_interleave(_CLASS_BAND, 1)
        self.register_buffer("layers_of_band", spread, persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, evidence: Evidence) -> dict[str, np.ndarray]:
        hints = np.where(evidence.labels == UNLABELLED, evidence.expected.labels, evidence.labels)
        clear, near, _ = evidence.expected
        return {"columns": _describe(evidence.state, evidence.labels, hints, clear, near), "hints": hints}

    def forward(self, columns: Tensor, hints: Tensor, wanted: Tensor) -> ColumnsOutput:
        side, precision = columns.shape[1], self.stem.weight.dtype
        fine = self.stem(columns.to(precision) * _PER_BYTE)
        plan, sketch = self._stages(
            functional.pad(fine, (0, 0, 0, -side % 8, 0, -side % 8)).permute(0, 3, 1, 2)
        )
        weights = (self.widen.weight + 0.2 * self.corners).flatten(0, 1)
        wide = functional.linear(plan.permute(0, 2, 3, 1), weights, self.widen.bias.repeat(len(CORNERS)))
        wide, sketch = (_full_size(each)[:, :side, :side] for each in (wide, sketch.permute(0, 2, 3, 1)))
        columns, hints, fine, wide, sketch = (
            take_columns(each, wanted) for each in (columns, hints, fine, wide, sketch)
        )
        outputs = self.column(wide + self.skip(fine)).float()
        shape, trust, bands = outputs.split([3 * LAYERS, LAYERS, outputs.shape[3] - 4 * LAYERS], 3)
        return ColumnsOutput(self._shape(shape, columns), self._classes(bands, trust, hints), sketch.float())

    def estimate(self, wanted: Tensor | None = None, **inputs: Tensor) -> VolumeEstimate:
        output = self(**inputs, wanted=all_columns(inputs["hints"]) if wanted is None else wanted)
        solid, surface, near = output.shape.sigmoid().unbind(3)
        # No one voxel is likely to hold a surface whose place is unsure, so the likeliest take the chance of all.
        near = 1 - (1 - near.maximum(surface)) ** _WIDENING
        occupied = torch.where(surface >= _RIDGE * _best_nearby(surface), near, surface)
        best, labels = output.classes.max(3, keepdim=True)
        confidence = 1 / output.classes.sub_(best).exp_().sum(3)
        sketch = output.sketch.sigmoid() * self.settings.sketch
        return VolumeEstimate(occupied, labels[..., 0, :].to(torch.uint8), confidence, solid, sketch)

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
        """Each voxel's own evidence counts directly too."""
        shape = 2 * outputs.unflatten(3, (3, LAYERS)) - 1
        own = columns[..., :_LABELS_AT].float().unflatten(3, (_VOXEL_CHANNELS, 1, LAYERS)).unbind(3)
        for values, weights in zip(own, self.voxel.unbind(2), strict=True):
            shape = torch.addcmul(shape, values, 3 * _PER_BYTE * weights[..., None])
        return shape

    def _classes(self, bands: Tensor, trust: Tensor, hints: Tensor) -> Tensor:
        """The class of a voxel's band, leant towards its own hint. Layers come last, which is quickest on a CPU."""
        by_layer = 2 * bands.unflatten(3, (-1, _CLASSES)).transpose(3, 4).contiguous() @ self.layers_of_band
        classes = by_layer.float().add_(5 * self.layer_bias.transpose(1, 2).contiguous())
        hinted = hints.long()[..., None, :]
        boost = (2 * trust[..., None, :] + 2) * (hinted < _CLASSES)
        return classes.scatter_add_(3, hinted.clamp(max=_CLASSES - 1), boost)


def _full_size(blocks: Tensor) -> Tensor:
    """From (B, X / 2, Y / 2, 4 C), corner after corner, to (B, X, Y, C)."""
    return blocks.unflatten(3, (2, 2, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)


def _best_nearby(volume: Tensor) -> Tensor:
    """Max pooling over 3 x 3 x 3, an axis at a time, which on a CPU is many times quicker than torch's."""
    volume = functional.pad(volume, (1,) * 6)
    for axis in 1, 2, 3:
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
            columns[i, j, k] = 128 if seen == FREE else 32 if seen == UNSEEN else 0
            columns[i, j, LAYERS + k] = 255 if seen == SURFACE else 0
            columns[i, j, 2 * LAYERS + k] = clear[i, j, k] // 2
            columns[i, j, 3 * LAYERS + k] = 0 if seen == FREE else near[i, j, k]
            if hints[i, j, k] < _CLASSES and seen != FREE:
                at = _LABELS_AT + k // _READ_BAND * _CLASSES + hints[i, j, k]
                columns[i, j, at] = min(
                    columns[i, j, at] + (128 if seen == SURFACE else near[i, j, k] // 6), 255
                )
            if given[i, j, k] < _CLASSES:
                columns[i, j, -2] = 255
    return columns
