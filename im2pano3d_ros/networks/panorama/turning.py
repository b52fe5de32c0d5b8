"""Turning a canvas to face its walls, so that a network meets every room the same way round."""

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.skybox import project
from im2pano3d_ros.mapping.local.canvas import Canvas

_YAW_BINS = 45


def facing_yaw(canvas: Canvas) -> float:
    """The yaw that runs along the walls. Of the four that do, the one that looks most at what was seen."""
    step = max(len(canvas.range_m) // 64, 1)
    return _facing_yaw(
        canvas.range_m[::step, ::step], canvas.normals[::step, ::step], canvas.rays[::step, ::step]
    )


def turned(canvas: Canvas, yaw: float, height: int) -> Canvas:
    """The canvas along axes turned by `yaw`, at another size."""
    images = _turned(
        canvas.range_m,
        canvas.normals,
        canvas.colors,
        canvas.labels,
        canvas.rays,
        skybox.rays(height),
        np.cos(yaw),
        np.sin(yaw),
    )
    return Canvas(canvas.center, canvas.floor_z, *images)


@jit(fastmath=True)
def _facing_yaw(range_m: np.ndarray, normals: np.ndarray, rays: np.ndarray) -> float:
    # Walls at right angles agree on four times their angle.
    votes, seen = np.zeros(_YAW_BINS, np.complex128), 0j
    for row in range(range_m.shape[0]):
        for column in range(range_m.shape[1]):
            if range_m[row, column] > 0:
                seen += complex(rays[row, column, 0], rays[row, column, 1])
                normal = complex(normals[row, column, 0], normals[row, column, 1])
                if abs(normals[row, column, 2]) < 0.3:
                    vote = (normal * normal) * (normal * normal) * min(range_m[row, column], 3.0)
                    votes[int((np.angle(vote) / (2 * np.pi) + 1) * _YAW_BINS) % _YAW_BINS] += vote
    best = 0j
    for peak in range(_YAW_BINS):
        near = 0j
        for offset in range(-4, 5):
            near += votes[(peak + offset) % _YAW_BINS] * (1 - abs(offset) / 12)
        best = near if abs(near) > abs(best) else best
    walls = np.angle(best) / 4
    return walls + round((np.angle(seen) - walls) / (np.pi / 2)) * np.pi / 2


@jit(fastmath=True, error_model="numpy")
def _turned(
    range_m: np.ndarray,
    normals: np.ndarray,
    colors: np.ndarray,
    labels: np.ndarray,
    old_rays: np.ndarray,
    rays: np.ndarray,
    cos: float,
    sin: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size = rays.shape[:2]
    new_range, new_normals = np.zeros(size, np.float32), np.zeros(rays.shape, np.float32)
    new_colors, new_labels = np.zeros(rays.shape, np.uint8), np.full(size, UNLABELLED, np.uint8)
    for row in range(size[0]):
        for column in range(size[1]):
            x, y, z = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            x, y = cos * x - sin * y, sin * x + cos * y
            v, u = project(x, y, z, len(range_m))
            if not 0 <= v < len(range_m):
                continue
            i, j = int(v), int(u)
            new_labels[row, column] = labels[i, j]
            for k in range(3):
                new_colors[row, column, k] = colors[i, j, k]
            if range_m[i, j] > 0:
                # The new ray is not quite the old one, so slide along the pixel's plane to meet it.
                nx, ny, nz = normals[i, j, 0], normals[i, j, 1], normals[i, j, 2]
                old = nx * old_rays[i, j, 0] + ny * old_rays[i, j, 1] + nz * old_rays[i, j, 2]
                stretch = min(old, -0.05) / min(nx * x + ny * y + nz * z, -0.05)
                new_range[row, column] = range_m[i, j] * min(max(stretch, 0.9), 1.1)
                new_normals[row, column, 0] = cos * nx + sin * ny
                new_normals[row, column, 1] = cos * ny - sin * nx
                new_normals[row, column, 2] = nz
    return new_range, new_normals, new_colors, new_labels
