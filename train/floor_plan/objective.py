"""The floor-plan network's loss."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from im2pano3d_ros.classes import Label
from im2pano3d_ros.networks.floor_plan.unet import FloorPlanNetwork
from im2pano3d_ros.networks.floor_plan.window import CELL_M
from im2pano3d_train.config import LossSettings
from im2pano3d_train.floor_plan.examples import SAMPLES

_NEAR_M, _FAR_WEIGHT = 6.5, 0.3
_CLASS_WEIGHTS = {Label.CEILING: 0.1, Label.FLOOR: 0.1, Label.WALL: 0.1, Label.BED: 3.0, Label.SOFA: 3.0}
"""Other classes have 1. `kinds` already covers the first three, and the last two tell rooms apart."""


class FloorPlanObjective(nn.Module):
    """Every term is a proper scoring rule, so the chances come out calibrated. Cells near the robot count most."""

    def __init__(self, network: FloorPlanNetwork, weights: LossSettings) -> None:
        super().__init__()
        self.network, self._weights = network, weights
        class_weights = torch.tensor([_CLASS_WEIGHTS.get(label, 1.0) for label in Label])
        self._class_weights: Tensor
        self.register_buffer("_class_weights", class_weights[:, None, None], persistent=False)

    def forward(self, batch: dict[str, Any], step: int) -> dict[str, Tensor]:
        logits, weights = self.network(**batch["inputs"]), self._weights
        shares, door = (batch["kinds"] / SAMPLES).split([3, 1], 1)
        shares = torch.cat([shares, 1 - shares.sum(1, keepdim=True)], 1)
        offsets = torch.arange(shares.shape[-1], device=shares.device) + 0.5 - batch["robot"][..., None]
        is_near = offsets[:, :1, None] ** 2 + offsets[:, 1:, :, None] ** 2 < (_NEAR_M / CELL_M) ** 2
        fine = torch.where(is_near, 1.0, _FAR_WEIGHT)
        fine = fine / fine.sum()
        coarse = 4 * fine[..., ::2, ::2]

        def binary(logit: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
            return functional.binary_cross_entropy_with_logits(logit, truth, weight, reduction="sum")

        log_chances = logits.kinds.log_softmax(1)
        floor, true_floor = log_chances[:, :1].exp().clamp(1e-5, 1 - 1e-5), shares[:, :1]
        return {
            "kinds": -(fine * shares * log_chances).sum(),
            "floor": -(fine * (true_floor * log_chances[:, :1] + (1 - true_floor) * (-floor).log1p())).sum(),
            "door": 3 * binary(logits.door, door, fine),
            "error": weights.error * binary(logits.error, (floor.detach() - true_floor).abs(), fine),
            "room_type": -weights.room_type
            * (coarse * batch["room_type"] * logits.room_type.log_softmax(1)).sum()
            / SAMPLES,
            "classes": weights.classes
            * binary(logits.classes, batch["classes"] / SAMPLES, coarse * self._class_weights),
        }
