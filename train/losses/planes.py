"""The loss of the `planes` network."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.networks.base import FARTHEST_M, NEAREST_M
from im2pano3d_ros.networks.panorama.planes import CORNERS, PlanesNetwork
from im2pano3d_train.config import LossSettings
from im2pano3d_train.losses.common import class_loss, error_loss, room_loss, weighted_mean

_OBSERVED_WEIGHT = 0.03
"""Measured ranges replace the network's, so it need hardly learn them."""


class PlanesObjective(nn.Module):
    def __init__(self, network: PlanesNetwork, weights: LossSettings) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def forward(self, batch: dict[str, Any], step: int) -> dict[str, Tensor]:
        return _losses(self.network, batch, self.weights, step)


def _losses(
    network: PlanesNetwork, batch: dict[str, Any], weights: LossSettings, step: int
) -> dict[str, Tensor]:
    """Weighted terms. Geometry is scored on one ray of each 4 x 4 block, a different one at each step."""
    corner, within = step % 4, step // 4 % 4
    output = network(**batch["inputs"], corner=corner)

    def block(image: Tensor) -> Tensor:
        """(..., 4, h, w): the 2 x 2 pixels under each output."""
        return functional.pixel_unshuffle(image.unsqueeze(-3), 2)[..., CORNERS[corner][0], CORNERS[corner][1]]

    def pixel(image: Tensor) -> Tensor:
        return image[..., CORNERS[within][0], CORNERS[within][1]][
            ..., CORNERS[corner][0], CORNERS[corner][1]
        ].contiguous()

    with torch.autocast(output.geometry.device.type, enabled=False):
        guesses = batch["inputs"]["guesses"][..., CORNERS[corner][0], CORNERS[corner][1]].contiguous()
        mixture = network.mixture(output.geometry, guesses, pixel(network.rays))
        true_m = pixel(batch["range_m"])
        counts = (true_m > 0) * torch.where(pixel(batch["observed"]), _OBSERVED_WEIGHT, 1.0)
        true_m = true_m.clamp(NEAREST_M, FARTHEST_M)
        densities = mixture.densities(true_m.log())
        density = densities.sum(1) + 1e-4
        median = mixture.quantile(0.5)
        miss_m = median.exp() - true_m
        with torch.no_grad():
            # The median moves by (change in survival there) / (density there), so this has the gradient of |miss|.
            pull = miss_m.sign() * median.exp() / mixture.densities(median).sum(1).clamp(min=0.3)
        survival = mixture.survival(median)
        distance = miss_m.abs() + pull * (survival - survival.detach())
        bend = 1 - (mixture.normals[:, -1] * pixel(batch["normals"])).sum(1)
        logits = output.class_logits.unflatten(1, (-1, 4))
        emphasis = torch.where(block(batch["observed"].byte()) > 0, weights.seen, 1.0)
        return {
            "likelihood": weights.likelihood * weighted_mean(-density.log(), counts),
            "points": weights.points * weighted_mean(distance, counts),
            "normals": weights.normals * weighted_mean(bend * (densities[:, -1] / density).detach(), counts),
            "error": weights.error * error_loss(output.log_error, miss_m.abs(), counts),
            "classes": weights.classes * class_loss(logits, block(batch["labels"]), weights.things, emphasis),
            "room_type": weights.room_type * room_loss(output.room_logits, batch["room_type"]),
        }
