"""Panoramas as RGB pictures, the same in the node's topics and in the report."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib import colormaps

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.frame import Frame, PanoramaFrame
from im2pano3d_ros.networks.panorama.result import Panorama

DEPTH_SCALE = ("turbo", 8.0)
SCALES = {"depth": DEPTH_SCALE, "error": ("magma", 1.0), "probability": ("viridis", 1.0)}
"""A colour map, and the value at its top."""
UNSEEN = np.array((38, 41, 50), np.uint8)


@cache
def palette(name: str) -> np.ndarray:
    """(256, 3) uint8."""
    return colormaps[name](np.arange(256), bytes=True)[:, :3].copy()


def shade(values: np.ndarray, scale: str) -> np.ndarray:
    name, top = SCALES[scale]
    return palette(name).take(np.clip(values * np.float32(255 / top), 0, 255).astype(np.uint8), axis=0)


def ranges(points: np.ndarray, center: np.ndarray) -> np.ndarray:
    """Distance from the viewpoint along each ray."""
    offsets = points - center.astype(np.float32)
    return np.sqrt(np.einsum("hwc,hwc->hw", offsets, offsets))


def color_picture(panorama: Panorama) -> np.ndarray:
    return panorama.colors


def depth_picture(panorama: Panorama) -> np.ndarray:
    return shade(ranges(panorama.points, panorama.center), "depth")


def normals_picture(panorama: Panorama) -> np.ndarray:
    """x, y and z as red, green and blue."""
    return (panorama.normals * np.float32(127) + np.float32(128)).astype(np.uint8)


def labels_picture(panorama: Panorama) -> np.ndarray:
    return CLASS_COLORS.take(panorama.labels, axis=0)


def error_picture(panorama: Panorama) -> np.ndarray:
    return shade(panorama.error, "error")


def probability_picture(panorama: Panorama, label: int) -> np.ndarray:
    """One class's heat map."""
    return shade(panorama.probabilities[..., label], "probability")


def probabilities_picture(panorama: Panorama) -> np.ndarray:
    """(13 x 128, 320) uint8: every class's chance at half size, from 0 to 255, one under another."""
    chances = np.rint(panorama.probabilities[::2, ::2] * np.float32(255)).astype(np.uint8)
    return np.moveaxis(chances, 2, 0).reshape(-1, chances.shape[1])


PICTURES = {
    "color": color_picture,
    "depth": depth_picture,
    "normals": normals_picture,
    "labels": labels_picture,
    "error": error_picture,
}


def camera_picture(frame: Frame | PanoramaFrame, width: int = 480) -> np.ndarray:
    """What the camera saw, in at least `width` columns if it has them: its colour, or else its depth."""
    if frame.color is not None:
        stride = max(frame.color.shape[1] // width, 1)
        return np.array(frame.color[::stride, ::stride], np.uint8)
    stride = max(frame.depth.shape[1] // width, 1)
    depth = np.nan_to_num(frame.depth[::stride, ::stride], posinf=0, neginf=0)
    return np.where(depth[..., None] > 0, shade(depth, "depth"), UNSEEN)


def css(color: Sequence[int] | np.ndarray) -> str:
    return "#{:02x}{:02x}{:02x}".format(*color)
