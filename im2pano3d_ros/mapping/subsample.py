"""Shrink a depth image to about the canvas's sharpness, without inventing depths between two surfaces."""

import math

import numpy as np

from im2pano3d_ros.mapping.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.view import PAD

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
    _subsample(depth, stride, *np.empty((2, 4, depth.shape[1] + 1), np.float32), typical, nearest)
    return typical, nearest


@inline
def _is_reading(depth: float) -> bool:
    return (depth > _NEAREST_M) & (abs(depth - _SATURATED_M) > f32(1e-4))


@inline
def _summarise_columns(depth: np.ndarray, top: int, stride: int, columns: np.ndarray) -> None:
    low, high, total, count = columns[0], columns[1], columns[2], columns[3]
    zero = f32(0)
    for u in range(len(low)):
        low[u], high[u], total[u], count[u] = NOTHING_M, zero, zero, zero
    for v in range(top, top + stride):
        row = depth[v]
        for u in range(len(row)):
            reading, lowest, highest = row[u], low[u], high[u]
            valid, capped = _is_reading(reading), reading if reading < NOTHING_M else NOTHING_M
            or_zero, or_nothing = capped if valid else zero, capped if valid else NOTHING_M
            low[u] = or_nothing if or_nothing < lowest else lowest
            high[u] = or_zero if or_zero > highest else highest
            total[u] += or_zero
            count[u] += f32(1) if valid else zero


@inline
def _summarise_blocks(columns: np.ndarray, stride: int, blocks: np.ndarray) -> None:
    """At every column, though few are wanted, because that vectorises."""
    for statistic in range(4):
        combined = blocks[statistic, : blocks.shape[1] - stride]
        for shift in range(stride):
            column = columns[statistic, shift:]
            for u in range(len(combined)):
                old, new = combined[u], column[u]
                extreme = (new if new < old else old) if statistic == 0 else (new if new > old else old)
                combined[u] = new if shift == 0 else extreme if statistic < 2 else old + new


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
        return f32(0)
    near, far = ordered[(count - 1) // 2], ordered[count // 2]
    return (near + far) * f32(0.5) if far < f32(1.05) * near else near


@kernel
def _subsample(
    depth: np.ndarray,
    stride: int,
    columns: np.ndarray,
    blocks: np.ndarray,
    typical: np.ndarray,
    nearest: np.ndarray,
) -> None:
    enough = f32(0.4 * stride * stride)
    for row in range(depth.shape[0] // stride):
        _summarise_columns(depth, row * stride, stride, columns)
        _summarise_blocks(columns, stride, blocks)
        typical_row, nearest_row = typical[row + PAD, PAD:], nearest[row + PAD, PAD:]
        for column in range(depth.shape[1] // stride):
            u = index(column * stride)
            low, high, total, count = blocks[0, u], blocks[1, u], blocks[2, u], blocks[3, u]
            nearest_row[column] = f32(1) / low
            if count < enough:
                continue
            if high - low <= low * min(f32(0.05) + f32(0.015) * low, f32(0.15)):
                typical_row[column] = total / count
            else:
                scratch = columns.reshape(-1)
                typical_row[column] = _diagonals_median(depth, row * stride, column * stride, stride, scratch)
