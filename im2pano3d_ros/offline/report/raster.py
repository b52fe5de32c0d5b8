"""Draws meshes from above with no graphics card, as viewer.js does in a browser."""

import numpy as np

from im2pano3d_ros.compiled import f32, kernel
from im2pano3d_ros.display.meshes import Color, Mesh

_FAR = 1e6
_SHADOW_M, _SHADOW_SAMPLES = 0.4, 10


class Raster:
    """An orthographic view. `axes` has the columns right, down and ahead, and the view is fitted to `shown`."""

    def __init__(self, size: np.ndarray, axes: np.ndarray, shown: np.ndarray, background: Color) -> None:
        low, high = (each(shown @ axes, axis=0) for each in (np.min, np.max))
        self.px_per_m = float(min(size / np.maximum(high - low, 1)[:2]))
        self._axes = axes * self.px_per_m
        self._shift = np.append(size / 2, 0) - (low + high) / 2 * self.px_per_m
        self.picture = np.full((*size[::-1], 3), background, np.uint8)
        self._depth = np.full(size[::-1], _FAR, np.float32)

    def at(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) column, row and depth, all in pixels."""
        return points @ self._axes + self._shift

    def draw(self, *meshes: Mesh) -> None:
        """Only the faces that are seen from their front."""
        for vertices, faces, colors in meshes:
            points, faces = self.at(vertices).astype(np.float32), faces.astype(np.int32, order="C")
            _fill(points, faces, colors.astype(np.float32, order="C"), self._depth, self.picture)

    def shade_corners(self) -> None:
        """Ambient occlusion: darken a pixel that lies behind the mean of its neighbours on opposite sides."""
        steps = np.arange(_SHADOW_SAMPLES) + 0.5
        radii = _SHADOW_M * self.px_per_m * steps / _SHADOW_SAMPLES
        # Neighbouring pixels sample other directions, and shrinking the picture blends them.
        angles = 2.4 * steps + np.pi / 4 * np.arange(4)[:, None]
        offsets = np.rint(np.dstack([radii * np.cos(angles), radii * np.sin(angles)])).astype(np.int32)
        _shade(self._depth, offsets, self.px_per_m, self.picture)


@kernel
def _fill(
    points: np.ndarray, faces: np.ndarray, colors: np.ndarray, depth: np.ndarray, picture: np.ndarray
) -> None:
    rows, columns = depth.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = (
            points[a, 0],
            points[a, 1],
            points[b, 0],
            points[b, 1],
            points[c, 0],
            points[c, 1],
        )
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not area < 0:
            continue
        for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, rows)):
            for x in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, columns)):
                v = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                w = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                u = 1 - v - w
                z = u * points[a, 2] + v * points[b, 2] + w * points[c, 2]
                if min(u, v, w) > -1e-4 and z < depth[y, x] + 0.01:
                    depth[y, x] = z
                    for k in range(3):
                        picture[y, x, k] = min(
                            u * colors[a, k] + v * colors[b, k] + w * colors[c, k] + 0.5, 255
                        )


@kernel
def _shade(depth: np.ndarray, offsets: np.ndarray, px_per_m: float, picture: np.ndarray) -> None:
    rows, columns = depth.shape
    for y in range(rows):
        for x in range(columns):
            shadow, turn = f32(0), 2 * (x % 2) + y % 2
            for sample in range(_SHADOW_SAMPLES if depth[y, x] < _FAR else 0):
                dx, dy = offsets[turn, sample, 0], offsets[turn, sample, 1]
                if abs(dx) <= x < columns - abs(dx) and abs(dy) <= y < rows - abs(dy):
                    behind_m = (depth[y, x] - (depth[y + dy, x + dx] + depth[y - dy, x - dx]) / 2) / px_per_m
                    shadow += min(max(behind_m / 0.15, 0), 1) / (1 + behind_m * behind_m)
            for k in range(3):
                picture[y, x, k] = picture[y, x, k] * (1 - 0.4 * shadow / _SHADOW_SAMPLES) + 0.5
