"""The input of the `planes` network: for each block of 2 x 2 pixels, what was seen there and what is guessed."""

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.networks.base import FARTHEST_M, GRAZING_COS
from im2pano3d_ros.networks.panorama.continuation import GUESSES
from im2pano3d_ros.networks.panorama.extents import EXTENT_CHANNELS, describe_extents

IMAGE_CHANNELS = 6
_GUESS_CHANNELS = 6
_LABELS_AT = 4 * IMAGE_CHANNELS + _GUESS_CHANNELS * len(GUESSES) + 3
_EXTENTS_AT = _LABELS_AT + len(CLASS_NAMES)
CHANNELS = _EXTENTS_AT + EXTENT_CHANNELS


@jit(fastmath=True, error_model="numpy")
def describe(
    range_m: np.ndarray,
    normals: np.ndarray,
    labels: np.ndarray,
    rays: np.ndarray,
    guesses: np.ndarray,
    coarse_rays: np.ndarray,
    above_floor_m: float,
) -> np.ndarray:
    """(H / 2, W / 2, CHANNELS), each of about unit size."""
    features = np.zeros((*coarse_rays.shape[:2], CHANNELS), np.float32)
    for row in range(len(features)):
        for column in range(features.shape[1]):
            out = features[row, column]
            for corner in range(4):
                i, j, at = 2 * row + corner // 2, 2 * column + corner % 2, corner * IMAGE_CHANNELS
                if labels[i, j] < _EXTENTS_AT - _LABELS_AT:
                    out[_LABELS_AT + labels[i, j]] += 0.5
                if range_m[i, j] > 0:
                    out[at], out[at + 1] = 1, 2 * np.log(range_m[i, j] * np.float32(0.5))
                    out[at + 2] = min(range_m[i, j] * rays[i, j, 2] + above_floor_m, 4) - 1
                    out[at + 3], out[at + 4], out[at + 5] = (
                        normals[i, j, 0],
                        normals[i, j, 1],
                        normals[i, j, 2],
                    )
            x, y, z = coarse_rays[row, column, 0], coarse_rays[row, column, 1], coarse_rays[row, column, 2]
            for g in range(len(guesses)):
                at, guess = 4 * IMAGE_CHANNELS + g * _GUESS_CHANNELS, guesses[g, :, row, column]
                facing = max(-(guess[0] * x + guess[1] * y + guess[2] * z), np.float32(GRAZING_COS))
                out[at] = np.log(np.float32(min(guess[3] / facing, FARTHEST_M) / 2))
                out[at + 1], out[at + 2] = 1.5 * np.log(guess[3] * np.float32(0.7)), 3 * guess[4] - 1.5
                out[at + 3], out[at + 4], out[at + 5] = guess[0], guess[1], guess[2]
            # The first guess's normal says only which half this is, so two of its channels are free.
            out[4 * IMAGE_CHANNELS + 3], out[4 * IMAGE_CHANNELS + 4] = (
                2 * (above_floor_m - 1),
                3 * abs(z) - 1.5,
            )
            out[_LABELS_AT - 3], out[_LABELS_AT - 2], out[_LABELS_AT - 1] = 1.5 * x, 1.5 * y, 1.5 * z
    describe_extents(range_m, normals, rays, guesses[2, :4, 0], above_floor_m, features[:, :, _EXTENTS_AT:])
    return features
