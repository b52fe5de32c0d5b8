"""The colour head's loss."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import Label
from im2pano3d_ros.networks.segmentation.head import ColorHead
from im2pano3d_train.config import LossSettings

_SMOOTHING = 0.03


class ColorObjective(nn.Module):
    """Appearance and shape learn apart. Renders are so easy by appearance that together shape would learn nothing."""

    def __init__(self, network: ColorHead, weights: LossSettings) -> None:
        super().__init__()
        self.network, self._weights = network, weights

    def forward(self, batch: dict[str, Any], step: int) -> dict[str, Tensor]:
        return {"appearance": self._weights.classes * self._appearance(batch), "shape": self._shape(batch)}

    def _appearance(self, batch: dict[str, Any]) -> Tensor:
        shares = batch["shares"].clone()
        shares[:, Label.WINDOW : Label.OBJS] *= self._weights.things
        logits = self.network(batch["features"].float()).float()
        targets = shares + _SMOOTHING * shares.mean(1, keepdim=True)
        return -(targets * logits.log_softmax(1)).sum() / targets.sum().clamp(min=1)

    def _shape(self, batch: dict[str, Any]) -> Tensor:
        """Adding each class's frequency before the softmax leaves the network only the likelihood to learn."""
        labels = batch["center_labels"].long()
        known = (batch["shape"][:, 0] > 0) & (labels < len(Label))
        logits = self.network.shape_logits(batch["shape"]).float().movedim(1, 3)[known]
        prior = (torch.bincount(labels[known], minlength=len(Label)) + 1.0).log()
        return functional.cross_entropy(logits + prior, labels[known], reduction="sum") / known.sum().clamp(
            min=1
        )
