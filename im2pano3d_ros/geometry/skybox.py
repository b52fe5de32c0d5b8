"""The paper's panorama: four pinhole faces side by side, each 90 degrees wide and 116 high.

z is up. From left to right the faces look along +x, -y, -x and +y, so the image turns right as a
person would. Pixel centres are at half-integers. Every size has the proportions of 256 x 640.
"""

from functools import cache

import numpy as np

from im2pano3d_ros.compiled import jit

HEIGHT, WIDTH = 256, 640


def shape(height: int) -> tuple[int, int]:
    return height, height * WIDTH // HEIGHT


def face_intrinsics(height: int) -> np.ndarray:
    """The pinhole matrix of one face, with pixel centres at whole numbers as in a Frame."""
    focal = shape(height)[1] / 8
    return np.array([[focal, 0, focal - 0.5], [0, focal, height / 2 - 0.5], [0, 0, 1]])


@cache
def rays(height: int = HEIGHT) -> np.ndarray:
    """(H, W, 3) unit direction of each pixel. Read-only."""
    focal = shape(height)[1] // 8
    right, down = np.meshgrid(np.arange(-focal, focal) + 0.5, np.arange(height) + 0.5 - height / 2)
    ahead = np.full_like(right, focal)
    faces = [(ahead, -right), (-right, -ahead), (-ahead, right), (right, ahead)]
    directions = np.hstack([np.dstack([x, y, -down]) for x, y in faces])
    unit = (directions / np.linalg.norm(directions, axis=2, keepdims=True)).astype(np.float32)
    unit.flags.writeable = False
    return unit


@cache
def forwardness(height: int = HEIGHT) -> np.ndarray:
    """(H, W) depth along each face's own axis, for one metre of range."""
    return np.abs(rays(height)[..., :2]).max(axis=2)


def rotation(yaw: float) -> np.ndarray:
    """(3, 3) turn about z."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], dtype=np.float32)


@jit(inline="always")
def project(x: float, y: float, z: float, height: int) -> tuple[float, float]:
    """The (row, column) that looks along a direction; round down for the pixel.

    The column is always in the image. The row is outside it for steep directions.
    """
    focal = height * (WIDTH / HEIGHT / 8)
    if abs(x) >= abs(y):
        face, ahead, right = (0, x, -y) if x > 0 else (2, -x, y)
    else:
        face, ahead, right = (3, y, x) if y > 0 else (1, -y, -x)
    scale = focal / max(ahead, 1e-9)
    return height / 2 - z * scale, min((2 * face + 1) * focal + right * scale, 8 * focal - 1e-3)


def pixels(directions: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The whole (rows, columns) that `project` gives for (..., 3) directions of any length."""
    rows, columns = _pixels(np.array(directions, float).reshape(-1, 3), height)
    return rows.reshape(directions.shape[:-1]), columns.reshape(directions.shape[:-1])


@jit()
def _pixels(directions: np.ndarray, height: int) -> np.ndarray:
    found = np.empty((2, len(directions)), np.int64)
    for at, (x, y, z) in enumerate(directions):
        row, column = project(x, y, z, height)
        found[0, at], found[1, at] = np.floor(row), column
    return found
