"""A surfel is the piece of surface in one voxel: a plane, cut to the box that its samples have covered."""

from typing import Any

import numpy as np

from im2pano3d_ros.classes import PERSON, UNLABELLED, Label
from im2pano3d_ros.compiled import f32, i64, index, inline, kernel
from im2pano3d_ros.mapping.clearing import FIELDS, coded_depth, is_much_closer
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import PAD, View
from im2pano3d_ros.mapping.local.voxels import Voxels, block_key, claim_block, claim_record, find_record

VOXEL_M = 0.05
SURFEL = np.dtype(
    [
        *FIELDS,
        *((name, "u1") for name in ("red", "green", "blue", "label", "votes")),
        *((name, "f4") for name in ("seen_s", "x0", "y0", "z0", "x1", "y1", "z1")),
    ]
)
"""One cache line. The normal is a mean of unit vectors, so it is short where surfaces meet."""

_MAX_WEIGHT = 24
_MAX_VOTES = 50
_OPPOSED = f32(-0.5)
_CLASSES = len(Label)


@inline
def _voxel(x: float, y: float, z: float) -> tuple[int, int, int]:
    scale = f32(1 / VOXEL_M)
    # Built rooms have walls and floors at round numbers, where noise would put them in two layers of voxels.
    return (
        i64(np.floor(x * scale + f32(0.5))),
        i64(np.floor(y * scale + f32(0.5))),
        i64(np.floor(z * scale + f32(0.5))),
    )


@inline
def _start(surfel: Any, x: float, y: float, z: float, depth_dm: int) -> None:
    surfel.x = surfel.x0 = surfel.x1 = x
    surfel.y = surfel.y0 = surfel.y1 = y
    surfel.z = surfel.z0 = surfel.z1 = z
    surfel.nx = surfel.ny = surfel.nz = 0
    surfel.weight = surfel.red = surfel.green = surfel.blue = surfel.votes = 0
    surfel.depth_dm, surfel.label = depth_dm, UNLABELLED


@inline
def _blend_shape(surfel: Any, view: View, sample: int, share: float) -> None:
    (x, y, z), (nx, ny, nz) = v.vector(view, v.POINT, sample), v.vector(view, v.NORMAL, sample)
    surfel.x += (x - surfel.x) * share
    surfel.y += (y - surfel.y) * share
    surfel.z += (z - surfel.z) * share
    surfel.nx += (nx - surfel.nx) * share
    surfel.ny += (ny - surfel.ny) * share
    surfel.nz += (nz - surfel.nz) * share
    hx, hy, hz = v.vector(view, v.HALF_SIZE, sample)
    surfel.x0, surfel.y0, surfel.z0 = min(surfel.x0, x - hx), min(surfel.y0, y - hy), min(surfel.z0, z - hz)
    surfel.x1, surfel.y1, surfel.z1 = max(surfel.x1, x + hx), max(surfel.y1, y + hy), max(surfel.z1, z + hz)


@inline
def _mix(old: int, new: int, share_256: int) -> int:
    return old + (((i64(new) - i64(old)) * share_256 + 128) >> 8)


@inline
def _blend_color(surfel: Any, red: int, green: int, blue: int, share: float) -> None:
    if red | green | blue:
        share_256 = max(i64(share * f32(256)), 32) if surfel.red | surfel.green | surfel.blue else 256
        surfel.red = _mix(i64(surfel.red), red, share_256)
        surfel.green = _mix(i64(surfel.green), green, share_256)
        surfel.blue = _mix(i64(surfel.blue), blue, share_256)


@inline
def _vote(surfel: Any, label: int) -> None:
    """Boyer and Moore's majority vote."""
    if label == surfel.label or surfel.votes == 0:
        surfel.label, surfel.votes = label, min(surfel.votes + 1, _MAX_VOTES)
    else:
        surfel.votes -= 1


