"""Rigid transforms as TF sends them: x, y, z and a quaternion x, y, z, w."""

import math

import numpy as np

from im2pano3d_ros.sensing.backend import Message

Rigid = tuple[float, ...]

BODY_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def from_message(transform: Message) -> Rigid:
    """The seven numbers of a TransformStamped."""
    t, q = transform.transform.translation, transform.transform.rotation
    return t.x, t.y, t.z, q.x, q.y, q.z, q.w


def to_matrix(rigid: Rigid) -> np.ndarray:
    # Written out, since scipy's Rotation takes ten times as long for one quaternion.
    tx, ty, tz, x, y, z, w = rigid
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def interpolate(start: Rigid, end: Rigid, share: float) -> Rigid:
    """Along the straight line, and the shorter way round."""
    cosine = sum(a * b for a, b in zip(start[3:], end[3:], strict=True))
    angle = math.acos(min(abs(cosine) / math.hypot(*start[3:]) / math.hypot(*end[3:]), 1.0))
    first, second = 1 - share, share
    if angle > 1e-6:
        first, second = math.sin(first * angle), math.sin(second * angle)
    second = math.copysign(second, cosine)
    return (
        *(a + share * (b - a) for a, b in zip(start[:3], end[:3], strict=True)),
        *(first * a + second * b for a, b in zip(start[3:], end[3:], strict=True)),
    )
