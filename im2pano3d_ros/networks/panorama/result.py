"""A whole room, seen from one point."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES

QUANTILE_LEVELS = (np.arange(9) + 0.5) / 9
QUANTILE_HEIGHT = 64
GIVEN_LABEL_WEIGHT = 0.8
"""The share of the probability that a label in the map takes from a network's own opinion."""
BOX_CALIBRATION_SHAPE = (2, len(CLASS_NAMES), 5)
"""Without labels and with them, for each class, the weights of `planning.objects.detection.features`."""


@dataclass(frozen=True, eq=False)
class Panorama:
    """A 256 x 640 skybox along the output frame's axes: measured where `observed`, predicted elsewhere."""

    center: np.ndarray
    """(3,) the viewpoint."""
    points: np.ndarray
    """(256, 640, 3) float32, always finite."""
    normals: np.ndarray
    """(256, 640, 3) float32 unit vectors that face the viewpoint."""
    probabilities: np.ndarray
    """(256, 640, 13) float32, in the order of `CLASS_NAMES`."""
    labels: np.ndarray
    """(256, 640) uint8, the most probable class."""
    observed: np.ndarray
    """(256, 640) bool."""
    colors: np.ndarray
    """(256, 640, 3) uint8; 0 where no colour was seen."""
    error: np.ndarray
    """(256, 640) float32 expected distance from the true surface, in metres."""
    label_error: np.ndarray
    """(256, 640) float32 chance that `labels` is wrong."""
    range_quantiles: np.ndarray
    """(64, 160, 9) float32 equally likely distances along the rays of a smaller skybox, nearest first.

    The share of them beyond a point is the chance that the line of sight to it is clear.
    """
    room_type: np.ndarray
    """(8,) probabilities, in the order of `ROOM_TYPES`."""