@inline
def _pixel(view: View, row: int, column: int) -> tuple[int, int]:
    """The middle of a sample, which is counted without the padding."""
    return index(row * view.stride + view.stride // 2), index(column * view.stride + view.stride // 2)


@inline
def _claim_row(voxels: Voxels, view: View, labels: np.ndarray, row: int, numbers: np.ndarray) -> None:
    """Find the surfel of each sample in a row, or -1. Apart from the blending, so that cache misses overlap."""
    first = (row + PAD) * view.width + PAD
    for column in range(view.width - 2 * PAD):
        number = -1
        is_person = len(labels) > 0 and labels[_pixel(view, row, column)] == PERSON
        if view.kind[index(first + column)] >= v.SURFACE and not is_person:
            x, y, z = v.vector(view, v.POINT, first + column)
            i, j, k = _voxel(x, y, z)
            number = claim_record(voxels, claim_block(voxels, block_key(i, j, k), x, y, z), i, j, k)
        numbers[column] = number


@inline
def _measure(surfel: Any, view: View, sample: int) -> float:
    """Blend a sample's shape in. Returns the share that it got."""
    (x, y, z), (nx, ny, nz) = v.vector(view, v.POINT, sample), v.vector(view, v.NORMAL, sample)
    depth_dm = coded_depth(f32(1) / view.planes[v.INVERSE, sample])
    # Both sides of a thin panel fall in one voxel, which keeps the side last seen.
    if surfel.weight == 0 or surfel.nx * nx + surfel.ny * ny + surfel.nz * nz < _OPPOSED:
        _start(surfel, x, y, z, depth_dm)
    if is_much_closer(surfel.depth_dm, depth_dm):
        return f32(0)
    surfel.weight = min(surfel.weight + 1, _MAX_WEIGHT)
    share = f32(1) / f32(surfel.weight)
    _blend_shape(surfel, view, sample, share)
    return share


@kernel
def fuse(
    voxels: Voxels,
    view: View,
    color: np.ndarray,
    labels: np.ndarray,
    now_s: float,
    odometer_m: float,
    numbers: np.ndarray,
) -> None:
    """Add a view's samples, but for people. The images are at full size, or empty. `numbers` is room for a row."""
    for row in range(view.height - 2 * PAD):
        first = (row + PAD) * view.width + PAD
        _claim_row(voxels, view, labels, row, numbers)
        for column in range(view.width - 2 * PAD):
            if numbers[column] < 0:
                continue
            surfel = voxels.records[index(numbers[column])]
            share = _measure(surfel, view, index(first + column))
            surfel.seen_s, surfel.seen_m, surfel.doubt = now_s, odometer_m, 0
            pixel = _pixel(view, row, column)
            if len(color):
                rgb = color[pixel]
                _blend_color(surfel, rgb[0], rgb[1], rgb[2], share)
            if len(labels) and labels[pixel] < _CLASSES:
                _vote(surfel, labels[pixel])


@kernel
def relabel(voxels: Voxels, view: View, labels: np.ndarray) -> None:
    """Give labels to the surfels that a view has already added, and remove those that turn out to be people."""
    for row in range(view.height - 2 * PAD):
        for column in range(view.width - 2 * PAD):
            sample, label = (row + PAD) * view.width + column + PAD, labels[_pixel(view, row, column)]
            if view.kind[sample] < v.SURFACE or label == UNLABELLED:
                continue
            number = find_record(voxels, *_voxel(*v.vector(view, v.POINT, sample)))
            if number < 0:
                continue
            surfel, (nx, ny, nz) = voxels.records[number], v.vector(view, v.NORMAL, sample)
            if label == PERSON:
                surfel.weight = 0
            elif label < _CLASSES and surfel.nx * nx + surfel.ny * ny + surfel.nz * nz >= _OPPOSED:
                _vote(surfel, label)


@inline
def is_current(surfel: Any, since_s: float, since_m: float) -> bool:
    return (surfel.weight > 0) & (surfel.seen_s >= since_s) & (surfel.seen_m >= since_m)


@kernel
def restore(voxels: Voxels, surfels: np.ndarray, since_s: float, since_m: float) -> None:
    """Put back those of `surfels` that are still current."""
    for surfel in surfels:
        if is_current(surfel, since_s, since_m):
            i, j, k = _voxel(surfel.x, surfel.y, surfel.z)
            block = claim_block(voxels, block_key(i, j, k), surfel.x, surfel.y, surfel.z)
            number = claim_record(voxels, block, i, j, k)
            if number >= 0:
                voxels.records[number] = surfel
