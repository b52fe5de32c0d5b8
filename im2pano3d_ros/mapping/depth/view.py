"""One frame as a few thousand small planes, and what they say about a point in space."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import f32, i32, index, inline

PAD = 4
"""Samples of kind IGNORED round the image, so that filters need no bounds checks."""

# The kinds of sample. FLYING lies on no plane, MISSING has no reading, and EMPTY has nothing in range.
# From SURFACE on, something was measured. SPECKLE would be an OBSTACLE, but is only scattered pixels in a hole.
# SUNKEN is below the floor, but too slightly or too sparsely to be a DROP.
IGNORED, FLYING, MISSING, EMPTY, SURFACE, FLOOR, OBSTACLE, SPECKLE, SUNKEN, DROP = range(10)

SURELY_READ_M = 3.0
"""Every depth camera reads this far."""
SIGMAS = f32(2.5)
"""A difference of this many standard deviations is more than noise."""

# The rows of `View.planes`. Inverse depth is linear across the image of a plane, and a stereo
# camera's noise in it is the same at every distance.
INVERSE, PER_COLUMN, PER_ROW, BULGE, DISTANCE, FILL, NEAREST = range(7)

# The first of each three rows of `View.patches`.
POINT, NORMAL, HALF_SIZE = 0, 3, 6


class View(NamedTuple):
    """Arrays hold the padded image of samples, row after row, and may be a little longer."""

    kind: np.ndarray
    """(N,) uint8."""
    has_read: np.ndarray
    """(N,) bool: whether the camera has ever given a reading at each sample. Many have a dead border."""
    planes: np.ndarray
    """(7, N) inverse depth; its two slopes; how much anything nearby sticks out; the plane's distance; how many
    pixels have a reading, as a share of the mean for the image's samples; and the nearest pixel's inverse depth."""
    patches: np.ndarray
    """(9, N) in the world frame: the point, its normal, and half the sides of a box round its footprint."""
    furthest: np.ndarray
    """(width,) the least inverse depth in each column, which is 0 if any of it has no reading."""
    width: int
    height: int
    stride: int
    """Pixels to a sample's side."""
    fx: float
    fy: float
    cx: float
    cy: float
    near_m: float
    """The camera may give no reading nearer than this."""
    noise: float
    """The standard deviation of inverse depth, in 1/m."""


class ProjectedPoint(NamedTuple):
    """Where a point falls in a view."""

    sample: int
    """0, which is padding, for a point out of view."""
    depth: float
    per_depth: float
    """The sample's inverse depth, along the ray through the point."""
    inner: bool
    """Whether the point is clear of the image's border."""


@inline
def transform(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@inline
def rotate(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@inline
def vector(view: View, first_row: int, sample: int) -> tuple[float, float, float]:
    patches, at = view.patches, index(sample)
    return patches[first_row, at], patches[first_row + 1, at], patches[first_row + 2, at]


@inline
def project(view: View, x: float, y: float, z: float) -> ProjectedPoint:
    """Look up a point that is given in the optical frame."""
    half = f32(0.5)
    scale = f32(1) / z
    u, v = view.fx * x * scale + view.cx + half, view.fy * y * scale + view.cy + half
    if not ((z > 0) & (u >= 0) & (v >= 0) & (u < view.width) & (v < view.height)):
        return ProjectedPoint(0, z, f32(0), False)
    column, row = i32(u), i32(v)
    sample = row * view.width + column
    planes, at = view.planes, index(sample)
    per_depth = planes[INVERSE, at] + planes[PER_COLUMN, at] * (u - f32(column) - half)
    per_depth += planes[PER_ROW, at] * (v - f32(row) - half)
    inner = (min(column, row) > PAD) & (column < view.width - PAD - 1) & (row < view.height - PAD - 1)
    return ProjectedPoint(sample, z, per_depth, inner)


@inline
def in_front_m(view: View, seen: ProjectedPoint) -> float:
    """How far the point lies in front of its sample's plane."""
    return (f32(1) - seen.per_depth * seen.depth) * view.planes[DISTANCE, index(seen.sample)]


@inline
def clearance_m(view: View, seen: ProjectedPoint) -> float:
    """As `in_front_m`, but of whatever is nearest there, so that edges and thin things are not seen through."""
    planes, at = view.planes, index(seen.sample)
    return (f32(1) - (seen.per_depth + planes[BULGE, at]) * seen.depth) * planes[DISTANCE, at]


@inline
def noise_m(view: View, depth: float) -> float:
    """How far two readings of one surface may differ, at a depth in metres."""
    return min(f32(0.03) + SIGMAS * view.noise * depth * depth, f32(0.3))


@inline
def may_reach(view: View, x: float, z: float, radius: float, behind_m: float) -> bool:
    """Whether any of a sphere at (x, z) in the optical frame may be less than `behind_m` behind the surfaces."""
    nearest = z - radius
    if nearest <= behind_m:
        return True
    left = min((x - radius) / nearest, (x - radius) / (z + radius)) * view.fx + view.cx
    right = max((x + radius) / nearest, (x + radius) / (z + radius)) * view.fx + view.cx
    for column in range(max(int(left), 0), min(int(right) + 2, view.width)):
        if view.furthest[index(column)] * (nearest - behind_m) < 1:
            return True
    return False


@inline
def may_contain(view: View, x: float, y: float, z: float, radius: float) -> bool:
    """Whether a sphere, given in the optical frame, may reach into the view."""
    left, right = view.cx / view.fx, (view.width - view.cx) / view.fx
    top, bottom = view.cy / view.fy, (view.height - view.cy) / view.fy
    return (
        (z > -radius)
        & (x + left * z > -radius * np.sqrt(1 + left * left))
        & (right * z - x > -radius * np.sqrt(1 + right * right))
        & (y + top * z > -radius * np.sqrt(1 + top * top))
        & (bottom * z - y > -radius * np.sqrt(1 + bottom * bottom))
    )
