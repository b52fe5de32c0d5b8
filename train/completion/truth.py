"""What a completion network should say, and the example that pairs it with the evidence."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.networks.completion.base import EMPTY, Evidence


@dataclass(frozen=True, eq=False)
class VolumeExample:
    """Volumes are indexed [x, y, z]."""

    evidence: Evidence
    classes: np.ndarray
    """uint8: one of the 13, EMPTY, or 255 where it is not known. Things are solid."""
    surface: np.ndarray
    """bool: a surface passes through the voxel."""
    relevant: np.ndarray
    """bool: in the room, or close behind what can be seen from it."""
    scored: np.ndarray
    """bool, the benchmarks' mask: in the room and in view, and not seen to be free."""


def is_matter(classes: np.ndarray) -> np.ndarray:
    return classes < EMPTY


def sketch(classes: np.ndarray) -> np.ndarray:
    """The edges and corners of a volume of classes: where a Sobel filter responds along two axes or more."""
    padded = np.pad(np.where(is_matter(classes), classes + 1, 0).astype(np.int16), 1)
    responses = np.zeros(classes.shape, np.uint8)
    for first in range(3):
        volume = padded
        for step, (before, middle, after) in enumerate([(1, 0, -1), (1, 2, 1), (1, 1, 1)]):
            low, centre, high = _neighbours(volume, (first + step) % 3)
            volume = before * low + middle * centre + after * high
        responses += volume != 0
    return responses >= 2


def within_tolerance(chosen: np.ndarray) -> np.ndarray:
    """The voxels within 0.12 m of a chosen one: its neighbours by a face or an edge."""
    padded, near = np.pad(chosen, 1), np.zeros_like(chosen)
    for kept in range(3):
        volume = padded
        for axis in range(3):
            low, centre, high = _neighbours(volume, axis)
            volume = centre if axis == kept else low | centre | high
        near |= volume
    return near


def shell(classes: np.ndarray) -> np.ndarray:
    """The surface of a solid volume: its voxels that have air beside them."""
    return is_matter(classes) & within_tolerance((classes == EMPTY) | (classes == UNLABELLED))


def _neighbours(volume: np.ndarray, axis: int) -> list[np.ndarray]:
    """The volume without its two outer layers along `axis`, shifted back, in place, and shifted on."""
    return [volume[(slice(None),) * axis + (part,)] for part in (slice(-2), slice(1, -1), slice(2, None))]
