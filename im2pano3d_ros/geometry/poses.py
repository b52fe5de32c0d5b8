"""Angles, and 4 x 4 rigid transforms."""

import math
from typing import TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

Angle = TypeVar("Angle", float, np.ndarray)
PoseVector = tuple[float, ...]
"""As TF sends it: x, y, z and a quaternion x, y, z, w."""

BODY_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def inverse(pose: np.ndarray) -> np.ndarray:
    """Several times quicker than a general inverse, which counts at a few calls a frame."""
    (a, b, c, x), (d, e, f, y), (g, h, i, z), _ = pose.tolist()
    x, y, z = -a * x - d * y - g * z, -b * x - e * y - h * z, -c * x - f * y - i * z
    return np.array((a, d, g, x, b, e, h, y, c, f, i, z, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


def yaw_of(pose: np.ndarray) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def wrap(angle: Angle) -> Angle:
    """The same angle, from -pi to pi."""
    return (angle + math.pi) % math.tau - math.pi


def bearing(offset: np.ndarray) -> np.ndarray:
    return np.arctan2(offset[..., 1], offset[..., 0])


def level_pose(position: np.ndarray, yaw: float) -> np.ndarray:
    cos, sin, (x, y, z) = math.cos(yaw), math.sin(yaw), np.asarray(position).tolist()
    return np.array((cos, -sin, 0, x, sin, cos, 0, y, 0, 0, 1, z, 0, 0, 0, 1), float).reshape(4, 4)


def separation(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The distance and the difference in yaw between two poses."""
    return math.dist(a[:3, 3].tolist(), b[:3, 3].tolist()), abs(wrap(yaw_of(a) - yaw_of(b)))


def optical_pose(
    position: np.ndarray | tuple[float, float, float], yaw: float, pitch: float = 0.0
) -> np.ndarray:
    """World from optical frame, for a camera with no roll. A positive pitch looks up."""
    cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    x, y, z = position
    return np.array([[sy, cy * sp, cy * cp, x], [-cy, sy * sp, sy * cp, y], [0, -cp, sp, z], [0, 0, 0, 1]])


def coordinate_type(place: np.ndarray) -> type[np.floating]:
    """The smallest float that holds points near `place` to a millimetre. A map frame in UTM needs float64."""
    return np.float32 if np.abs(place).max() < 4000 else np.float64


def levelling(up: np.ndarray) -> np.ndarray:
    """(4, 4) the smallest rotation that takes `up` to +z."""
    pose = np.eye(4)
    # Not `align_vectors`, which adds any turn about z in the SciPy of Ubuntu 24.04.
    (x, y, z), heading = up, math.atan2(up[1], up[0])
    axis = np.array([math.sin(heading), -math.cos(heading), 0])
    pose[:3, :3] = Rotation.from_rotvec(axis * math.atan2(math.hypot(x, y), z)).as_matrix()
    return pose


def to_vector(pose: np.ndarray) -> PoseVector:
    return (*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist())


def from_vector(vector: PoseVector) -> np.ndarray:
    # Written out, since scipy's Rotation takes ten times as long for one quaternion.
    tx, ty, tz, x, y, z, w = vector
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def interpolate(start: PoseVector, end: PoseVector, share: float) -> PoseVector:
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
