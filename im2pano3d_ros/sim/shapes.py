"""The solids that generated scenes are made of. Each fills the cube from -0.5 to 0.5."""

from itertools import pairwise

import numpy as np


def _loft(outline: np.ndarray, rings: list[tuple[float, float]]) -> np.ndarray:
    """(M, 3, 3) triangles of a closed solid, wound outwards: `outline` repeated at each (z, scale)."""
    count = len(outline)
    levels = [np.column_stack([outline * scale, np.full(count, z)]) for z, scale in rings]
    triangles = []
    for low, high in pairwise(levels):
        for i in range(count):
            triangles += [(low[i - 1], low[i], high[i]), (low[i - 1], high[i], high[i - 1])]
    for cap in levels[0][::-1], levels[-1]:
        triangles += [(cap[0], cap[i], cap[i + 1]) for i in range(1, count - 1)]
    return np.array(triangles, dtype=np.float32)


def _circle(sides: int) -> np.ndarray:
    angles = np.arange(sides) * 2 * np.pi / sides
    return np.column_stack([np.cos(angles), np.sin(angles)]) / 2


_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_ROUNDED = np.array([(-4, -5), (4, -5), (5, -4), (5, 4), (4, 5), (-4, 5), (-5, 4), (-5, -4)]) / 10
_STRAIGHT = [(-0.5, 1.0), (0.5, 1.0)]

SHAPES = {
    "box": _loft(_SQUARE, _STRAIGHT),
    "cylinder": _loft(_circle(10), _STRAIGHT),
    "cone": _loft(_circle(8), [(-0.5, 1.0), (0.5, 0.5)]),
    "ball": _loft(_circle(7), [(-0.5, 0.45), (-0.2, 1.0), (0.2, 1.0), (0.5, 0.45)]),
    "cushion": _loft(_ROUNDED, [(-0.5, 1.0), (0.35, 1.0), (0.5, 0.85)]),
}
