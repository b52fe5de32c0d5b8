"""The parts of the sketch-aware paper's network."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.networks.segmentation.hub import whole_model

LATENT, SAMPLES = 16, 4
RESNET, RESNET_CHANNELS = "microsoft/resnet-50", 2048


def conv(inputs: int, outputs: int, size: Any = 3, stride: Any = 1, dilation: int = 1) -> nn.Sequential:
    sizes = (size,) * 3 if isinstance(size, int) else size
    padding: Any = tuple(dilation * (each // 2) for each in sizes)
    convolution = nn.Conv3d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs))


def up(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.ConvTranspose3d(inputs, outputs, 3, 2, 1, output_padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(True))


def stem(inputs: int, *widths: int) -> nn.Sequential:
    """Convolutions to 3 channels, and then to each of `widths`."""
    channels = inputs, 3, *widths
    return nn.Sequential(
        *(nn.Sequential(*conv(*channels[i : i + 2]), nn.ReLU(True)) for i in range(len(widths) + 1))
    )


class Block(nn.Module):
    """A bottleneck whose 3 x 3 x 3 kernel is split into one for each axis."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        inner = inputs // 4
        self.reduce, self.expand = conv(inputs, inner, 1), conv(inner, outputs, 1)
        along = [tuple(axis == each for each in range(3)) for axis in range(3)]
        self.strides = [tuple(stride if chosen else 1 for chosen in axis) for axis in along]
        self.axes = nn.ModuleList(
            conv(inner, inner, tuple(1 + 2 * chosen for chosen in axis), strides, dilation)
            for axis, strides in zip(along, self.strides, strict=True)
        )
        self.shortcut = (
            nn.Sequential(nn.AvgPool3d(2), conv(inputs, outputs, 1)) if stride > 1 else nn.Identity()
        )

    def forward(self, volume: Tensor) -> Tensor:
        total = self.axes[0](self.reduce(volume).relu())
        for axis, strides in zip(self.axes[1:], self.strides[1:], strict=True):
            total = axis(total.relu()) + (
                functional.avg_pool3d(total, strides) if max(strides) > 1 else total
            )
        return (self.expand(total.relu()) + self.shortcut(volume)).relu()


class EncoderDecoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(Block(width, outputs, 2), *(Block(outputs, outputs, 1, step) for step in (1, 2, 3)))
            for outputs in (width, 2 * width)
        )
        self.back, self.out = up(2 * width, width), nn.Sequential(*up(width, width), nn.Dropout(0.1))

    def forward(self, volume: Tensor) -> Tensor:
        half = self.first(volume)
        return self.out(self.back(self.second(half)) + half)


class Hallucination(nn.Module):
    """The conditional variational autoencoder that refines the first stage's guess."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.condition, self.posterior = (
            nn.Sequential(
                stem(inputs, LATENT, LATENT),
                *(
                    layer
                    for _ in range(2)
                    for layer in (nn.AvgPool3d(2), conv(LATENT, LATENT), nn.ReLU(True))
                ),
            )
            for inputs in (classes, 2 * classes)
        )
        self.gaussian = nn.Conv3d(LATENT, 2 * LATENT, 3, padding=1)
        self.decode = nn.Sequential(up(2 * LATENT, LATENT), up(LATENT, LATENT), nn.Conv3d(LATENT, classes, 1))

    def forward(
        self, raw: Tensor, noise: Tensor, truth: Tensor | None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """`raw` and `truth` are one-hot, and `noise` is (B, SAMPLES, LATENT, X / 4, Y / 4, Z / 4).

        Returns the mean of the prior's samples and, given the truth, the posterior's sample and its divergence.
        """
        condition = self.condition(raw)
        refined = torch.stack(
            [self.decode(torch.cat([condition, each], 1)) for each in noise.unbind(1)]
        ).mean(0)
        if truth is None:
            return refined, None, None
        mean, log_variance = self.gaussian(self.posterior(torch.cat([raw, truth], 1))).float().chunk(2, 1)
        latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).mean() / 2
        return refined, self.decode(torch.cat([condition, latent], 1)), divergence


class Projection(nn.Module):
    """Copies an image's features into the voxels that its pixels land in."""

    def __init__(self, width: int, pretrained: bool) -> None:
        super().__init__()
        steps = (
            [(RESNET_CHANNELS, width, 1, 1)]
            if pretrained
            else [(3, 16, 4, 2), (16, 32, 4, 2), (32, width, 3, 1)]
        )
        self.features = nn.Sequential(
            *(
                nn.Sequential(
                    nn.Conv2d(*step, (step[2] - 1) // 2, bias=False), nn.BatchNorm2d(step[1]), nn.ReLU(True)
                )
                for step in steps
            )
        )

    def forward(self, image: Tensor, places: Tensor) -> Tensor:
        """`places` is (B, X, Y, Z, 2): from -1 to 1 across and down the image, and far outside it for no pixel."""
        sampled = functional.grid_sample(
            self.features(image).float(), places.flatten(1, 2), align_corners=False
        )
        volume = sampled.unflatten(2, places.shape[1:3])
        return torch.where(places[:, None, ..., 0] < -1, functional.avg_pool3d(volume, 3, 1, 1), volume)


@cache
def frozen_resnet() -> nn.Module:
    """ImageNet's ResNet-50, with its last stage dilated so that its stride is 16."""
    resnet = whole_model("AutoModel", RESNET).requires_grad_(False)
    for layer in resnet.encoder.stages[-1].modules():
        if isinstance(layer, nn.Conv2d):
            if layer.kernel_size == (3, 3) and layer.stride == (1, 1):
                layer.dilation = layer.padding = (2, 2)
            layer.stride = (1, 1)
    return resnet
