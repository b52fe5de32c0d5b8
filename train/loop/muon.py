"""Muon (Jordan et al., 2024): momentum whose matrix updates are orthogonalised.

torch's own arrived in 2.9 and takes only two-dimensional weights, so no convolutions.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Muon for matrices and AdamW for the rest. Updates have AdamW's size, so one learning rate serves both."""

    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        matrices = [weight for weight in weights if weight.ndim in (2, 4)]
        others = [weight for weight in weights if weight.ndim not in (2, 4)]
        groups = [{"params": matrices, "weight_decay": weight_decay}, {"params": others, "weight_decay": 0.0}]
        super().__init__(groups, lr, betas=(0.9, 0.99))
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        if closure is not None:
            with torch.enable_grad():
                closure()
        group = self.param_groups[0]
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            if not (state := self.state[weight]):
                # AdamW expects a step count in any state that it loads.
                state.update(momentum=torch.zeros_like(weight), step=torch.tensor(0.0))
            state["momentum"].lerp_(weight.grad, 0.05)
            update = _orthogonal(weight.grad.lerp(state["momentum"], 0.95).flatten(1).to(self._dtype))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * 0.2 * max(update.shape) ** 0.5)
            weight.grad = None
        super().step()


def _orthogonal(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
