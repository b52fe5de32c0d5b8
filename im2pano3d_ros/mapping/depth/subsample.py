"""Shrink a depth image to about the canvas's sharpness, without inventing depths between two surfaces."""

import math

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.depth.view import PAD

FOCAL = 70
"""The focal length, in samples, to aim for. The canvas has 80."""
MAX_SAMPLES = 2**16
NOTHING_M = f32(1e4)
"""Stands for +Inf."""

_NEAREST_M = f32(0.02)
# 65535 mm is how several drivers spell "no reading".
_SATURATED_M = f32(65.535)


def stride_for(shape: tuple[int, ...], intrinsics: np.ndarray) -> int:
    height, width = shape
    sharp = min(round(math.sqrt(intrinsics[0, 0] * intrinsics[1, 1]) / FOCAL), min(shape) // 32)
    return min(max(sharp, math.ceil(math.sqrt(height * width / MAX_SAMPLES))), height, width)


def subsample(depth: np.ndarray, stride: int) -> np.ndarray:
    """Three padded images of blocks: the depth (0 for none), the nearest pixel's inverse, and the readings' count."""
    images = np.zeros((3, *(side // stride + 2 * PAD for side in depth.shape)), np.float32)
    columns, scratch = np.empty((4, depth.shape[1]), np.float32), np.empty(2 * stride, np.float32)
    _subsample(depth, stride, columns, scratch, *images)
    return images


@inline
def is_reading(depth: float) -> bool:
    """Whether a pixel says anything. +Inf does: nothing is in range."""
    return (depth > _NEAREST_M) & (abs(depth - _SATURATED_M) > f32(1e-4))


@inline
def _summarise_columns(depth: np.ndarray, top: int, stride: int, columns: np.ndarray) -> None:
    """The lowest, highest, total and count of the readings in each column of `stride` rows."""
    low, high, total, count = columns[0], columns[1], columns[2], columns[3]
    for u in range(depth.shape[1]):
        low[u], high[u], total[u], count[u] = NOTHING_M, f32(0), f32(0), f32(0)
    for row in range(top, top + stride):
        readings = depth[row]
        for u in range(depth.shape[1]):
            valid = is_reading(readings[u])
            capped = readings[u] if readings[u] < NOTHING_M else NOTHING_M
            or_far, or_zero = (capped if valid else NOTHING_M), (capped if valid else f32(0))
            low[u] = or_far if or_far < low[u] else low[u]
            high[u] = or_zero if or_zero > high[u] else high[u]
            total[u] += or_zero
            count[u] += f32(1) if valid else f32(0)


@inline
def _summarise_block(columns: np.ndarray, left: int, stride: int) -> tuple[float, float, float, float]:
    low, high, total, count = NOTHING_M, f32(0), f32(0), f32(0)
    for column in range(left, left + stride):
        u = index(column)
        low = columns[0, u] if columns[0, u] < low else low
        high = columns[1, u] if columns[1, u] > high else high
        total, count = total + columns[2, u], count + columns[3, u]
    return low, high, total, count


@inline
def _diagonals_median(depth: np.ndarray, top: int, left: int, stride: int, values: np.ndarray) -> float:
    """The middle of a slope, or the larger side of an edge. Values are ranked by counting, which never branches."""
    count = 0
    for step in range(2 * stride):
        row = step >> 1
        value = depth[index(top + row), index(left + (row if step & 1 else stride - 1 - row))]
        values[index(count)] = value if value < NOTHING_M else NOTHING_M
        count += is_reading(value)
    near = far = f32(0)
    for at in range(count):
        rank = 0
        for other in range(count):
            rank += values[other] < values[at]
        near = max(near, values[at] * f32(rank <= (count - 1) >> 1))
        far = max(far, values[at] * f32(rank <= count >> 1))
    return (near + far) * f32(0.5) if far < f32(1.05) * near else near


@kernel
def _subsample(
    depth: np.ndarray,
    stride: int,
    columns: np.ndarray,
    scratch: np.ndarray,
    typical: np.ndarray,
    nearest: np.ndarray,
    counts: np.ndarray,
) -> None:
    enough = f32(0.4 * stride * stride)
    for row in range(len(typical) - 2 * PAD):
        _summarise_columns(depth, row * stride, stride, columns)
        typical_row, nearest_row = typical[row + PAD, PAD:], nearest[row + PAD, PAD:]
        for column in range(typical.shape[1] - 2 * PAD):
            low, high, total, count = _summarise_block(columns, column * stride, stride)
            nearest_row[column] = f32(1) / low
            if count < enough:
                continue
            counts[row + PAD, column + PAD] = count
            if high - low <= low * min(f32(0.05) + f32(0.015) * low, f32(0.15)):
                typical_row[column] = total / count
            else:
                typical_row[column] = _diagonals_median(depth, row * stride, column * stride, stride, scratch)
