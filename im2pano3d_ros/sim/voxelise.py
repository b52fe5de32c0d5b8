"""A scene's triangles as voxels."""

import math

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.networks.completion.base import EMPTY
from im2pano3d_ros.networks.completion.lattice import Lattice
from im2pano3d_ros.sim.scene import Scene

_FLOOR = int(Label.FLOOR)


def voxelise(scene: Scene, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """The class of each voxel that a triangle touches, else EMPTY; and the same with the insides filled.

    The second needs closed solids that are wound outwards, as generated scenes are.
    """
    matrix = lattice.index_from_world
    triangles = (scene.triangles.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]).reshape(-1, 3, 3)
    surface = np.full(lattice.shape, EMPTY, np.uint8)
    crossings, entered = np.zeros(lattice.shape, np.int8), surface.copy()
    _draw(triangles, scene.face_class, surface, crossings, entered)
    return surface, _filled(surface, crossings, entered)


@jit(error_model="numpy")
def _draw(
    triangles: np.ndarray,
    classes: np.ndarray,
    surface: np.ndarray,
    crossings: np.ndarray,
    entered: np.ndarray,
) -> None:
    low, high, normal = np.empty(3, np.int64), np.empty(3, np.int64), np.empty(3)
    for t, label in zip(triangles, classes):  # noqa: B905
        for a in range(3):
            b, c = (a + 1) % 3, (a + 2) % 3
            low[a] = max(math.floor(min(t[0, a], t[1, a], t[2, a]) + 0.5), 0)
            high[a] = min(math.floor(max(t[0, a], t[1, a], t[2, a]) + 0.5), surface.shape[a] - 1)
            normal[a] = (t[1, b] - t[0, b]) * (t[2, c] - t[0, c]) - (t[1, c] - t[0, c]) * (t[2, b] - t[0, b])
        if low[0] > high[0] or low[1] > high[1]:
            continue
        if abs(normal[2]) > 1e-6:
            _cross(t, label, normal, low, high, crossings, entered)
        if abs(normal[0]) > max(abs(normal[1]), abs(normal[2])):
            _touch(t, label, normal, low, high, (1, 2, 0), surface.transpose(1, 2, 0))
        elif abs(normal[1]) > abs(normal[2]):
            _touch(t, label, normal, low, high, (2, 0, 1), surface.transpose(2, 0, 1))
        elif normal[2]:
            _touch(t, label, normal, low, high, (0, 1, 2), surface.transpose(0, 1, 2))


@jit(inline="always")
def _inside(t: np.ndarray, a: int, b: int, side: float, x: float, y: float, margin: float) -> bool:
    """Whether a square round (x, y) meets the triangle's shadow on the axes a and b."""
    for corner in range(3):
        dx, dy = t[corner, a] - t[corner - 1, a], t[corner, b] - t[corner - 1, b]
        if side * (dx * (y - t[corner, b]) - dy * (x - t[corner, a])) < -margin * (abs(dx) + abs(dy)):
            return False
    return True


@jit(error_model="numpy")
def _touch(
    t: np.ndarray,
    label: int,
    normal: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    axes: tuple[int, int, int],
    surface: np.ndarray,
) -> None:
    a, b, c = axes
    da, db, side = -normal[a] / normal[c], -normal[b] / normal[c], np.sign(normal[c])
    reach = (abs(da) + abs(db)) / 2
    for i in range(low[a], high[a] + 1):
        for j in range(low[b], high[b] + 1):
            if _inside(t, a, b, side, i, j, 0.5):
                middle = t[0, c] + da * (i - t[0, a]) + db * (j - t[0, b]) + 0.5
                for k in range(
                    max(math.floor(middle - reach), low[c]), min(math.floor(middle + reach), high[c]) + 1
                ):
                    # The floor runs under everything. Otherwise things win over the walls that they touch.
                    old = surface[i, j, k]
                    if old == EMPTY or label == _FLOOR or (old != _FLOOR and label > old):
                        surface[i, j, k] = label


@jit(error_model="numpy")
def _cross(
    t: np.ndarray,
    label: int,
    normal: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    crossings: np.ndarray,
    entered: np.ndarray,
) -> None:
    """Count where each column, going up, enters and leaves the triangle's solid."""
    side = np.sign(normal[2])
    for i in range(low[0], high[0] + 1):
        for j in range(low[1], high[1] + 1):
            # A little off the middle, so as not to fall on an edge that two triangles share.
            x, y = i + 0.00123, j + 0.00271
            if _inside(t, 0, 1, side, x, y, 0.0):
                z = t[0, 2] - (normal[0] * (x - t[0, 0]) + normal[1] * (y - t[0, 1])) / normal[2]
                k = max(math.ceil(z), 0)
                if k < crossings.shape[2]:
                    crossings[i, j, k] -= int(side)
                    if side < 0:
                        entered[i, j, k] = label


@jit()
def _filled(surface: np.ndarray, crossings: np.ndarray, entered: np.ndarray) -> np.ndarray:
    solid = surface.copy()
    for i, j in np.ndindex(solid.shape[:2]):
        depth, label = 0, EMPTY
        for k in range(solid.shape[2]):
            depth += crossings[i, j, k]
            if entered[i, j, k] != EMPTY and crossings[i, j, k] >= 0:
                label = entered[i, j, k]
            if depth > 0 and solid[i, j, k] == EMPTY:
                solid[i, j, k] = label
    return solid
