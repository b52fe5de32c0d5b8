"""What the cameras saw of each voxel."""

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.compiled import f32, index, jit, kernel
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.depth.subsample import is_reading
from im2pano3d_ros.mapping.depth.view import transform
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.depth_history import MeasuredSpace
from im2pano3d_ros.networks.completion.lattice import Lattice

UNSEEN, HIDDEN, SEEN_FREE, SURFACE = range(4)
"""A voxel's state. UNSEEN is outside every view, and HIDDEN is behind something."""

_CLEAR_M = 0.04
"""A voxel is free if its middle lies this far in front of a reading."""
_FROM_PIXEL_CORNERS = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])


def measure(lattice: Lattice, space: MeasuredSpace, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's state, and the label given for its surface (else 255)."""
    world_from_index, index_from_world = lattice.world_from_index, lattice.index_from_world
    state, labels = np.full(lattice.shape, UNSEEN, np.uint8), np.full(lattice.shape, UNLABELLED, np.uint8)
    pixels = np.empty(lattice.shape[2], np.int32)
    for image in space.images:
        matrix = _FROM_PIXEL_CORNERS.dot(image.image_from_world).dot(world_from_index).astype(np.float32)
        _carve(np.ascontiguousarray(image.depth), matrix, f32(image.reach_m), pixels, state)
    # The canvas fills the gaps between the points of surfaces that were seen at a slant.
    seen = np.flatnonzero(canvas.range_m)
    drawn = canvas.rays.reshape(-1, 3).take(seen, 0) * canvas.range_m.take(seen)[:, None]
    index_from_canvas = index_from_world @ level_pose(canvas.center, 0)
    _mark(drawn, canvas.labels.take(seen), index_from_canvas, state, labels)
    _mark(space.points, space.labels, index_from_world, state, labels)
    return state, labels


@kernel
def _carve(depth: np.ndarray, m: np.ndarray, reach_m: float, pixels: np.ndarray, state: np.ndarray) -> None:
    """Raise each voxel's state to what one image shows. The image is where 0 < u < columns z and 0 < v < rows z."""
    (rows, columns), readings, top = depth.shape, depth.reshape(-1), f32(state.shape[2] - 1)
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            u0, v0, z0 = transform(m, f32(i), f32(j), f32(0))
            u1, _, z1 = transform(m, f32(i), f32(j), top)
            if max(u0, u1) < 0 or min(u0 - columns * z0, u1 - columns * z1) > 0 or min(z0, z1) > reach_m:
                continue
            # Two loops, so that the first is vectorised.
            for k in range(len(pixels)):
                z = z0 + f32(k) * m[2, 2]
                u, v = (u0 + f32(k) * m[0, 2]) / z, (v0 + f32(k) * m[1, 2]) / z
                inside = (z > 0) & (u > 0) & (v > 0) & (u < f32(columns)) & (v < f32(rows))
                pixels[k] = np.floor(v) * f32(columns) + np.floor(u) if inside else f32(-1)
            column = state[i, j]
            for k in range(len(pixels)):
                if pixels[k] < 0 or column[k] == SEEN_FREE:
                    continue
                reading = readings[index(pixels[k])]
                if not is_reading(reading):
                    continue
                if z0 + f32(k) * m[2, 2] + f32(_CLEAR_M) < min(reading, reach_m):
                    column[k] = SEEN_FREE
                elif reading < reach_m:
                    column[k] = HIDDEN


@jit(fastmath=True)
def _mark(
    points: np.ndarray, given: np.ndarray, m: np.ndarray, state: np.ndarray, labels: np.ndarray
) -> None:
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        i, j = m[0, 0] * x + m[0, 1] * y + m[0, 3] + 0.5, m[1, 0] * x + m[1, 1] * y + m[1, 3] + 0.5
        k = m[2, 2] * z + m[2, 3] + 0.5
        if 0 <= i < state.shape[0] and 0 <= j < state.shape[1] and 0 <= k < state.shape[2]:
            state[int(i), int(j), int(k)] = SURFACE
            if given[n] != UNLABELLED:
                labels[int(i), int(j), int(k)] = given[n]
