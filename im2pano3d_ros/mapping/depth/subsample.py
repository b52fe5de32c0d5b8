"""Shrink a depth image to about the canvas's sharpness, without inventing depths between two surfaces."""

import math

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.depth.view import PAD
from im2pano3d_ros.mapping.simd import LANES, Lanes, filled, higher, load, lower, prefetch, store, where
from im2pano3d_ros.mapping.validation import read_only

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


def subsample(depth: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Padded images of each block's depth (0 for none), and of the inverse of its nearest pixel."""
    typical, nearest = np.zeros((2, *(side // stride + 2 * PAD for side in depth.shape)), np.float32)
    if depth.shape[1] < LANES:
        depth = read_only(np.pad(depth, ((0, 0), (0, LANES))), np.float32)
    _subsample(depth, stride, *np.empty((2, 4, depth.shape[1] + LANES), np.float32), typical, nearest)
    return typical, nearest


@inline
def _is_reading(depth: Lanes) -> Lanes:
    return (depth > _NEAREST_M) & (abs(depth - _SATURATED_M) > f32(1e-4))


@inline
def _summarise_columns(depth: np.ndarray, top: int, stride: int, columns: np.ndarray) -> None:
    """The lowest, highest, total and count of the readings in each column of `stride` rows."""
    width = depth.shape[1]
    for first in range(0, width, LANES):
        left = min(first, width - LANES)
        low, high, total, count = filled(NOTHING_M), filled(0), filled(0), filled(0)
        for row in range(top, top + stride):
            prefetch(depth, (row + stride) * width + left)
            reading = load(depth, row * width + left)
            valid, capped = _is_reading(reading), lower(reading, NOTHING_M)
            or_zero = where(valid, capped, 0)
            low, high = lower(where(valid, capped, NOTHING_M), low), higher(or_zero, high)
            total, count = total + or_zero, count + where(valid, 1, 0)
        store(columns[0], left, low)
        store(columns[1], left, high)
        store(columns[2], left, total)
        store(columns[3], left, count)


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
def _diagonals_median(depth: np.ndarray, top: int, left: int, stride: int, scratch: np.ndarray) -> float:
    """The middle of a slope, or the larger side of an edge. Values are ranked by counting, which never branches."""
    values, ranks, count = scratch[:2].reshape(-1), scratch[2:].reshape(-1), 0
    for step in range(2 * stride):
        row = step >> 1
        value = depth[index(top + row), index(left + (row if step & 1 else stride - 1 - row))]
        values[index(count)] = value if value < NOTHING_M else NOTHING_M
        count += _is_reading(value)
    for first in range(0, count, LANES):
        some, below = load(values, first), filled(0)
        for other in range(count):
            below = below + where(values[other] < some, 1, 0)
        store(ranks, first, below)
    near = far = f32(0)
    for at in range(count):
        near = max(near, values[at] * f32(ranks[at] <= f32((count - 1) >> 1)))
        far = max(far, values[at] * f32(ranks[at] <= f32(count >> 1)))
    return (near + far) * f32(0.5) if far < f32(1.05) * near else near


@kernel
def _subsample(
    depth: np.ndarray,
    stride: int,
    columns: np.ndarray,
    scratch: np.ndarray,
    typical: np.ndarray,
    nearest: np.ndarray,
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
            if high - low <= low * min(f32(0.05) + f32(0.015) * low, f32(0.15)):
                typical_row[column] = total / count
            else:
                typical_row[column] = _diagonals_median(depth, row * stride, column * stride, stride, scratch)
