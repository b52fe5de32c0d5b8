"""The network of Im2Pano3D (Song et al., CVPR 2018), at the widths of its released code.

A U-Net with one stream for each kind of input and output, joined in the middle. The one addition is a small
head that predicts the error, which the node needs. No gradient flows from it into the rest.
"""

import math
import re
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES, UNLABELLED
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.base import NEAREST_M, Estimate, PanoramaNetwork, pn_layer
from im2pano3d_ros.networks.layers import wrap
from im2pano3d_ros.networks.panorama.result import QUANTILE_LEVELS
from im2pano3d_ros.settings.base import Settings, setting

VARIANTS = ("rgbpn2pns", "pns2pns", "rgbpns2pns", "pn2pn", "d2d", "rgb2rgb", "rgb2pns")
OUTPUT_CHANNELS = {"rgb": 3, "p": 1, "n": 3, "d": 1, "s": 1 + len(CLASS_NAMES)}
"""The first class channel is for unlabelled pixels."""
HALF_RANGE_M = 4.096
_INPUT_CHANNELS = OUTPUT_CHANNELS | {"s": 1}
_HIDDEN_COLOR = np.array([117, 104, 123], np.uint8)


@dataclass(frozen=True, kw_only=True)
class PaperSettings(Settings):
    """The `paper` network"""

    variant: str = setting(
        "rgbpn2pns",
        "Inputs and outputs: colour (rgb), plane distance (p), normal (n), semantics (s), depth (d).",
        choices=VARIANTS,
    )
    height: int = setting(
        256, "Rows of its panorama; each halving drops one level.", choices=(32, 64, 128, 256)
    )
    channels: int = setting(32, "Channels of the first layer; the others scale with it.", limits=(1, 128))


