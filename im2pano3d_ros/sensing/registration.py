"""Undistorting depth, and finding each depth pixel in another camera's image."""

import math
from functools import lru_cache

import numpy as np
from numba import njit

from im2pano3d_ros.sensing.camera_model import CameraModel
from im2pano3d_ros.sensing.limits import MAX_CAMERAS

HIDDEN_BEHIND = 1.12
"""A point this many times as far as the nearest one on its line of sight is hidden."""


def undistort(image: np.ndarray, model: CameraModel, fill: int = 0) -> np.ndarray:
    """As a pinhole with the same K would see it. Pixels are picked, as a blend of depths is no surface."""
    return _gather(image, _undistortion(model), fill) if model.distorted else image


def register(
    image: np.ndarray,
    model: CameraModel,
    depth: np.ndarray,
    depth_model: CameraModel,
    image_from_depth: np.ndarray,
    fill: int = 0,
) -> np.ndarray:
    """`image` as the undistorted depth camera would see it, with `fill` where it cannot see the surface."""
    if model == depth_model and np.abs(image_from_depth - np.eye(4)).max() < 5e-4:
        return undistort(image, model, fill)
    return _gather(image, _sources(depth, depth_model, model, image_from_depth), fill)


@lru_cache(maxsize=MAX_CAMERAS)
def _undistortion(model: CameraModel) -> np.ndarray:
    return _sources(np.ones((model.height, model.width), np.float32), model, model, np.eye(4))


def _sources(depth: np.ndarray, depth_model: CameraModel, model: CameraModel, pose: np.ndarray) -> np.ndarray:
    """For each depth pixel, the index of a pixel in the flattened image, or -1."""
    projection = np.column_stack([pose[:3, :3] @ np.linalg.inv(depth_model.intrinsics), pose[:3, 3]])
    # Cells of the depth test span two depth pixels, so that a nearer surface leaves no gaps in it.
    cell = max(2 * model.pinhole[0] / depth_model.pinhole[0], 1.0)
    lens = (model.distortion, model.fisheye, _widest_ray(model)) if model.distorted else None
    return _project(depth, projection, model.pinhole, lens, model.height, model.width, cell)


@lru_cache(maxsize=4 * MAX_CAMERAS)
def _widest_ray(model: CameraModel) -> float:
    """The squared tangent past which the lens's polynomial folds back into the image."""
    tangents = np.linspace(0, 8, 400)
    radii = [_distort(tangent, 0.0, model.distortion, model.fisheye)[0] for tangent in tangents]
    with np.errstate(all="ignore"):
        folds = np.flatnonzero(~(np.diff(radii) > 0))
    return float(tangents[folds[0] if len(folds) else -1] ** 2)


@njit(cache=True, nogil=True, error_model="numpy")
def _distort(x: float, y: float, d: tuple[float, ...], fisheye: bool) -> tuple[float, float]:
    r2 = x * x + y * y
    if fisheye:
        radius = math.sqrt(r2) + 1e-12
        angle = math.atan(radius)
        a2 = angle * angle
        scale = angle * (1 + a2 * (d[0] + a2 * (d[1] + a2 * (d[2] + a2 * d[3])))) / radius
        return x * scale, y * scale
    scale = (1 + r2 * (d[0] + r2 * (d[1] + r2 * d[4]))) / (1 + r2 * (d[5] + r2 * (d[6] + r2 * d[7])))
    return (
        x * scale + 2 * d[2] * x * y + d[3] * (r2 + 2 * x * x),
        y * scale + d[2] * (r2 + 2 * y * y) + 2 * d[3] * x * y,
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _project(
    depth: np.ndarray,
    m: np.ndarray,
    pinhole: tuple[float, float, float, float],
    lens: tuple[tuple[float, ...], bool, float] | None,
    height: int,
    width: int,
    cell: float,
) -> np.ndarray:
    fx, fy, cx, cy = pinhole
    per_cell = 1 / cell
    cells_across = int(width * per_cell) + 1
    nearest = np.full(cells_across * (int(height * per_cell) + 1), np.inf, np.float32)
    sources = np.full(depth.shape, -1, np.int32)
    cells = np.empty(depth.shape, np.int32)
    distances = np.empty(depth.shape, np.float32)
    for row in range(depth.shape[0]):
        x0, y0, z0 = m[0, 1] * row + m[0, 2], m[1, 1] * row + m[1, 2], m[2, 1] * row + m[2, 2]
        for column in range(depth.shape[1]):
            along = depth[row, column]
            z = (m[2, 0] * column + z0) * along + m[2, 3]
            if not (0 < along < np.inf and z > 0):
                continue
            inverse = 1 / z
            x = ((m[0, 0] * column + x0) * along + m[0, 3]) * inverse
            y = ((m[1, 0] * column + y0) * along + m[1, 3]) * inverse
            if lens is not None:
                if x * x + y * y > lens[2]:
                    continue
                x, y = _distort(x, y, lens[0], lens[1])
            u, v = fx * x + cx + 0.5, fy * y + cy + 0.5
            if 0 <= u < width and 0 <= v < height:
                index = int(v * per_cell) * cells_across + int(u * per_cell)
                sources[row, column], cells[row, column] = int(v) * width + int(u), index
                distances[row, column] = z
                nearest[index] = min(nearest[index], np.float32(z))
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            if (
                sources[row, column] >= 0
                and distances[row, column] > HIDDEN_BEHIND * nearest[cells[row, column]]
            ):
                sources[row, column] = -1
    return sources


def _gather(image: np.ndarray, sources: np.ndarray, fill: int) -> np.ndarray:
    pixels = image.reshape(-1, *image.shape[2:])
    # Index -1 picks the last pixel, which is the fill.
    return np.concatenate([pixels, np.full_like(pixels[:1], fill)]).take(sources, axis=0)
