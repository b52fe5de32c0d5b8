"""Layers for images whose left and right edges meet."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def _wrapped(image: Tensor) -> Tensor:
    return torch.cat([image[..., -1:], image, image[..., :1]], -1)


class _Wrap(torch.autograd.Function):
    """Autograd would make a whole image of zeros for each of the two columns."""

    @staticmethod
    def forward(ctx: Any, image: Tensor) -> Tensor:
        return _wrapped(image)

    @staticmethod
    def backward(ctx: Any, wide: Tensor) -> Tensor:  # type: ignore[override]
        gradient = wide[..., 1:-1].clone(memory_format=torch.channels_last)
        gradient[..., 0] += wide[..., -1]
        gradient[..., -1] += wide[..., 0]
        return gradient


def wrap(image: Tensor) -> Tensor:
    """Add a column at each side, taken from the other."""
    return _Wrap.apply(image) if image.requires_grad else _wrapped(image)


def doubled(image: Tensor) -> Tensor:
    """Twice the size, bilinear, and smooth across the seam."""
    # Channels first, this takes over ten times as long on a CPU.
    wide = wrap(image).contiguous(memory_format=torch.channels_last)
    return functional.interpolate(wide, scale_factor=2, mode="bilinear")[..., 2:-2].contiguous()


class WrapConv(nn.Module):
    """Convolution and batch norm. A stride of 2 takes a 4 x 4 kernel, which keeps pixel centres in line."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=(1, 0), bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, image: Tensor) -> Tensor:
        return self.norm(self.conv(wrap(image)))


class Pointwise(nn.Linear):
    """A 1 x 1 convolution. As a matrix product it trains several times faster on a CPU."""

    def forward(self, image: Tensor) -> Tensor:
        return super().forward(image.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.spatial, self.mix = WrapConv(channels, channels), Pointwise(channels, channels, bias=False)

    def forward(self, image: Tensor) -> Tensor:
        return image + self.mix(self.spatial(image).relu_())


class Attention(nn.Module):
    """A transformer layer over (B, N, width) tokens."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // 32
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.project(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # With 20 tokens, plain products are quicker on a CPU than the fused kernel.
        weights = (query @ key.transpose(2, 3) * 32**-0.5).softmax(-1)
        tokens = tokens + self.merge((weights @ value).transpose(1, 2).flatten(2))
        return tokens + self.feed(tokens)
