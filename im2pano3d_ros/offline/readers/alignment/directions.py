"""Searching the sphere for the direction with the best score."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import null_space

Score = Callable[[np.ndarray], np.ndarray]
"""From (N, 3) unit directions to (N,) scores."""


def directions_around(center: np.ndarray, radius_deg: float, step_deg: float) -> np.ndarray:
    """(N, 3) unit directions, about `step_deg` apart, that fill a cone. The first is `center`."""
    steps = np.radians(np.arange(-round(radius_deg / step_deg), round(radius_deg / step_deg) + 1) * step_deg)
    offsets = np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2)
    offsets = offsets[np.argsort(np.hypot(*offsets.T))]
    angles = np.hypot(*offsets.T)[:, None]
    directions = np.cos(angles) * center + np.sinc(angles / np.pi) * offsets @ null_space([center]).T
    return directions[angles[:, 0] <= np.radians(radius_deg) + 1e-9]


def refined(direction: np.ndarray, score: Score, step_deg: float) -> np.ndarray:
    """The peak near the best of a grid of `step_deg`, to a fiftieth of a degree."""
    while step_deg > 0.02:
        step_deg /= 2
        nearby = directions_around(direction, 2 * step_deg, step_deg)
        direction = nearby[score(nearby).argmax()]
    return direction
