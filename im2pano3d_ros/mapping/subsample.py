"""Shrink a depth image to about the canvas's sharpness, without inventing depths between two surfaces."""

import math

import numpy as np

from im2pano3d_ros.mapping.compiled import inline, kernel
from im2pano3d_ros.mapping.view import PAD

FOCAL = 85
"""The focal length, in samples, to aim for. The canvas has 80."""
MAX_SAMPLES = 2**16
NOTHING_M = np.float32(1e4)
"""Stands for +Inf."""

_NEAREST_M = np.float32(0.02)
# 65535 mm is how several drivers spell "no reading".
_SATURATED_M = np.float32(65.535)


def stride_for(shape: tuple[int, ...], intrinsics: np.ndarray) -> int:
    height, width = shape
    sharp = min(round(math.sqrt(intrinsics[0, 0] * intrinsics[1, 1]) / FOCAL), min(shape) // 32)
    return min(max(sharp, math.ceil(math.sqrt(height * width / MAX_SAMPLES))), height, width)


def subsample(depth: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Padded images of each block's depth (0 for none), and of the inverse of its nearest pixel."""
    typical, nearest = np.zeros((2, *(side // stride + 2 * PAD for side in depth.shape)), np.float32)
    _subsample(depth, stride, np.empty((4, depth.shape[1]), np.float32), typical, nearest)
    return typical, nearest


@inline
def _is_reading(depth: float) -> bool:
    return (depth > _NEAREST_M) & (abs(depth - _SATURATED_M) > np.float32(1e-4))


@inline
def _summarise_columns(depth: np.ndarray, top: int, stride: int, columns: np.ndarray) -> None:
    low, high, total, count = columns[0], columns[1], columns[2], columns[3]
    zero = np.float32(0)
    for u in range(len(low)):
        low[u], high[u], total[u], count[u] = NOTHING_M, zero, zero, zero
    for v in range(top, top + stride):
        row = depth[v]
        for u in range(len(row)):
            valid = _is_reading(row[u])
            value = (row[u] if row[u] < NOTHING_M else NOTHING_M) if valid else zero
            low[u] = value if valid & (value < low[u]) else low[u]
            high[u] = value if value > high[u] else high[u]
            total[u] += value
            count[u] += np.float32(1) if valid else zero


@inline
def _diagonals_median(depth: np.ndarray, top: int, left: int, stride: int, ordered: np.ndarray) -> float:
    """The middle of a slope, or the larger side of an edge. `ordered` has room for `2 * stride` values."""
    count = 0
    for step in range(2 * stride):
        row = step // 2
        value = depth[top + row, left + (row if step % 2 else stride - 1 - row)]
        if _is_reading(value):
            at = count
            while at and ordered[at - 1] > value:
                ordered[at] = ordered[at - 1]
                at -= 1
            ordered[at] = min(value, NOTHING_M)
            count += 1
    if not count:
        return np.float32(0)
    near, far = ordered[(count - 1) // 2], ordered[count // 2]
    return (near + far) * np.float32(0.5) if far < np.float32(1.05) * near else near


@kernel
def _subsample(
    depth: np.ndarray, stride: int, columns: np.ndarray, typical: np.ndarray, nearest: np.ndarray
) -> None:
    enough = np.float32(0.4 * stride * stride)
    for row in range(depth.shape[0] // stride):
        _summarise_columns(depth, row * stride, stride, columns)
        typical_row, nearest_row = typical[row + PAD, PAD:], nearest[row + PAD, PAD:]
        mixed = False
        for column in range(depth.shape[1] // stride):
            low, high, total, count = NOTHING_M, np.float32(0), np.float32(0), np.float32(0)
            u = np.uintp(column * stride)
            while u < np.uintp((column + 1) * stride):
                low = columns[0, u] if columns[0, u] < low else low
                high = columns[1, u] if columns[1, u] > high else high
                total, count = total + columns[2, u], count + columns[3, u]
                u += np.uintp(1)
            nearest_row[column] = np.float32(1) / low
            if count >= enough:
                level = high - low <= low * min(np.float32(0.04) + np.float32(0.012) * low, np.float32(0.15))
                typical_row[column] = total / count if level else np.float32(-1)
                mixed |= not level
        for column in range(depth.shape[1] // stride if mixed else 0):
            if typical_row[column] < 0:
                scratch = columns.reshape(-1)
                typical_row[column] = _diagonals_median(depth, row * stride, column * stride, stride, scratch)
