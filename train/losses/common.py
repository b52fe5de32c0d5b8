"""Terms that both networks use. Each is 0, and not NaN, for a batch with nothing to score."""

from torch import Tensor
from torch.nn import functional

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_train.data.room import UNKNOWN_ROOM


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def error_loss(log_error: Tensor, miss_m: Tensor, weights: Tensor) -> Tensor:
    """The Laplace likelihood, which is least where the predicted error is the mean miss."""
    return weighted_mean((miss_m.detach() + 0.005) * (-log_error).exp() + log_error, weights)


def class_loss(logits: Tensor, labels: Tensor, things: float = 1.0, pixels: Tensor | None = None) -> Tensor:
    """`things` weighs the classes other than ceiling, floor and wall, and `pixels` each pixel."""
    weights = logits.new_full((logits.shape[1],), things)
    weights[: Label.WALL + 1] = 1
    each = functional.cross_entropy(logits, labels.long(), weights, ignore_index=UNLABELLED, reduction="none")
    return (each if pixels is None else each * pixels).sum() / (labels != UNLABELLED).sum().clamp(min=1)


def room_loss(logits: Tensor, room_types: Tensor) -> Tensor:
    total = functional.cross_entropy(logits, room_types.long(), ignore_index=UNKNOWN_ROOM, reduction="sum")
    return total / (room_types != UNKNOWN_ROOM).sum().clamp(min=1)
