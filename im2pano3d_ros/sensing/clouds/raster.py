"""Drawing points into a depth image, and joining those that lie on one surface."""

import numpy as np

from im2pano3d_ros.compiled import jit

FOCAL = 140.0
"""Of the virtual cameras, in pixels: half a pixel is 2 cm at 5 m."""
_NEAREST_M, _FURTHEST_M = 0.05, 1000.0
_SAME_SURFACE = 1.1
"""The ratio of two depths in one pixel, beyond which the nearer hides the other."""
_WIDEST_GAP_PIXELS = 40
_GAP_M, _GAP_PER_M = 0.12, 0.02
"""Neighbours this close, at a given depth, are on one surface."""
_FLAT_GAP_M = 0.35
"""So are neighbours this close, if the surface before or after them has the same slope."""


@jit(error_model="numpy")
def draw_points(
    points: np.ndarray, rotation: np.ndarray, height: int, width: int, cx: float, cy: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's depth, or 0, and the index of its point: of the nearest surface, the one closest to its centre."""
    depth, sources = np.zeros((height, width), np.float32), np.zeros((height, width), np.int32)
    offsets = np.zeros((height, width), np.float32)
    (a, b, c), (d, e, f), (g, h, i) = rotation[0], rotation[1], rotation[2]
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        ahead = g * x + h * y + i * z
        if not _NEAREST_M < ahead < _FURTHEST_M:
            continue
        u = FOCAL * (a * x + b * y + c * z) / ahead + cx + 0.5
        v = FOCAL * (d * x + e * y + f * z) / ahead + cy + 0.5
        if not (0 <= u < width and 0 <= v < height):
            continue
        row, column = int(v), int(u)
        known, offset = depth[row, column], (u - column - 0.5) ** 2 + (v - row - 0.5) ** 2
        is_closer_to_centre = ahead < _SAME_SURFACE * known and offset < offsets[row, column]
        if known == 0 or _SAME_SURFACE * ahead < known or is_closer_to_centre:
            depth[row, column], sources[row, column], offsets[row, column] = ahead, index, offset
    return depth, sources


def fill_gaps(depth: np.ndarray, sources: np.ndarray) -> None:
    """Interpolate in place between a lidar's rings, or the points that a voxel filter left."""
    # Scattered points need a second round, since few of them share a row or a column.
    for _ in range(2):
        _fill_rows(depth, sources)
        turned = depth.T.copy(), sources.T.copy()
        _fill_rows(*turned)
        depth[:], sources[:] = turned[0].T, turned[1].T


@jit(error_model="numpy")
def _fill_rows(depth: np.ndarray, sources: np.ndarray) -> None:
    """In inverse depth, which is linear across a plane."""
    columns, slopes = np.empty(depth.shape[1], np.int64), np.empty(depth.shape[1] + 1)
    for row in range(len(depth)):
        line, count = depth[row], 0
        for column in range(len(line)):
            if line[column] > 0:
                if count:
                    last = columns[count - 1]
                    slopes[count] = (1 / line[column] - 1 / line[last]) / (column - last)
                columns[count] = column
                count += 1
        slopes[0] = slopes[count] = np.nan
        for k in range(1, count):
            start, end, slope = columns[k - 1], columns[k], slopes[k]
            if not 1 < end - start <= _WIDEST_GAP_PIXELS:
                continue
            nearer = min(line[start], line[end])
            gap_m = np.hypot(nearer * (end - start) / FOCAL, line[end] - line[start])
            tolerance = 0.3 * abs(slope)
            is_flat = abs(slopes[k - 1] - slope) < tolerance or abs(slopes[k + 1] - slope) < tolerance
            if gap_m < _GAP_M + _GAP_PER_M * nearer or (is_flat and gap_m < _FLAT_GAP_M):
                for column in range(start + 1, end):
                    line[column] = 1 / (1 / line[start] + slope * (column - start))
                    sources[row, column] = sources[row, start if column - start < end - column else end]
