"""The paper's losses: pixel-wise, through the PN layer, adversarial, and on the scene's attributes."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.networks.base import pn_layer
from im2pano3d_ros.networks.reference.im2pano3d import HALF_RANGE_M, OUTPUT_CHANNELS, PaperNetwork
from im2pano3d_train.config import LossSettings
from im2pano3d_train.losses.common import class_loss, error_loss, room_loss, weighted_mean


class PatchDiscriminator(nn.Module):
    """An unconditional PatchGAN, with one first layer for each kind of output."""

    def __init__(self, kinds: list[str], c: int, height: int) -> None:
        super().__init__()
        first = max(c // 4, 2)
        self.streams = nn.ModuleDict(
            {kind: nn.Conv2d(OUTPUT_CHANNELS[kind], first, 4, 2, 1) for kind in kinds}
        )
        layers: list[nn.Module] = [nn.LeakyReLU(0.2)]
        # Small panoramas keep more rows, so that several patches are left.
        strides = [2, 1 + (height > 32), 1 + (height > 64), 1]
        widths = [first * len(kinds), c, 2 * c, 4 * c, 8 * c]
        for inputs, outputs, stride in zip(widths, widths[1:], strides, strict=False):
            layers += [
                nn.Conv2d(inputs, outputs, 4, stride, 1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.LeakyReLU(0.2),
            ]
        self.joint = nn.Sequential(*layers, nn.Conv2d(8 * c, 1, 4, 1, 1))

    def forward(self, images: dict[str, Tensor]) -> Tensor:
        return self.joint(
            torch.cat([stream(images[kind]) for kind, stream in self.streams.items()], 1)
        ).float()


def smoothed_labels(probabilities: Tensor, labels: Tensor, floor: float) -> Tensor:
    """True labels made to look like a prediction (Luc et al.), so that being one-hot does not give them away.

    The true class gets at least `floor`. The others keep their predicted proportions.
    """
    own = probabilities.gather(1, labels[:, None])
    raised, others = own.clamp(min=floor), probabilities.scatter(1, labels[:, None], 0)
    return (others * (1 - raised) / others.sum(1, keepdim=True).clamp(min=1e-12)).scatter(
        1, labels[:, None], raised
    )


def distribution_loss(probabilities: Tensor, labels: Tensor) -> Tensor:
    """L1 between the predicted and true shares of each class, over the labelled pixels (label 0 is not)."""
    known = (labels > 0)[:, None]
    truth = torch.zeros_like(probabilities).scatter(1, labels[:, None], 1)
    return (
        (((probabilities - truth) * known).sum((2, 3)) / known.sum((2, 3)).clamp(min=1)).abs().sum(1).mean()
    )


class PaperObjective(nn.Module):
    def __init__(self, network: PaperNetwork, weights: LossSettings) -> None:
        super().__init__()
        self.network, self.weights = network, weights
        if weights.adversarial:
            self.discriminator = PatchDiscriminator(
                network.outputs, network.settings.channels, network.height
            )

    def forward(self, batch: dict[str, Any], step: int) -> dict[str, Tensor]:
        outputs, weights, rays = self.network(**batch["inputs"]), self.weights, self.network.rays
        range_m, valid = batch["range_m"], batch["range_m"] > 0
        real = {
            "rgb": batch["colors"] / 127.5 - 1,
            "n": batch["normals"],
            "p": _scaled(-(batch["normals"] * rays).sum(1) * range_m),
            "d": _scaled(range_m * rays[:2].abs().amax(0)),
        }
        terms = {"room_type": weights.room_type * room_loss(outputs["room_logits"], batch["room_type"])}
        for kind in {"rgb", "p", "d"} & set(outputs):
            terms["pixels"] = weights.pixels * weighted_mean(
                (outputs[kind] - real[kind]).abs().mean(1), valid
            )
        if "n" in outputs:
            terms["normals"] = weights.normals * weighted_mean(1 - (outputs["n"] * real["n"]).sum(1), valid)
        if "rgb" not in outputs:
            miss_m = (pn_layer(*self.network.planes(outputs), rays) - range_m).abs()
            terms["error"] = weights.error * error_loss(outputs["log_error"], miss_m, valid)
            if "p" in outputs:
                l1_m = miss_m * rays.abs().sum(0)
                terms["points"] = weights.points * (step >= weights.points_after) * weighted_mean(l1_m, valid)
        fake = {kind: outputs[kind] for kind in self.network.outputs}
        if "s" in outputs:
            labels = torch.where(batch["labels"] == UNLABELLED, 0, batch["labels"].long() + 1)
            fake["s"] = outputs["s"].softmax(1)
            real["s"] = smoothed_labels(fake["s"].detach(), labels, weights.real_label_floor)
            terms["classes"] = weights.classes * class_loss(
                outputs["s"], torch.where(labels > 0, labels, UNLABELLED)
            )
            terms["distribution"] = weights.distribution * distribution_loss(fake["s"], labels)
        return terms | (self._adversarial(fake, real, valid[:, None]) if weights.adversarial else {})

    def _adversarial(
        self, fake: dict[str, Tensor], real: dict[str, Tensor], valid: Tensor
    ) -> dict[str, Tensor]:
        """Both players' losses. Each reaches only its own weights, so one backward pass serves the two."""
        # Holes in the truth would give it away, so the prediction gets the same ones.
        fake, real = ({kind: images[kind] * valid for kind in fake} for images in (fake, real))
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooled = functional.softplus(-functional_call(self.discriminator, frozen, (fake,))).mean()
        on_fake = functional.softplus(
            self.discriminator({kind: image.detach() for kind, image in fake.items()})
        )
        on_real = functional.softplus(-self.discriminator(real))
        return {
            "adversarial": self.weights.adversarial * fooled,
            "discriminator": (on_fake + on_real).mean() / 2,
        }


def _scaled(distance_m: Tensor) -> Tensor:
    return (distance_m[:, None] / HALF_RANGE_M - 1).clamp(-1, 1)
