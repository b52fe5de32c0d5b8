"""What the cameras saw of each voxel."""

import numpy as np
from numba import njit

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.mapping.canvas import Canvas
from im2pano3d_ros.mapping.sightings import Space
from im2pano3d_ros.networks.completion.lattice import Lattice

UNSEEN, HIDDEN, FREE, SURFACE = range(4)
"""A voxel's state. UNSEEN is outside every view, and HIDDEN is behind something."""

_CLEAR_M = 0.04
"""A voxel is free if its middle lies this far in front of a reading."""


def measure(lattice: Lattice, space: Space, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's state, and the label given for its surface (else 255)."""
    state, labels = np.zeros(lattice.shape, np.uint8), np.full(lattice.shape, UNLABELLED, np.uint8)
    world_from_index, index_from_world = lattice.world_from_index, lattice.index_from_world.astype(np.float32)
    for image in space.images:
        matrix = (image.image_from_world @ world_from_index).astype(np.float32)
        _carve(image.depth, matrix, float(image.reach_m), state)
    # The canvas fills the gaps between the points of surfaces that were seen at a slant.
    seen = np.flatnonzero(canvas.range_m)
    drawn = canvas.rays.reshape(-1, 3).take(seen, 0) * canvas.range_m.take(seen)[:, None]
    _mark(drawn + canvas.center.astype(np.float32), canvas.labels.take(seen), index_from_world, state, labels)
    _mark(space.points, space.labels, index_from_world, state, labels)
    return state, labels


@njit(cache=True, nogil=True, error_model="numpy")
def _carve(depth: np.ndarray, m: np.ndarray, reach_m: float, state: np.ndarray) -> None:
    rows, columns = depth.shape
    half, top = np.float32(0.5), np.float32(state.shape[2] - 1)
    # With half a pixel added, the image is where 0 <= u < columns z and 0 <= v < rows z.
    across, down, ahead = m[0] + half * m[2], m[1] + half * m[2], m[2]
    du, dv, dz = across[2], down[2], ahead[2]
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            x, y = np.float32(i), np.float32(j)
            u0, v0 = across[0] * x + across[1] * y + across[3], down[0] * x + down[1] * y + down[3]
            z0 = ahead[0] * x + ahead[1] * y + ahead[3]
            u1, z1 = u0 + top * du, z0 + top * dz
            if max(u0, u1) < 0 or min(u0 - columns * z0, u1 - columns * z1) >= 0 or min(z0, z1) > reach_m:
                continue
            for k in range(state.shape[2]):
                z = z0 + np.float32(k) * dz
                if state[i, j, k] == FREE or z <= 0:
                    continue
                u, v = (u0 + np.float32(k) * du) / z, (v0 + np.float32(k) * dv) / z
                if 0 <= u < columns and 0 <= v < rows:
                    reading = depth[int(v), int(u)]
                    if z + _CLEAR_M < reading and z + _CLEAR_M < reach_m:
                        state[i, j, k] = FREE
                    elif 0 < reading < reach_m:
                        state[i, j, k] = HIDDEN


@njit(cache=True, nogil=True, fastmath=True)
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
