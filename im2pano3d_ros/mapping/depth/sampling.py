"""From a Frame to a View."""

import math
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.compiled import f32, i32, index, inline, kernel
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.planes import fit_planes, measure_bulge
from im2pano3d_ros.mapping.depth.subsample import NOTHING_M, stride_for, subsample
from im2pano3d_ros.mapping.depth.view import PAD, View
from im2pano3d_ros.settings.mapping import MappingSettings

_FURTHEST_M = 200.0
_HALF_SIDE = f32(0.52)
"""Footprints overlap a little, to leave no cracks."""
_ONE = f32(1)


@dataclass
class SensorRange:
    """What one camera has been known to see. Its +Inf says that space is free that far, and no further."""

    depth_m: float = 0.0
    range_m: float = 0.0
    """Along the ray, since some cameras are limited in that."""
    limited: bool = False
    """Whether it has ever reported +Inf."""
    has_read: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    """As in a `View`."""


def sample(frame: Frame, settings: MappingSettings, reach: SensorRange) -> View:
    """Reduce a checked frame to samples in the world frame, and note in `reach` how far its camera sees."""
    stride = stride_for(frame.depth.shape, frame.intrinsics)
    depth, nearest, counts = subsample(frame.depth, stride)
    (fx, _, cx), (_, fy, cy), _ = frame.intrinsics.tolist()
    cx, cy = ((center + 0.5) / stride - 0.5 + PAD for center in (cx, cy))
    # Rows that are a multiple of 4 KiB apart would all compete for the same few cache lines.
    length = (depth.size // 16 + 1 | 1) * 16
    if len(reach.has_read) != length:
        reach.has_read = np.zeros(length, bool)
    view = View(
        np.zeros(length, np.uint8),
        reach.has_read,
        np.zeros((7, length), np.float32),
        np.empty((9, length), np.float32),
        np.full(depth.shape[1], np.inf, np.float32),
        depth.shape[1],
        depth.shape[0],
        stride,
        *map(f32, (fx / stride, fy / stride, cx, cy, settings.near_m, settings.noise_m)),
    )
    max_range = min(settings.max_range, _FURTHEST_M)
    deepest, furthest, beyond, nothing = _invert(view, depth, f32(max_range))
    # A frame in the wrong units is all out of range, and must not be taken for open space.
    sees_beyond = beyond > nothing and deepest > 0
    known_m = max_range if sees_beyond else min(settings.depth_far, max_range)
    reach.depth_m = max(reach.depth_m, deepest, known_m)
    reach.range_m = max(reach.range_m, math.sqrt(furthest), known_m)
    reach.limited |= nothing > 0
    fit_planes(view, np.zeros((2, length), np.float32), np.zeros(length, np.uint8))
    if beyond:
        _mark_empty(view, depth, max_range, sees_beyond, min(reach.depth_m, max_range), reach.range_m)
    _summarise(view, counts.ravel(), nearest.ravel())
    measure_bulge(view.planes, view.width)
    place(view, frame.pose.astype(np.float32))
    return view


@kernel
def is_informative(view: View) -> bool:
    """False for a camera that is covered, dazzled or against a wall, whose missing readings mean nothing."""
    readings = samples = 0
    for at in range(len(view.kind)):
        readings, samples = readings + (view.kind[at] >= v.EMPTY), samples + (view.kind[at] != v.IGNORED)
    return readings > 0.1 * samples


@inline
def _ray(view: View, row: int, column: int) -> tuple[float, float]:
    return (f32(i32(column)) - view.cx) / view.fx, (f32(row) - view.cy) / view.fy


@kernel
def _invert(view: View, depth: np.ndarray, max_range: float) -> tuple[float, float, int, int]:
    """Returns the greatest depth and squared range within `max_range`, and the counts beyond it and of +Inf."""
    deepest = furthest = zero = f32(0)
    beyond = nothing = 0
    for row in range(PAD, view.height - PAD):
        first = row * view.width + PAD
        depths, kind, inverse = depth[row, PAD:], view.kind[first:], view.planes[v.INVERSE, first:]
        has_read = view.has_read[first:]
        for i in range(view.width - 2 * PAD):
            z = depths[i] if depths[i] <= max_range else zero
            x, y = _ray(view, row, i + PAD)
            kind[i] = v.SURFACE if z > 0 else v.MISSING
            has_read[i] |= depths[i] > 0
            # Also beyond the range, for now, since a flying pixel may hang in front of that.
            inverse[i] = _ONE / depths[i] if depths[i] > 0 else zero
            squared = z * z * (_ONE + x * x + y * y)
            deepest, furthest = z if z > deepest else deepest, squared if squared > furthest else furthest
            beyond += depths[i] > max_range
            nothing += depths[i] > f32(0.99) * NOTHING_M
    return deepest, furthest, beyond, nothing


@kernel
def _mark_empty(
    view: View, depth: np.ndarray, max_range: float, trust_far: bool, reach_depth: float, reach_range: float
) -> None:
    """Turn the samples beyond `max_range` into EMPTY ones, at the depth up to which they show free space."""
    for row in range(PAD, view.height - PAD):
        for column in range(PAD, view.width - PAD):
            if depth[row, column] <= max_range:
                continue
            at, free_m = row * view.width + column, max_range if trust_far else 0.0
            if depth[row, column] > 0.99 * NOTHING_M:
                x, y = _ray(view, row, column)
                free_m = min(reach_depth, reach_range / np.sqrt(1 + x * x + y * y))
            # A surface just inside the limit is sometimes read as beyond it.
            free_m -= 0.5 * v.noise_m(view, free_m)
            view.kind[at] = v.EMPTY if free_m > 0 else v.MISSING
            view.planes[v.INVERSE, at] = 1 / free_m if free_m > 0 else 0
            view.planes[v.PER_COLUMN, at] = view.planes[v.PER_ROW, at] = 0


@kernel
def _summarise(view: View, counts: np.ndarray, nearest: np.ndarray) -> None:
    """Fill in FILL, NEAREST and `furthest`."""
    for row in range(PAD, view.height - PAD):
        inverse, furthest = view.planes[v.INVERSE, row * view.width + PAD :], view.furthest[PAD:]
        for i in range(view.width - 2 * PAD):
            furthest[i] = inverse[i] if inverse[i] < furthest[i] else furthest[i]
    total = samples = f32(0)
    for at in range(len(counts)):
        total, samples = total + counts[at], samples + f32(counts[at] > 0)
    scale = samples / max(total, _ONE)
    for at in range(len(counts)):
        view.planes[v.FILL, at], view.planes[v.NEAREST, at] = counts[at] * scale, nearest[at]


@inline
def _side(slope: float, depth: float, focal: float) -> float:
    """The change in depth from one sample to the next, limited for planes that are seen edge-on."""
    most = f32(20) * depth / focal
    change = -slope * depth * depth
    return most if change > most else -most if change < -most else change


@inline
def _rotated(rotation: tuple[float, ...], x: float, y: float, z: float) -> tuple[float, float, float]:
    a, b, c, d, e, f, g, h, i = rotation
    return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


@kernel
def place(view: View, pose: np.ndarray) -> None:
    """Fill in the patches and the planes' distances, given the camera's float32 pose in the world.

    A sample with no reading is put at the minimum depth.
    """
    # Tuples stay in registers.
    xs, ys, zs = pose[0], pose[1], pose[2]
    rotation, position = (
        (xs[0], xs[1], xs[2], ys[0], ys[1], ys[2], zs[0], zs[1], zs[2]),
        (xs[3], ys[3], zs[3]),
    )
    planes, patches = view.planes, view.patches
    for row in range(PAD, view.height - PAD):
        first = index(row * view.width)
        for column in range(view.width):
            at = first + index(column)
            inverse, per_column, per_row = (
                planes[v.INVERSE, at],
                planes[v.PER_COLUMN, at],
                planes[v.PER_ROW, at],
            )
            inverse = inverse if inverse > 0 else _ONE / view.near_m
            (x, y), z = _ray(view, row, column), _ONE / inverse
            a, b = per_column * view.fx, per_row * view.fy
            c = inverse - a * x - b * y
            planes[v.DISTANCE, at] = distance = _ONE / np.sqrt(a * a + b * b + c * c)
            point = _rotated(rotation, x * z, y * z, z)
            normal = _rotated(rotation, -a * distance, -b * distance, -c * distance)
            dz = _side(per_column, z, view.fx)
            across = _rotated(rotation, z / view.fx + x * dz, y * dz, dz)
            dz = _side(per_row, z, view.fy)
            down = _rotated(rotation, x * dz, z / view.fy + y * dz, dz)
            for axis in range(3):
                patches[v.POINT + axis, at] = point[axis] + position[axis]
                patches[v.NORMAL + axis, at] = normal[axis]
                patches[v.HALF_SIZE + axis, at] = _HALF_SIDE * (abs(across[axis]) + abs(down[axis]))
