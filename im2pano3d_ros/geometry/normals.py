"""Normals from a range image."""

import numpy as np

from im2pano3d_ros.compiled import jit

Vector = tuple[float, float, float]


@jit(fastmath=True, error_model="numpy")
def normals_from_range(range_m: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """(H, W, 3) unit normals that face the viewpoint; 0 where there is no range."""
    rows, columns = range_m.shape
    normals = np.zeros((rows, columns, 3), np.float32)
    for row in range(rows):
        for column in range(columns):
            if range_m[row, column] <= 0:
                continue
            ax, ay, az = _tangent(range_m, rays, row, column, 1, 0)
            bx, by, bz = _tangent(range_m, rays, row, column, 0, 1)
            x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            scale = 1 / np.sqrt(x * x + y * y + z * z + 1e-30)
            normals[row, column, 0], normals[row, column, 1], normals[row, column, 2] = (
                x * scale,
                y * scale,
                z * scale,
            )
    return normals


@jit(fastmath=True, error_model="numpy", inline="always")
def _tangent(range_m: np.ndarray, rays: np.ndarray, row: int, column: int, down: int, right: int) -> Vector:
    """The surface's direction across a pixel: between both neighbours, or towards the one on its side of an edge."""
    rows, columns = range_m.shape
    here = range_m[row, column]
    i0, j0 = max(row - down, 0), column - right if column >= right else columns - 1
    i1, j1 = min(row + down, rows - 1), column + right if column + right < columns else 0
    before, after = range_m[i0, j0], range_m[i1, j1]
    step_before = abs(before - here) if before > 0 else 1e9
    step_after = abs(after - here) if after > 0 else 1e9
    if before <= 0 and after <= 0:
        before = after = here
    elif step_before > 2 * step_after + 0.03 * here and (i1 != row or right):
        i0, j0, before = row, column, here
    elif step_after > 2 * step_before + 0.03 * here and (i0 != row or right):
        i1, j1, after = row, column, here
    before, after = before if before > 0 else here, after if after > 0 else here
    return (
        rays[i1, j1, 0] * after - rays[i0, j0, 0] * before,
        rays[i1, j1, 1] * after - rays[i0, j0, 1] * before,
        rays[i1, j1, 2] * after - rays[i0, j0, 2] * before,
    )
