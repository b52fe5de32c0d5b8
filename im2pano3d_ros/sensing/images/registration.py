"""Undistorting depth, and finding each depth pixel in another camera's image."""

from functools import lru_cache
from typing import Any

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.frame import MAX_CAMERAS
from im2pano3d_ros.sensing.images.camera_model import CameraModel

HIDDEN_BEHIND = np.float32(1.12)
"""A point this many times as far as the nearest one on its line of sight is hidden."""

# Each step is a loop over one row, in float32 and without branches, so that it vectorises.
_kernel: Any = jit(error_model="numpy")
_ZERO, _ONE, _TWO, _NAN = np.array([0, 1, 2, np.nan], np.float32)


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
    per_cell = min(depth_model.pinhole[0] / model.pinhole[0] / 2, 1.0)
    fx, fy, cx, cy = model.pinhole
    with np.errstate(all="ignore"):
        image = np.array([fx, fy, cx + 0.5, cy + 0.5, model.width, model.height, per_cell], np.float32)
        return _project(depth, projection.astype(np.float32), tuple(image), *_lens(model))


@lru_cache(maxsize=4 * MAX_CAMERAS)
def _lens(model: CameraModel) -> tuple[tuple[np.float32, ...], bool, np.float32]:
    """Also the squared tangent past which the polynomial folds back into the image; 0 for a pinhole."""
    distortion, tangents = (
        tuple(np.array(model.distortion, np.float32)),
        np.linspace(0, 8, 400, dtype=np.float32),
    )
    radii = tangents.copy()
    _distort(radii, np.zeros_like(radii), distortion, model.fisheye, np.float32(np.inf))
    folds = np.flatnonzero(~(np.diff(radii) > 0))
    widest = tangents[max(folds[0], 1) if len(folds) else -1] ** 2
    return distortion, model.fisheye, widest if model.distorted else _ZERO


@_kernel
def _project(
    depth: np.ndarray, m: np.ndarray, image: tuple, distortion: tuple, fisheye: bool, widest: float
) -> np.ndarray:
    width, height, per_cell = image[4:]
    across = np.int32(width * per_cell) + np.int32(2)
    # The last cell takes the points that miss the image.
    nearest = np.full(across * (int(height * per_cell) + 2) + 1, np.inf, np.float32)
    sources, cells = np.empty(depth.shape, np.int32), np.empty(depth.shape, np.uint32)
    x, y = np.empty(depth.shape[1], np.float32), np.empty(depth.shape[1], np.float32)
    distances = np.empty(depth.shape, np.float32)
    for row in range(len(depth)):
        _transform(depth[row], np.float32(row), m, x, y, distances[row])
        if widest:
            _distort(x, y, distortion, fisheye, widest)
        _locate(x, y, image, across, np.int32(len(nearest) - 1), sources[row], cells[row])
    _hide(sources.ravel(), cells.ravel(), distances.ravel(), nearest)
    return sources


@_kernel
def _transform(
    depth: np.ndarray, row: float, m: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray
) -> None:
    """Into the other camera's tangents and depth. The tangents are NaN where there is no point in front of it."""
    x0, y0, z0 = m[0, 1] * row + m[0, 2], m[1, 1] * row + m[1, 2], m[2, 1] * row + m[2, 2]
    dx, dy, dz, tx, ty, tz = m[0, 0], m[1, 0], m[2, 0], m[0, 3], m[1, 3], m[2, 3]
    for i in range(len(depth)):
        along, column = depth[i], np.float32(np.int32(i))
        ahead = (dz * column + z0) * along + tz
        inverse = _ONE / ahead if (along > 0) & (ahead > 0) else _NAN
        x[i] = ((dx * column + x0) * along + tx) * inverse
        y[i] = ((dy * column + y0) * along + ty) * inverse
        z[i] = ahead


@_kernel
def _distort(x: np.ndarray, y: np.ndarray, d: tuple, fisheye: bool, widest: float) -> None:
    if fisheye:
        for i in range(len(x)):
            r2 = x[i] * x[i] + y[i] * y[i]
            radius = np.sqrt(r2) + np.float32(1e-9)
            angle = np.arctan(radius)
            a2 = angle * angle
            scale = angle * (_ONE + a2 * (d[0] + a2 * (d[1] + a2 * (d[2] + a2 * d[3])))) / radius
            x[i], y[i] = x[i] * scale if r2 <= widest else _NAN, y[i] * scale
        return
    for i in range(len(x)):
        a, b = x[i], y[i]
        r2 = a * a + b * b
        scale = (_ONE + r2 * (d[0] + r2 * (d[1] + r2 * d[4]))) / (
            _ONE + r2 * (d[5] + r2 * (d[6] + r2 * d[7]))
        )
        x[i] = a * scale + _TWO * d[2] * a * b + d[3] * (r2 + _TWO * a * a) if r2 <= widest else _NAN
        y[i] = b * scale + d[2] * (r2 + _TWO * b * b) + _TWO * d[3] * a * b


@_kernel
def _locate(
    x: np.ndarray,
    y: np.ndarray,
    image: tuple,
    across: int,
    outside: int,
    sources: np.ndarray,
    cells: np.ndarray,
) -> None:
    fx, fy, cx, cy, width, height, per_cell = image
    for i in range(len(x)):
        u, v = fx * x[i] + cx, fy * y[i] + cy
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
        u, v = u if inside else _ZERO, v if inside else _ZERO
        sources[i] = np.int32(v) * np.int32(width) + np.int32(u) if inside else -1
        cells[i] = np.int32(v * per_cell) * across + np.int32(u * per_cell) if inside else outside


@_kernel
def _hide(sources: np.ndarray, cells: np.ndarray, distances: np.ndarray, nearest: np.ndarray) -> None:
    for i in range(len(cells)):
        known = nearest[cells[i]]
        nearest[cells[i]] = distances[i] if distances[i] < known else known
    for i in range(len(cells)):
        sources[i] = -1 if distances[i] > HIDDEN_BEHIND * nearest[cells[i]] else sources[i]


def _gather(image: np.ndarray, sources: np.ndarray, fill: int) -> np.ndarray:
    if image.ndim == 2:
        # Index -1 picks the last pixel, which is the fill.
        return np.append(image, np.array(fill, image.dtype)).take(sources)
    pixels = image.ravel()
    pixels.flags.writeable = False  # One compiled version serves arrays of both kinds.
    return _gather_rgb(pixels, sources.ravel(), np.uint8(fill)).reshape(*sources.shape, 3)


@_kernel
def _gather_rgb(pixels: np.ndarray, sources: np.ndarray, fill: int) -> np.ndarray:
    gathered = np.empty((len(sources), 3), np.uint8)
    for i in range(len(sources)):
        seen, first = sources[i] >= 0, np.uint32(3 * max(sources[i], 0))
        for channel in range(3):
            gathered[i, channel] = pixels[first + np.uint32(channel)] if seen else fill
    return gathered
