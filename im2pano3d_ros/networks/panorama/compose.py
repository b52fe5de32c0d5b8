"""Laying a network's estimate under the measurements, along the canvas's own axes and at its size."""

import math

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.compiled import f32, index, kernel
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.poses import coordinate_type
from im2pano3d_ros.geometry.skybox import project
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.base import FARTHEST_M, GRAZING_COS, NEAREST_M
from im2pano3d_ros.networks.panorama.result import GIVEN_LABEL_WEIGHT, QUANTILE_HEIGHT, Panorama

_MEASUREMENT_ERROR = f32(0.01)
"""Of the range, for observed pixels."""
_CLASSES = len(CLASS_NAMES)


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
    size, turn = canvas.range_m.shape, (math.cos(yaw), math.sin(yaw))
    panorama = Panorama(
        center=canvas.center,
        points=np.empty((*size, 3), coordinate_type(canvas.center)),
        normals=np.empty((*size, 3), np.float32),
        probabilities=np.empty((*size, _CLASSES), np.float32),
        labels=np.empty(size, np.uint8),
        observed=canvas.observed,
        colors=canvas.colors,
        error=np.empty(size, np.float32),
        label_error=np.empty(size, np.float32),
        range_quantiles=np.empty((*skybox.shape(QUANTILE_HEIGHT), spread.shape[2]), np.float32),
        room_type=room_type,
    )
    source, range_m = _sources(size[0], turn, len(normals)), np.empty(size, np.float32)
    planes = np.empty((error.size, 6), np.float32)
    _turn_planes(normals, plane_distance, error, skybox.rays(len(normals)), turn, planes)
    measured = canvas.range_m, canvas.normals, canvas.rays, tuple(canvas.center.astype(panorama.points.dtype))
    _surface(*measured, planes, source, range_m, panorama.points, panorama.normals, panorama.error)
    classes = probabilities.reshape(-1, _CLASSES)
    labelled = panorama.probabilities, panorama.labels, panorama.label_error
    _classes(classes, classes.argmax(1), source, canvas.labels, *labelled)
    source = _sources(QUANTILE_HEIGHT, turn, len(spread))
    _quantiles(
        range_m, panorama.observed, spread.reshape(-1, spread.shape[2]), source, panorama.range_quantiles
    )
    return panorama


def _sources(height: int, turn: tuple[float, float], turned_height: int) -> np.ndarray:
    """For each ray of a skybox, the flat index of the nearest pixel in a turned one of another height."""
    source = np.empty(skybox.shape(height), np.int32)
    _find_sources(
        skybox.rays(height), turn, turned_height, np.empty((3, source.shape[1]), np.float32), source
    )
    return source


@kernel
def _find_sources(
    rays: np.ndarray, turn: tuple[float, float], height: int, lines: np.ndarray, source: np.ndarray
) -> None:
    (cos, sin), (rows, columns) = turn, source.shape
    tops, steps, turned_columns, width = lines[0], lines[1], lines[2], f32(height * columns // rows)
    # Down a column only the slope changes, and the row is linear in it.
    for column in range(columns):
        x, y = rays[0, column, 0], rays[0, column, 1]
        top, u = project(cos * x + sin * y, cos * y - sin * x, rays[0, column, 2], height)
        tops[column], steps[column], turned_columns[column] = top, (height - 2 * top) / (rows - 1), int(u)
    for row in range(rows):
        for column in range(columns):
            v = np.floor(min(max(tops[column] + f32(row) * steps[column], f32(0)), f32(height - 1)))
            source[row, column] = v * width + turned_columns[column]


@kernel
def _turn_planes(
    normals: np.ndarray,
    distance: np.ndarray,
    error: np.ndarray,
    rays: np.ndarray,
    turn: tuple[float, float],
    planes: np.ndarray,
) -> None:
    """Each of `planes` is a normal along the canvas's axes, a distance, the greatest range and an error."""
    cos, sin = turn
    for row in range(len(rays)):
        for column in range(rays.shape[1]):
            plane, normal, ray = planes[row * rays.shape[1] + column], normals[row, column], rays[row, column]
            x, y, z = normal[0], normal[1], normal[2]
            plane[0], plane[1], plane[2], plane[3] = (
                cos * x - sin * y,
                sin * x + cos * y,
                z,
                distance[row, column],
            )
            # A plane seen edge-on would throw a neighbouring ray far away.
            own_range = plane[3] / max(-(x * ray[0] + y * ray[1] + z * ray[2]), GRAZING_COS)
            plane[4], plane[5] = min(1.2 * own_range, FARTHEST_M), error[row, column]


@kernel
def _surface(
    measured: np.ndarray,
    measured_normals: np.ndarray,
    rays: np.ndarray,
    center: tuple[float, float, float],
    planes: np.ndarray,
    source: np.ndarray,
    range_m: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    error: np.ndarray,
) -> None:
    for row in range(len(rays)):
        for column in range(rays.shape[1]):
            at = index(row), index(column)
            ray, meets, normal, point = rays[at], measured[at], normals[at], points[at]
            if meets > 0:
                seen = measured_normals[at]
                x, y, z, error[at] = seen[0], seen[1], seen[2], _MEASUREMENT_ERROR * meets
            else:
                plane = planes[index(source[at])]
                x, y, z, error[at] = plane[0], plane[1], plane[2], plane[5]
                facing = max(-(x * ray[0] + y * ray[1] + z * ray[2]), f32(GRAZING_COS))
                meets = max(min(plane[3] / facing, plane[4]), f32(NEAREST_M))
            range_m[at], normal[0], normal[1], normal[2] = meets, x, y, z
            for axis in range(3):
                point[axis] = center[axis] + meets * ray[axis]


@kernel
def _classes(
    classes: np.ndarray,
    likeliest: np.ndarray,
    source: np.ndarray,
    given: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    label_error: np.ndarray,
) -> None:
    for row in range(len(source)):
        for column in range(source.shape[1]):
            at = index(row), index(column)
            estimated, out, known = classes[index(source[at])], probabilities[at], given[at] < _CLASSES
            label = index(given[at]) if known else index(likeliest[index(source[at])])
            share = f32(GIVEN_LABEL_WEIGHT) if known else f32(0)
            for each in range(_CLASSES):
                out[each] = estimated[each] * (f32(1) - share)
            out[label] = top = estimated[label] * (f32(1) - share) + share
            labels[at], label_error[at] = label, max(f32(1) - top, f32(0))


@kernel
def _quantiles(
    range_m: np.ndarray, observed: np.ndarray, spread: np.ndarray, source: np.ndarray, quantiles: np.ndarray
) -> None:
    scale = len(range_m) / len(source)
    for row in range(len(source)):
        for column in range(source.shape[1]):
            at, ratios = (int((row + 0.5) * scale), int((column + 0.5) * scale)), spread[source[row, column]]
            for level in range(len(ratios)):
                quantiles[row, column, level] = range_m[at] * (f32(1) if observed[at] else ratios[level])
