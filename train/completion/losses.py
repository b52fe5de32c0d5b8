"""The losses of the two completion networks."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.networks.completion.base import EMPTY, all_columns
from im2pano3d_ros.networks.completion.columns import ColumnsNetwork
from im2pano3d_ros.networks.panorama.planes import CORNERS
from im2pano3d_ros.networks.reference.sketch import SketchNetwork
from im2pano3d_train.config import LossSettings
from im2pano3d_train.losses.common import class_loss, weighted_mean

_ELSEWHERE = 0.15
"""The weight of other rooms, whose contents can only be guessed."""
_OBSERVED = 0.15
"""The weight of measured voxels, which replace the network's."""
_SCORED = 2.5
"""The weight of what is hidden in plain view, which is a small part of the volume and the best known."""
_REFINED, _DIVERGENCE = 1.5, 2.0


class ColumnsObjective(nn.Module):
    def __init__(self, network: ColumnsNetwork, weights: LossSettings) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def forward(self, batch: dict[str, Any], step: int) -> dict[str, Tensor]:
        """One column of each 2 x 2 is scored, a different one at each step: its neighbours teach little more."""
        at = slice(None), *CORNERS[step % 4]
        output = self.network(**batch["inputs"], wanted=all_columns(batch["classes"])[at])
        true = {name: each[at].contiguous() for name, each in batch.items() if name != "inputs"}
        matter = true["classes"] < EMPTY
        counts = torch.where(true["relevant"], 1.0, _ELSEWHERE) * (true["classes"] != UNLABELLED)
        counts = counts * torch.where(true["observed"], _OBSERVED, torch.where(true["scored"], _SCORED, 1.0))

        def binary(logits: Tensor, target: Tensor) -> Tensor:
            each = functional.binary_cross_entropy_with_logits(logits, target.float(), reduction="none")
            return self.weights.occupancy * weighted_mean(each, counts)

        solid, surface, near = output.shape.unbind(3)
        # The floor's layer is a third of all matter, and needs no learning.
        named = matter & true["relevant"] & ((true["classes"] != Label.FLOOR) | true["scored"])
        named = named | (matter & true["observed"])
        logits = output.classes.transpose(3, 4)[named]
        terms = {
            "solid": binary(solid, matter),
            "surface": binary(surface, true["surface"]),
            "near": binary(near, true["near"]),
            "classes": self.weights.classes * class_loss(logits, true["classes"][named], self.weights.things),
        }
        if self.network.settings.sketch:
            terms["sketch"] = self.weights.sketch * binary(output.sketch, true["sketch"])
        return terms


class SketchObjective(nn.Module):
    """Cross-entropies with no class weights, on the voxels that are relevant and not seen to be free."""

    def __init__(self, network: SketchNetwork, weights: LossSettings) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def forward(self, batch: dict[str, Any], step: int) -> dict[str, Tensor]:
        classes = batch["classes"].clamp(max=EMPTY).long()
        known = batch["relevant"] & (batch["classes"] != UNLABELLED) & (batch["scored"] | ~batch["observed"])
        priors = {"shape": classes < EMPTY, "sketch": batch["sketch"]}
        prior = priors.get(self.network.settings.prior, classes).long()
        output = self.network(prior, **batch["inputs"])

        def entropy(logits: Tensor, target: Tensor) -> Tensor:
            return weighted_mean(functional.cross_entropy(logits.float(), target, reduction="none"), known)

        terms = {"classes": entropy(output.classes, classes)}
        if output.raw is not None:
            terms["raw"] = self.weights.sketch * entropy(output.raw, prior)
        if output.refined is not None:
            terms["refined"] = self.weights.sketch * _REFINED * entropy(output.refined, prior)
            terms["posterior"] = self.weights.sketch * entropy(output.posterior, prior)
            terms["divergence"] = _DIVERGENCE * output.divergence
        return terms
