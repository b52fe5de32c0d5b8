"""Small helpers for 4 x 4 rigid transforms."""

import math

import numpy as np


def inverse(pose: np.ndarray) -> np.ndarray:
    """Several times quicker than a general inverse, which counts at a few calls a frame."""
    (a, b, c, x), (d, e, f, y), (g, h, i, z), _ = pose.tolist()
    x, y, z = -a * x - d * y - g * z, -b * x - e * y - h * z, -c * x - f * y - i * z
    return np.array((a, d, g, x, b, e, h, y, c, f, i, z, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


def yaw_of(pose: np.ndarray) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)


def level_pose(position: np.ndarray, yaw: float) -> np.ndarray:
    cos, sin, (x, y, z) = math.cos(yaw), math.sin(yaw), np.asarray(position).tolist()
    return np.array((cos, -sin, 0, x, sin, cos, 0, y, 0, 0, 1, z, 0, 0, 0, 1), float).reshape(4, 4)


def separation(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The distance and the difference in yaw between two poses."""
    return math.dist(a[:3, 3].tolist(), b[:3, 3].tolist()), abs(wrapped(yaw_of(a) - yaw_of(b)))
