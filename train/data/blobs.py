"""Smooth random fields over a panorama."""

from functools import cache

import numpy as np


def smooth_field(rng: np.random.Generator, shape: tuple[int, ...], blobs: int) -> np.ndarray:
    """Noise of unit variance that changes sign about `blobs` times from top to bottom, and wraps round."""
    down, across = _blur(shape[0], blobs), _blur(shape[1], blobs * shape[1] // shape[0])
    return down @ rng.standard_normal((down.shape[1], across.shape[1]), dtype=np.float32) @ across.T


def blob_mask(rng: np.random.Generator, shape: tuple[int, ...], share: float, blobs: int) -> np.ndarray:
    """True on about `share` of the pixels."""
    field = smooth_field(rng, shape, blobs)
    sample = np.sort(field[::4, ::4], axis=None)
    return field < sample[min(int(share * len(sample)), len(sample) - 1)]


@cache
def _blur(pixels: int, knots: int) -> np.ndarray:
    gaps = (np.arange(pixels)[:, None] * knots / pixels - np.arange(knots) + knots / 2) % knots - knots / 2
    weights = np.exp(-(gaps**2)) * (abs(gaps) < 3)
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)
