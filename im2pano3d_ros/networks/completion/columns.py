"""The bundled completion network. Like the paper's, it draws the room's edges first and then fills them in.

Rooms have a floor, so height need not be convolved over: each column of voxels is one pixel of a plan, with its
layers as channels. That takes a hundredth of the arithmetic of three-dimensional convolutions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.networks.completion.base import CompletionNetwork, Evidence, VolumeEstimate
from im2pano3d_ros.networks.completion.lattice import LAYERS
from im2pano3d_ros.networks.completion.measured import FREE, SURFACE, UNSEEN
from im2pano3d_ros.networks.layers import Pointwise
from im2pano3d_ros.networks.planes import CORNERS
from im2pano3d_ros.settings.base import Settings, setting

_CLASSES = len(Label)
_READ_BAND, _CLASS_BAND = 6, 3
"""Layers that share their channels of classes, on the way in and on the way out."""
_VOXEL_CHANNELS = 4
_LABELS_AT = _VOXEL_CHANNELS * LAYERS
CHANNELS = _LABELS_AT + LAYERS // _READ_BAND * _CLASSES + 2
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
    """(B, X, Y, Z, 13)"""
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
    hint_table: Tensor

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
        self.register_buffer("hint_table", torch.eye(UNLABELLED + 1, _CLASSES), persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, evidence: Evidence) -> dict[str, np.ndarray]:
        hints = np.where(evidence.labels == UNLABELLED, evidence.expected.labels, evidence.labels)
        clear, near, _ = evidence.expected
        return {"columns": _describe(evidence.state, evidence.labels, hints, clear, near), "hints": hints}

    def forward(self, columns: Tensor, hints: Tensor, corner: int | None = None) -> ColumnsOutput:
        """With `corner`, only that one of each 2 x 2 columns, for training: its neighbours teach little more."""
        side, columns = columns.shape[1], columns.to(self.stem.weight.dtype) * (2 / 255)
        fine = self.stem(columns)
        levels = [functional.pad(fine, (0, 0, 0, -side % 8, 0, -side % 8)).permute(0, 3, 1, 2)]
        for down in self.down:
            levels.append(down(levels[-1]))
        plan = levels.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            plan = merge(levels.pop() + up(plan))
        sketch = self.draw(plan) - 2
        plan = self.fill(plan + self.embed(sketch.sigmoid()) if self.settings.sketch else plan)
        plan, sketch = (each.permute(0, 2, 3, 1)[:, : side // 2, : side // 2] for each in (plan, sketch))

        def head(corner: int) -> ColumnsOutput:
            at = slice(None), *CORNERS[corner]
            wide = functional.linear(plan, self.widen.weight + 0.2 * self.corners[corner], self.widen.bias)
            outputs = self.column(wide + self.skip(fine[at])).float()
            shape, trust, bands = outputs.split([3 * LAYERS, LAYERS, outputs.shape[3] - 4 * LAYERS], 3)
            own = columns[at][..., :_LABELS_AT].unflatten(3, (_VOXEL_CHANNELS, 1, LAYERS)).unbind(3)
            shape = 2 * shape.unflatten(3, (3, LAYERS)) - 1
            for values, weights in zip(own, self.voxel.unbind(2), strict=True):
                shape = torch.addcmul(shape, values, 3 * weights[..., None])
            classes = functional.embedding(hints[at].int(), self.hint_table) * (2 * trust[..., None] + 2)
            classes = (classes + 5 * self.layer_bias).unflatten(3, (-1, _CLASS_BAND))
            classes = classes + 2 * bands.unflatten(3, (-1, 1, _CLASSES))
            drawn = sketch[..., corner * LAYERS : (corner + 1) * LAYERS].float()
            return ColumnsOutput(shape, classes.flatten(3, 4), drawn)

        if corner is not None:
            return head(corner)
        return ColumnsOutput(*map(_interleaved, zip(*map(head, range(len(CORNERS))), strict=True)))

    def estimate(self, **inputs: Tensor) -> VolumeEstimate:
        output = self(**inputs)
        solid, surface, near = output.shape.sigmoid().unbind(3)
        # No one voxel is likely to hold a surface whose place is unsure, so the likeliest take the chance of all.
        near = 1 - (1 - near.maximum(surface)) ** _WIDENING
        occupied = torch.where(surface >= _RIDGE * _best_nearby(surface), near, surface)
        best, labels = output.classes.max(4)
        confidence = 1 / (output.classes - best[..., None]).exp().sum(4)
        sketch = output.sketch.sigmoid() * self.settings.sketch
        return VolumeEstimate(occupied, labels.to(torch.uint8), confidence, solid, sketch)


def _interleaved(corners: tuple[Tensor, ...]) -> Tensor:
    rows = (torch.stack(pair, 3).flatten(2, 3) for pair in (corners[:2], corners[2:]))
    return torch.stack(tuple(rows), 2).flatten(1, 2)


def _best_nearby(volume: Tensor) -> Tensor:
    """Max pooling over 3 x 3 x 3, an axis at a time, which on a CPU is many times quicker than torch's."""
    volume = functional.pad(volume, (1,) * 6)
    for axis in 1, 2, 3:
        low, middle, high = (volume.narrow(axis, start, volume.shape[axis] - 2) for start in range(3))
        volume = low.maximum(middle).maximum(high)
    return volume


@njit(cache=True, nogil=True)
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
