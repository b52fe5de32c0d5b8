"""`PlaneMixture.quantile` for a CPU, where torch would pass over all the arrays fifty times."""

import numpy as np

from im2pano3d_ros.compiled import f32, inline, kernel
from im2pano3d_ros.mapping.simd import LANES, Lanes, filled, higher, load, lower, store, where


@inline
def _beyond(log_range: np.ndarray, sharpness: np.ndarray, at: int, guess: Lanes) -> Lanes:
    """The logistic function, to 1e-5. The exponential is the 32nd power of a short series."""
    x = higher(lower((guess - load(log_range, at)) * load(sharpness, at), 16), -16) * f32(1 / 32)
    power = 1 + x * (1 + x * (f32(1 / 2) + x * (f32(1 / 6) + x * f32(1 / 24))))
    for _ in range(5):
        power = power * power
    return 1 / (1 + power)


@kernel
def bisect(
    log_range: np.ndarray,
    sharpness: np.ndarray,
    weights: np.ndarray,
    levels: np.ndarray,
    middle: float,
    strides: np.ndarray,
    out: np.ndarray,
) -> None:
    """From (K, N) mixtures to (L, N) log ranges, where N is a multiple of LANES."""
    planes, pixels = log_range.shape
    for first in range(0, pixels, LANES):
        for level in range(len(levels)):
            guess = filled(middle)
            for stride in strides:
                passes = load(weights, first)
                for plane in range(1, planes):
                    at = plane * pixels + first
                    passes = passes + load(weights, at) * _beyond(log_range, sharpness, at, guess)
                survival = passes * _beyond(log_range, sharpness, first, guess)
                guess = guess + where(survival > 1 - levels[level], stride, -stride)
            store(out, level * pixels + first, guess)
