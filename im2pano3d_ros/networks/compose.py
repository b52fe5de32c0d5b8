"""Laying a network's estimate under the measurements, along the canvas's own axes and at its size."""

import numpy as np
from numba import njit

from im2pano3d_ros.mapping import skybox
from im2pano3d_ros.mapping.canvas import Canvas
from im2pano3d_ros.mapping.skybox import project
from im2pano3d_ros.networks.base import FARTHEST_M, GRAZING_COS, NEAREST_M
from im2pano3d_ros.networks.panorama import QUANTILE_HEIGHT, Panorama

_MEASUREMENT_ERROR = 0.01
"""Of the range, for observed pixels."""
_GIVEN_LABEL_WEIGHT = 0.8


def compose(
    canvas: Canvas,
    yaw: float,
    normals: np.ndarray,
    plane_distance: np.ndarray,
    probabilities: np.ndarray,
    error: np.ndarray,
    spread: np.ndarray,
    room_type: np.ndarray,
) -> Panorama:
    """The arrays are an `Estimate`'s, channels last, along axes turned by `yaw`."""
    rays, observed = canvas.rays, canvas.observed
    source = _sources(rays, np.cos(yaw), np.sin(yaw), len(plane_distance))
    planes = np.column_stack([normals.reshape(-1, 3) @ skybox.rotation(yaw).T, plane_distance.ravel()])
    own_range = plane_distance / np.maximum(-(normals * skybox.rays(len(normals))).sum(2), GRAZING_COS)
    range_m, points, all_normals = _surface(
        canvas.range_m,
        canvas.normals,
        rays,
        canvas.center.astype(np.float32),
        planes,
        own_range.ravel(),
        source,
    )
    classes = probabilities.reshape(-1, probabilities.shape[2])
    all_classes, labels, label_error = _classes(
        classes, classes.argmax(1).astype(np.uint8), source, canvas.labels
    )
    return Panorama(
        center=canvas.center,
        points=points,
        normals=all_normals,
        probabilities=all_classes,
        labels=labels,
        observed=observed,
        colors=canvas.colors,
        error=np.where(observed, np.float32(_MEASUREMENT_ERROR) * range_m, error.ravel().take(source)),
        label_error=label_error,
        range_quantiles=_quantiles(range_m, observed, spread, yaw),
        room_type=room_type,
    )


def _quantiles(range_m: np.ndarray, observed: np.ndarray, spread: np.ndarray, yaw: float) -> np.ndarray:
    rows, columns = (
        ((np.arange(n) + 0.5) * len(range_m) / QUANTILE_HEIGHT).astype(int)
        for n in skybox.shape(QUANTILE_HEIGHT)
    )
    source = _sources(skybox.rays(QUANTILE_HEIGHT), np.cos(yaw), np.sin(yaw), len(spread))
    ratios = spread.reshape(-1, spread.shape[2]).take(source, axis=0)
    ratios[observed[rows][:, columns]] = 1
    return range_m[rows][:, columns, None] * ratios


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sources(rays: np.ndarray, cos: float, sin: float, height: int) -> np.ndarray:
    """For each ray, the flat index of the nearest pixel in a turned skybox of another height."""
    source, width = np.empty(rays.shape[:2], np.int32), height * rays.shape[1] // rays.shape[0]
    for column in range(rays.shape[1]):
        # Down a column only the slope changes, and the row is linear in it.
        x, y = rays[0, column, 0], rays[0, column, 1]
        top, u = project(cos * x + sin * y, cos * y - sin * x, rays[0, column, 2], height)
        step = (height - 2 * top) / (len(rays) - 1)
        for row in range(len(rays)):
            source[row, column] = min(max(int(top + row * step), 0), height - 1) * width + int(u)
    return source


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _surface(
    measured: np.ndarray,
    measured_normals: np.ndarray,
    rays: np.ndarray,
    center: np.ndarray,
    planes: np.ndarray,
    own_range: np.ndarray,
    source: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    range_m, points, normals = measured.copy(), np.empty(rays.shape, np.float32), measured_normals.copy()
    for row in range(len(rays)):
        for column in range(rays.shape[1]):
            if measured[row, column] <= 0:
                i, facing = source[row, column], np.float32(0)
                for k in range(3):
                    normals[row, column, k] = planes[i, k]
                    facing -= planes[i, k] * rays[row, column, k]
                # A plane seen edge-on would throw a neighbouring ray far away.
                meets = min(planes[i, 3] / max(facing, GRAZING_COS), 1.2 * own_range[i], FARTHEST_M)
                range_m[row, column] = max(meets, NEAREST_M)
            for k in range(3):
                points[row, column, k] = center[k] + range_m[row, column] * rays[row, column, k]
    return range_m, points, normals


@njit(cache=True, nogil=True, fastmath=True)
def _classes(
    classes: np.ndarray, likeliest: np.ndarray, source: np.ndarray, given: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = classes.shape[1]
    probabilities = np.empty((*source.shape, count), np.float32)
    labels, label_error = np.empty(source.shape, np.uint8), np.empty(source.shape, np.float32)
    for row in range(len(source)):
        for column in range(source.shape[1]):
            i, known = source[row, column], given[row, column] < count
            label, share = (given[row, column], _GIVEN_LABEL_WEIGHT) if known else (likeliest[i], 0.0)
            for k in range(count):
                probabilities[row, column, k] = classes[i, k] * np.float32(1 - share)
            probabilities[row, column, label] += share
            labels[row, column], label_error[row, column] = (
                label,
                max(1 - probabilities[row, column, label], 0),
            )
    return probabilities, labels, label_error
