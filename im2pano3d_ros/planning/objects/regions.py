"""Connected regions of one class in a panorama, each with an upright box."""

import math
from typing import Any

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.networks.panorama.result import Panorama

_KEPT_SAMPLES = 12
REGION = np.dtype(
    [
        ("center", "f8", 3),
        ("size", "f8", 3),
        ("yaw", "f8"),
        ("area_m2", "f8"),
        ("seen_m2", "f8"),
        ("confidence", "f8"),
        ("label", "i8"),
        ("labelled_share", "f8"),
        ("samples", "f8", (_KEPT_SAMPLES, 3)),  # Points on it, from its centre: measured ones, if it has any.
    ]
)
PADDING_M = 0.1
"""How far outside a box a point may lie, and still count as in it."""

_STRIDE = 2
_WALL = int(Label.WALL)
_REACH = ((0, 1), (1, 0), (0, 3), (3, 0))
"""The longer steps cross holes, and thin things that stand in front."""
_GAP_M, _GAP_PER_M = 0.1, 0.04
_PLANE_GAP_M, _PLANE_OFFSET_M = 0.6, 0.03
"""A surface that is seen at a slant, such as a bed's top, has its pixels far apart."""
_LEVEL_COS = 0.9
_FEWEST_PIXELS = 12
_MOST_SAMPLES = 200
_TRIM = 0.02
"""Labels spill over an object's outline, so this share of its points is left outside each face of the box."""
_THINNEST_M = 0.05
_WALLS_WEIGHT = 0.05
"""A region with no upright faces of its own, such as a table's top, is taken to be square to the walls."""

_kernel: Any = jit(fastmath=True, error_model="numpy")


def find_regions(panorama: Panorama, given_labels: np.ndarray) -> np.ndarray:
    """(N,) of REGION, in no order. `given_labels` are the canvas's."""
    center = panorama.center.astype(panorama.points.dtype)
    pixels, starts = _connect(panorama.points, panorama.normals, panorama.labels, center)
    regions = np.zeros(len(starts) - 1, REGION)
    points, normals = panorama.points.reshape(-1, 3), panorama.normals.reshape(-1, 3)
    _measure(regions, pixels, starts, points, normals, panorama.labels.ravel(), center, len(panorama.labels))
    evidence = panorama.observed.ravel(), panorama.label_error.ravel(), given_labels.ravel()
    _weigh(regions, pixels, starts, points, *evidence)
    return regions


