"""`PlaneMixture.quantile` for a CPU, where torch would pass over all the arrays fifty times."""

import numpy as np

from im2pano3d_ros.compiled import f32, inline, jit

_BATCH = 256
"""Pixels that are searched together. The innermost loops run over them, so that they are vectorised."""


@inline
def _logistic_tail(x: float) -> float:
    """1 / (1 + exp(x)), to 1e-5. The exponential is the 32nd power of a short series, which vectorises."""
    x = max(min(x, f32(16)), f32(-16)) * f32(1 / 32)
    power = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * f32(1 / 24))))
    for _ in range(5):
        power = power * power
    return f32(1) / (f32(1) + power)


@jit(fastmath=True, error_model="numpy")
def bisect(
    log_range: np.ndarray,
    sharpness: np.ndarray,
    weights: np.ndarray,
    levels: np.ndarray,
    middle: float,
    strides: np.ndarray,
    out: np.ndarray,
) -> None:
    """From (K, N) mixtures to (L, N) log ranges. The first of the K is the floor or ceiling."""
    passes = np.empty(_BATCH, np.float32)
    for first in range(0, log_range.shape[1], _BATCH):
        end = first + _BATCH
        for level in range(len(levels)):
            guess, wanted = out[level, first:end], f32(1 - levels[level])
            guess.fill(middle)
            for stride in strides:
                weight = weights[0, first:end]
                for at in range(len(guess)):
                    passes[at] = weight[at]
                for plane in range(1, len(weights)):
                    place, slope = log_range[plane, first:end], sharpness[plane, first:end]
                    weight = weights[plane, first:end]
                    for at in range(len(guess)):
                        passes[at] += weight[at] * _logistic_tail((guess[at] - place[at]) * slope[at])
                place, slope = log_range[0, first:end], sharpness[0, first:end]
                for at in range(len(guess)):
                    survival = passes[at] * _logistic_tail((guess[at] - place[at]) * slope[at])
                    guess[at] += f32(stride) if survival > wanted else -f32(stride)
