"""What the panorama's prediction says of each voxel."""

import math
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.skybox import project
from im2pano3d_ros.networks.completion.lattice import VOXEL_M, Lattice
from im2pano3d_ros.networks.panorama.result import Panorama

_NEAR_M = 0.12


class Expected(NamedTuple):
    """uint8 arrays, laid out as the lattice."""

    clear: np.ndarray
    """The chance, out of 255, that the viewpoint's line of sight to the voxel is clear."""
    near: np.ndarray
    """The chance, out of 255, that it ends at the voxel."""
    labels: np.ndarray
    """The class of what it would end on there, or 255."""

    @classmethod
    def nothing(cls, shape: tuple[int, ...]) -> "Expected":
        return cls(np.zeros(shape, np.uint8), np.zeros(shape, np.uint8), np.full(shape, UNLABELLED, np.uint8))


def expect(lattice: Lattice, panorama: Panorama) -> Expected:
    expected, center = Expected.nothing(lattice.shape), panorama.center.astype(panorama.points.dtype)
    quantiles = panorama.range_quantiles
    ratios = quantiles / quantiles[..., quantiles.shape[2] // 2, None]
    planes = panorama.points, panorama.normals, panorama.labels
    _expect(*_offsets(lattice, center), center, *planes, ratios, *expected)
    return expected


def look_up(lattice: Lattice, center: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's flat pixel in a skybox at `center` (the nearest, for steep directions), and its range."""
    pixel, range_m = np.empty(lattice.shape, np.int32), np.empty(lattice.shape, np.float32)
    _look_up(*_offsets(lattice, center), height, pixel, range_m)
    return pixel, range_m


def _offsets(lattice: Lattice, center: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    heights = lattice.origin[2] + (np.arange(lattice.shape[2]) + 0.5) * VOXEL_M
    return (lattice.columns_xy() - center[:2]).astype(np.float32), (heights - center[2]).astype(np.float32)


@jit(inline="always")
def _fan(x: float, y: float, height: int) -> tuple[int, float]:
    """The skybox's column for a column of voxels, and the rows that a metre of height spans in it."""
    row, column = project(x, y, 1.0, height)
    return int(column), min(height / 2 - row, 1e4)


@jit(fastmath=True, error_model="numpy")
def _look_up(
    xy: np.ndarray, heights: np.ndarray, height: int, pixel: np.ndarray, range_m: np.ndarray
) -> None:
    for i, j in np.ndindex(xy.shape[:2]):
        x, y = xy[i, j, 0], xy[i, j, 1]
        column, slope = _fan(x, y, height)
        for k, z in enumerate(heights):
            pixel[i, j, k] = min(max(int(height / 2 - z * slope), 0), height - 1) * (height * 5 // 2) + column
            range_m[i, j, k] = math.sqrt(x * x + y * y + z * z)


@jit(fastmath=True, error_model="numpy")
def _expect(
    xy: np.ndarray,
    heights: np.ndarray,
    center: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    classes: np.ndarray,
    ratios: np.ndarray,
    clear: np.ndarray,
    near: np.ndarray,
    labels: np.ndarray,
) -> None:
    height, levels, zero, one = len(points), ratios.shape[2], np.float32(0), np.float32(1)
    for i, j in np.ndindex(xy.shape[:2]):
        x, y = xy[i, j, 0], xy[i, j, 1]
        u, slope = _fan(x, y, height)
        for k, z in enumerate(heights):
            v = min(max(int(height / 2 - z * slope), 0), height - 1)
            nx, ny, nz = normals[v, u, 0], normals[v, u, 1], normals[v, u, 2]
            px, py, pz = points[v, u, 0] - center[0], points[v, u, 1] - center[1], points[v, u, 2] - center[2]
            # Distances are along the plane's normal, so that a surface seen at a slant is no thicker for it.
            plane = -(nx * px + ny * py + nz * pz) * np.float32(1 / _NEAR_M)
            voxel = -(nx * x + ny * y + nz * z) * np.float32(1 / _NEAR_M)
            row, column, beyond, here = v * len(ratios) // height, u * len(ratios) // height, zero, zero
            if plane * ratios[row, column, 0] - voxel > one:
                clear[i, j, k] = 255
            elif plane * ratios[row, column, levels - 1] - voxel > -one:
                for level in range(levels):
                    gap = plane * ratios[row, column, level] - voxel
                    beyond, here = beyond + min(max(gap, -one), one) + one, here + max(one - abs(gap), zero)
                clear[i, j, k] = beyond * np.float32(127.4 / levels)
                near[i, j, k] = here * np.float32(254.9 / levels)
                if here > 0:
                    labels[i, j, k] = classes[v, u]