@_kernel
def shares_inside(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N, M) how much of each box lies in each of the others, by a lattice of 27 points. Both are REGIONs."""
    shares = np.zeros((len(boxes), len(others)))
    for i in range(len(boxes)):
        for j in range(len(others)):
            a, b = boxes[i], others[j]
            dx, dy = a.center[0] - b.center[0], a.center[1] - b.center[1]
            if dx * dx + dy * dy > (a.size[0] + b.size[0] + PADDING_M) ** 2:
                continue
            x, y = _turn(dx, dy, -b.yaw)
            cos, sin = math.cos(a.yaw - b.yaw), math.sin(a.yaw - b.yaw)
            across = up = 0
            for u in (-1 / 3, 0.0, 1 / 3):
                up += abs(a.center[2] + u * a.size[2] - b.center[2]) < b.size[2] / 2 + PADDING_M
                for v in (-1 / 3, 0.0, 1 / 3):
                    along, aside = u * a.size[0], v * a.size[1]
                    across += (abs(x + cos * along - sin * aside) < b.size[0] / 2 + PADDING_M) and (
                        abs(y + sin * along + cos * aside) < b.size[1] / 2 + PADDING_M
                    )
            shares[i, j] = across * up / 27
    return shares


@_kernel
def _connect(
    points: np.ndarray, normals: np.ndarray, labels: np.ndarray, center: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Flood fill. Returns flat pixel indices, region after region, and where each region starts."""
    height, width = labels.shape
    done = np.zeros(labels.shape, np.bool_)
    pixels = np.empty(labels.size // _STRIDE**2 + height + width, np.int32)
    starts = np.zeros(len(pixels) // _FEWEST_PIXELS + 1, np.int32)
    count = 0
    for seed_row in range(0, height, _STRIDE):
        for seed_column in range(0, width, _STRIDE):
            label = labels[seed_row, seed_column]
            if label <= _WALL or done[seed_row, seed_column]:
                continue
            done[seed_row, seed_column] = True
            head, tail = starts[count], starts[count] + 1
            pixels[head] = seed_row * width + seed_column
            while head < tail:
                row, column = divmod(pixels[head], width)
                head += 1
                for down, right in _REACH:
                    for step in (-_STRIDE, _STRIDE):
                        r, c = row + step * down, column + step * right
                        c += width if c < 0 else -width if c >= width else 0
                        if not 0 <= r < height or labels[r, c] != label or done[r, c]:
                            continue
                        if _touches(points, normals, center, row, column, r, c):
                            done[r, c], pixels[tail] = True, r * width + c
                            tail += 1
            if tail - starts[count] >= _FEWEST_PIXELS:
                count += 1
                starts[count] = tail
    return pixels, starts[: count + 1]


@jit(fastmath=True, inline="always")
def _touches(
    points: np.ndarray, normals: np.ndarray, center: np.ndarray, row: int, column: int, r: int, c: int
) -> bool:
    gap2 = range2 = off_own = off_other = 0.0
    for k in range(3):
        step = points[r, c, k] - points[row, column, k]
        gap2 += step * step
        range2 += (points[row, column, k] - center[k]) ** 2
        off_own += step * normals[row, column, k]
        off_other += step * normals[r, c, k]
    if gap2 < _GAP_M**2 + _GAP_PER_M**2 * range2:
        return True
    # From just above a top, its first pixel lies far behind the last one of the front that it meets.
    is_level = (points[r, c, 2] - points[row, column, 2]) ** 2 < _GAP_PER_M**2 * range2
    meets_top = is_level and max(normals[r, c, 2], normals[row, column, 2]) > _LEVEL_COS
    return gap2 < _PLANE_GAP_M**2 and (meets_top or max(abs(off_own), abs(off_other)) < _PLANE_OFFSET_M)


@_kernel
def _measure(
    regions: np.ndarray,
    pixels: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    labels: np.ndarray,
    center: np.ndarray,
    height: int,
) -> None:
    """Fill in each region's box, area and label."""
    walls = _squareness(normals, np.arange(0, len(normals), 101).astype(np.int32))
    walls *= _WALLS_WEIGHT / max(abs(walls), 1e-9)
    pixel_rad = _STRIDE * 3.2 / height
    for i in range(len(regions)):
        own, region = pixels[starts[i] : starts[i + 1]], regions[i]
        sample = own[:: len(own) // _MOST_SAMPLES + 1].copy()
        square = _squareness(normals, sample) + walls
        _fit_box(region, points, sample, math.atan2(square.imag, square.real) / 4)
        region.label = labels[own[0]]
        for pixel in sample:
            x, y, z = points[pixel, 0] - center[0], points[pixel, 1] - center[1], points[pixel, 2] - center[2]
            ahead = max(abs(x), abs(y))
            facing = abs(x * normals[pixel, 0] + y * normals[pixel, 1] + z * normals[pixel, 2])
            # What a pinhole's pixel covers of a plane, were that at no steep slant.
            covered = pixel_rad**2 * ahead**3 / max(facing, 0.5 * math.sqrt(x * x + y * y + z * z), 1e-6)
            region.area_m2 += covered * len(own) / len(sample)


@_kernel
def _weigh(
    regions: np.ndarray,
    pixels: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    observed: np.ndarray,
    label_error: np.ndarray,
    given_labels: np.ndarray,
) -> None:
    """Fill in how sure each region's class is, how much of it was measured and labelled, and its samples."""
    for i in range(len(regions)):
        own, region = pixels[starts[i] : starts[i + 1]], regions[i]
        seen, labelled, doubt = 0, 0, 0.0
        for pixel in own:
            seen += observed[pixel]
            labelled += given_labels[pixel] == region.label
            doubt += label_error[pixel]
        region.seen_m2, region.confidence = region.area_m2 * seen / len(own), 1 - doubt / len(own)
        region.labelled_share = labelled / len(own)
        passed = taken = 0
        for pixel in own:
            passed += observed[pixel] or not seen
            while taken < _KEPT_SAMPLES and passed * _KEPT_SAMPLES > (taken + 0.5) * (seen or len(own)):
                for k in range(3):
                    region.samples[taken, k] = points[pixel, k] - region.center[k]
                taken += 1


@_kernel
def _squareness(normals: np.ndarray, sample: np.ndarray) -> complex:
    """The mean horizontal normal, at four times its angle, so that a box's four sides agree."""
    total = 0j
    for pixel in sample:
        flat = complex(normals[pixel, 0], normals[pixel, 1])
        total += flat * flat * flat * flat
    return total / len(sample)


@_kernel
def _fit_box(region: Any, points: np.ndarray, sample: np.ndarray, yaw: float) -> None:
    cos, sin = math.cos(yaw), math.sin(yaw)
    trimmed = int(_TRIM * len(sample))
    lowest, highest = np.full((3, trimmed + 1), 1e30), np.full((3, trimmed + 1), 1e30)
    for pixel in sample:
        x, y, z = points[pixel, 0], points[pixel, 1], np.float64(points[pixel, 2])
        for k, value in enumerate((cos * x + sin * y, cos * y - sin * x, z)):
            _keep_least(lowest, k, value)
            _keep_least(highest, k, -value)
    for k in range(3):
        low, high = lowest[k, trimmed], -highest[k, trimmed]
        region.center[k], region.size[k] = (low + high) / 2, max(high - low, _THINNEST_M)
    region.center[0], region.center[1] = _turn(region.center[0], region.center[1], yaw)
    region.yaw = yaw
    if region.size[1] > region.size[0]:
        region.size[0], region.size[1], region.yaw = region.size[1], region.size[0], yaw + math.pi / 2


@jit(inline="always")
def _keep_least(least: np.ndarray, row: int, value: float) -> None:
    """Each row holds the smallest values so far, in rising order."""
    for k in range(least.shape[1]):
        least[row, k], value = min(least[row, k], value), max(least[row, k], value)


@jit(inline="always")
def _turn(x: float, y: float, yaw: float) -> tuple[float, float]:
    return math.cos(yaw) * x - math.sin(yaw) * y, math.sin(yaw) * x + math.cos(yaw) * y
