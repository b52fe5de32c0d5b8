"""A distribution over each ray's range: whichever comes first of the floor or ceiling, and one of several planes.

A wall's distance may be uncertain, or a doorway may or may not be there. One regressed value would blur such
cases, while the median of their distribution stays on a plane and is the best guess for the mean error.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from im2pano3d_ros.networks.base import FARTHEST_M, NEAREST_M, pn_layer
from im2pano3d_ros.networks.panorama.bisection import bisect

_MIDDLE = math.log(FARTHEST_M * NEAREST_M) / 2
_STRIDES = math.log(FARTHEST_M / NEAREST_M) / 2.0 ** np.arange(2, 12)
"""Of the bisection, in log range."""


@dataclass
class PlaneMixture:
    """Plane 0 is the floor or ceiling. Each plane's log range is logistic round the PN layer's."""

    normals: Tensor
    """(B, K, 3, H, W)"""
    log_range: Tensor
    """(B, K, H, W)"""
    sharpness: Tensor
    """(B, K, H, W) one over the logistic's scale."""
    weights: Tensor
    """(B, K, H, W) summing to one. Weight 0 is the chance that nothing stands before the floor or ceiling."""

    @classmethod
    def of_planes(
        cls, normals: Tensor, plane_distance: Tensor, sharpness: Tensor, weights: Tensor, rays: Tensor
    ) -> "PlaneMixture":
        return cls(normals, pn_layer(normals, plane_distance, rays).log(), sharpness, weights)

    def survival(self, log_range: Tensor) -> Tensor:
        """The chance that the surface lies beyond `log_range`, which is (..., B, H, W)."""
        beyond = self._beyond(log_range)
        return beyond[..., 0, :, :] * self._passes_planes(beyond)

    def densities(self, log_range: Tensor) -> Tensor:
        """(B, K, H, W) each plane's share of the density at `log_range`."""
        beyond = self._beyond(log_range)
        each = beyond * (1 - beyond) * self.sharpness
        outer = each[:, :1] * self._passes_planes(beyond)[:, None]
        return torch.cat([outer, each[:, 1:] * self.weights[:, 1:] * beyond[:, :1]], 1)

    @torch.no_grad()
    def quantile(self, level: Tensor | float) -> Tensor:
        """Log range, by bisection. `level` broadcasts against (B, H, W)."""
        guess = torch.full_like(self.log_range[:, 0], _MIDDLE)
        for stride in _STRIDES.tolist():
            guess = guess + stride * torch.sign(self.survival(guess) + level - 1)
        return guess

    def quantiles(self, levels: Tensor) -> Tensor:
        """(B, L, H, W) the `quantile` at each of (L,) levels, by the quickest way that the device has."""
        if not _is_in_memory(self.log_range):
            return self.quantile(levels.view(-1, 1, 1, 1)).transpose(0, 1)
        out = self.log_range.new_empty(len(self.log_range), len(levels), *self.log_range.shape[2:])
        batches = (self.log_range, self.sharpness, self.weights, out)
        for *mixture, result in zip(
            *(each.detach().contiguous().flatten(2).numpy() for each in batches), strict=True
        ):
            bisect(*mixture, levels.numpy(), _MIDDLE, _STRIDES, result)
        return out

    def _beyond(self, log_range: Tensor) -> Tensor:
        return torch.sigmoid((self.log_range - log_range.unsqueeze(-3)) * self.sharpness)

    def _passes_planes(self, beyond: Tensor) -> Tensor:
        return self.weights[:, 0] + (self.weights[:, 1:] * beyond[..., 1:, :, :]).sum(-3)


def _is_in_memory(tensor: Tensor) -> bool:
    """False on a GPU, and for the stand-ins that an export traces."""
    return type(tensor) is Tensor and tensor.is_cpu
