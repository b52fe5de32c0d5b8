"""Panoramas as RGB pictures, the same in the node's topics and in the report."""

from functools import cache

import numpy as np
from matplotlib import colormaps

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.networks.panorama import Panorama

DEPTH_SCALE = ("turbo", 8.0)
ERROR_SCALE = ("magma", 1.0)
"""A colour map, and the metres at its top."""


@cache
def palette(name: str) -> np.ndarray:
    """(256, 3) uint8."""
    return colormaps[name](np.arange(256), bytes=True)[:, :3].copy()


def _shade(values: np.ndarray, name: str, top: float) -> np.ndarray:
    return palette(name).take(np.clip(values * np.float32(255 / top), 0, 255).astype(np.uint8), axis=0)


def color_picture(panorama: Panorama) -> np.ndarray:
    return panorama.colors


def depth_picture(panorama: Panorama) -> np.ndarray:
    """Distance from the viewpoint along each ray."""
    offsets = panorama.points - panorama.center.astype(np.float32)
    return _shade(np.sqrt(np.einsum("hwc,hwc->hw", offsets, offsets)), *DEPTH_SCALE)


def normals_picture(panorama: Panorama) -> np.ndarray:
    """x, y and z as red, green and blue."""
    return (panorama.normals * np.float32(127) + np.float32(128)).astype(np.uint8)


def labels_picture(panorama: Panorama) -> np.ndarray:
    return CLASS_COLORS.take(panorama.labels, axis=0)


def error_picture(panorama: Panorama) -> np.ndarray:
    return _shade(panorama.error, *ERROR_SCALE)


def probability_picture(panorama: Panorama, label: int) -> np.ndarray:
    """One class's heat map."""
    return _shade(panorama.probabilities[..., label], "viridis", 1.0)


PICTURES = {
    "color": color_picture,
    "depth": depth_picture,
    "normals": normals_picture,
    "labels": labels_picture,
    "error": error_picture,
}