class PaperNetwork(PanoramaNetwork):
    name, settings_type = "paper", PaperSettings
    deviations: Tensor

    def __init__(self, settings: PaperSettings) -> None:
        super().__init__(settings)
        c = settings.channels
        self.inputs, self.outputs = (re.findall("rgb|[pnsd]", side) for side in settings.variant.split("2"))
        self.streams = nn.ModuleDict({kind: _Stream(_INPUT_CHANNELS[kind], c) for kind in self.inputs})
        widths = [8 * c, 16 * c, 16 * c, 16 * c, 16 * c][: int(math.log2(self.height)) - 3]
        self.encoder = nn.ModuleList(map(_down, [4 * c * len(self.inputs), *widths], widths))
        self.bottleneck = nn.Sequential(nn.Conv2d(widths[-1], 32 * c, (2, 5)), nn.LeakyReLU(0.2))
        self.room_head = nn.Sequential(
            nn.Flatten(), nn.Linear(32 * c, 8 * c), nn.Linear(8 * c, len(ROOM_TYPES))
        )
        first = nn.ConvTranspose2d(32 * c, widths[-1], (2, 5), bias=False)
        self.decoder = nn.ModuleList(
            [nn.Sequential(first, nn.BatchNorm2d(widths[-1]), nn.Dropout(0.5), nn.ReLU())]
        )
        for level, (wide, narrow) in enumerate(zip(widths[::-1], [*widths[-2::-1], 4 * c], strict=True)):
            self.decoder.append(_up(2 * wide, narrow, dropout=0.5 * (wide == narrow and level < 2)))
        self.heads = nn.ModuleDict(
            {kind: _Head(OUTPUT_CHANNELS[kind], c, kind in self.inputs) for kind in self.outputs}
        )
        self.error_head = nn.Conv2d(2 * c, 1, 3, padding=1)
        # The quantiles of a Laplace distribution whose mean deviation is 1.
        deviations = -np.sign(QUANTILE_LEVELS - 0.5) * np.log(1 - 2 * abs(QUANTILE_LEVELS - 0.5))
        self.register_buffer("deviations", torch.tensor(deviations).float()[:, None, None], persistent=False)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.normal_(layer.weight, std=0.02)

    def encode(self, canvas: Canvas) -> dict[str, np.ndarray]:
        """There is no mask channel: hidden pixels are a fixed colour, and 0 in the other streams."""
        seen, colors = (
            canvas.observed,
            np.where(canvas.colors.any(axis=2, keepdims=True), canvas.colors, _HIDDEN_COLOR),
        )
        images = {
            "rgb": lambda: colors.transpose(2, 0, 1) / 127.5 - 1,
            "p": lambda: seen * (canvas.plane_distance[None] / HALF_RANGE_M - 1),
            "n": lambda: canvas.normals.transpose(2, 0, 1),
            "d": lambda: seen * (canvas.range_m[None] * skybox.forwardness(self.height) / HALF_RANGE_M - 1),
            "s": lambda: np.where(canvas.labels == UNLABELLED, 0, canvas.labels + 1)[None],
        }
        return {kind: images[kind]().astype(np.float32) for kind in self.inputs}

    def forward(self, **inputs: Tensor) -> dict[str, Tensor]:
        """One image for each output kind, in -1..1 (logits for `s`), with `room_logits` and `log_error`."""
        streams = {kind: stream(inputs[kind]) for kind, stream in self.streams.items()}
        skips = [torch.cat([quarter for _, quarter in streams.values()], 1)]
        for layer in self.encoder:
            skips.append(layer(skips[-1]))
        latent = self.bottleneck(skips[-1])
        joint = self.decoder[0](latent)
        for layer in self.decoder[1:]:
            joint = layer(torch.cat([joint, skips.pop()], 1))
        outputs = {"room_logits": self.room_head(latent).float()}
        for kind in self.outputs:
            image, features = self.heads[kind](joint, streams.get(kind))
            outputs[kind] = _ACTIVATIONS.get(kind, torch.tanh)(image.float())
            if "log_error" not in outputs:
                outputs["log_error"] = self.error_head(features.detach()).float()[:, 0] - 1
        return outputs

    def planes(self, outputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Normals and plane distances. Raw depth gets the planes that neighbouring points span."""
        if "p" in outputs:
            return outputs["n"], (outputs["p"][:, 0] + 1) * HALF_RANGE_M
        if "d" not in outputs:
            raise InputError(f"a {self.settings.variant} network predicts no structure")
        depth = ((outputs["d"] + 1) * HALF_RANGE_M).clamp(min=NEAREST_M)
        points = depth * self.rays / self.rays[:2].abs().amax(0)
        down, right = torch.gradient(points, dim=2)[0], wrap(points)[..., 2:] - wrap(points)[..., :-2]
        normals = functional.normalize(torch.linalg.cross(down, right, dim=1), dim=1)
        normals = torch.where((normals * self.rays).sum(1, keepdim=True) < -0.02, normals, -self.rays)
        return normals, -(normals * points).sum(1)

    def estimate(self, **inputs: Tensor) -> Estimate:
        outputs = self(**inputs)
        normals, plane_distance = self.planes(outputs)
        logits = (
            outputs["s"][:, 1:] if "s" in outputs else torch.zeros_like(normals[:, :1]).repeat(1, 13, 1, 1)
        )
        error = outputs["log_error"].exp()
        relative = (error / pn_layer(normals, plane_distance, self.rays)).clamp(max=0.6)
        spread = (relative[:, None] * self.deviations).exp()
        return Estimate(
            normals, plane_distance, logits.softmax(1), error, spread, outputs["room_logits"].softmax(1)
        )


_ACTIVATIONS = {
    "s": lambda logits: logits,
    "n": lambda normals: normals * (normals.square().sum(1, True) + 1e-8).rsqrt(),
}


def _down(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)
    )


def _up(inputs: int, outputs: int, dropout: float = 0) -> nn.Module:
    grow = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)
    return nn.Sequential(grow, nn.BatchNorm2d(outputs), nn.Dropout(dropout), nn.ReLU())


class _Stream(nn.Module):
    def __init__(self, inputs: int, c: int) -> None:
        super().__init__()
        self.to_half = nn.Sequential(nn.Conv2d(inputs, c, 3, padding=1), nn.LeakyReLU(0.2), _down(c, 2 * c))
        self.to_quarter = _down(2 * c, 4 * c)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        half = self.to_half(image.contiguous(memory_format=torch.channels_last))
        return half, self.to_quarter(half)


class _Head(nn.Module):
    def __init__(self, outputs: int, c: int, has_stream: bool) -> None:
        super().__init__()
        self.to_half = _up(4 * c * (1 + has_stream), 2 * c)
        self.to_full = nn.Sequential(nn.ConvTranspose2d(2 * c * (1 + has_stream), 2 * c, 4, 2, 1), nn.ReLU())
        self.out = nn.Conv2d(2 * c, outputs, 3, padding=1)

    def forward(self, joint: Tensor, stream: tuple[Tensor, Tensor] | None) -> tuple[Tensor, Tensor]:
        half = self.to_half(torch.cat([joint, stream[1]], 1) if stream else joint)
        features = self.to_full(torch.cat([half, stream[0]], 1) if stream else half)
        return self.out(features), features
