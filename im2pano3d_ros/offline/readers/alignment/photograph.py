"""Finding which way is up in a 360-degree photograph, from where its upright edges meet."""

import math

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, label

from im2pano3d_ros.geometry import equirectangular
from im2pano3d_ros.offline.readers.alignment.directions import directions_around, refined

_HEIGHT = 512
_LINE_NOISE = math.radians(1)
_SEARCH_DEG, _STEP_DEG = 40, 1
_LINE_PIXELS = 20
_LEVEL_DEG = 0.7
_LEAST_SHARE, _LEAST_LENGTH = 0.06, 0.7
"""Of all straight edges, the share that must be upright; and their radians on the side that has fewest."""


def find_up_in_photograph(color: np.ndarray) -> np.ndarray | None:
    """Up, in the frame of an equirectangular image that is tilted by under 40 degrees.

    It is exactly +z for a level image, and None if the image has too few straight edges to tell.
    """
    normals, weights = _lines(color)

    def votes(ups: np.ndarray) -> np.ndarray:
        """The plane through the camera and an upright edge holds the vertical."""
        return weights @ np.exp(
            np.square(normals @ ups.T, dtype=np.float32) / np.float32(-2 * _LINE_NOISE**2)
        )

    candidates = directions_around(np.array([0.0, 0, 1]), _SEARCH_DEG, _STEP_DEG)
    up = refined(candidates[votes(candidates).argmax()], votes, _STEP_DEG)
    # Upright edges in one direction say nothing of a tilt towards them.
    upright = weights * (np.abs(normals @ up) < 1.5 * _LINE_NOISE)
    weakest_side = np.linalg.eigvalsh(normals.T * upright @ normals)[1]
    if upright.sum() < _LEAST_SHARE * weights.sum() or weakest_side < _LEAST_LENGTH:
        return None
    return candidates[0] if up[2] > math.cos(math.radians(_LEVEL_DEG)) else up


def _lines(color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) the normal of the plane through the camera and each straight edge, and (N,) its length in radians.

    An edge is a connected run of pixels whose gradients point about the same way.
    """
    small = Image.fromarray(color).convert("L").resize((2 * _HEIGHT, _HEIGHT), Image.Resampling.BILINEAR)
    grey, rays = np.asarray(small, np.float32), equirectangular.rays_of(_HEIGHT)
    down, right = (gaussian_filter(grey, 1, order, mode=("nearest", "wrap")) for order in ((1, 0), (0, 1)))
    strength, octant = np.hypot(down, right), np.arctan2(down, right) * (4 / np.pi)
    # The poles hold the tripod, and little else.
    is_edge = (strength > np.maximum(gaussian_filter(strength, 3), 1)) & (np.abs(rays[..., 2]) < 0.9)
    scatters = []
    # The sectors overlap, so that no edge is cut up by lying on the border of two.
    for middle in np.arange(0, 8, 0.5):
        runs, count = label(is_edge & ((octant - middle + 0.5) % 8 < 1), np.ones((3, 3)))
        inside = np.bincount(runs.ravel())[runs] * (runs > 0) >= _LINE_PIXELS
        sums = np.zeros((count + 1, 3, 3))
        np.add.at(sums, runs[inside], rays[inside, :, None] * rays[inside, None])
        scatters.append(sums[sums.any(axis=(1, 2))])
    spreads, axes = np.linalg.eigh(np.concatenate(scatters))
    widths, lengths = np.sqrt(12 * spreads[:, :2].clip(0) / spreads[:, 2:]).T
    is_straight = lengths > 5 * widths
    return axes[is_straight, :, 0], lengths[is_straight].astype(np.float32)
