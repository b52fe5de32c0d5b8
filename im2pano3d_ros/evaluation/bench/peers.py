"""The mappers that robots already run. Each is given frames in the form that suits it, before the clock starts."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import inverse
from im2pano3d_ros.mapping.local.surfels import VOXEL_M


class Open3d:
    """The tensor TSDF with colour. Its default blocks of 16 voxels and truncation of 8 take longer than these."""

    name, package = "Open3D", "open3d"
    _BLOCK, _TRUNCATION = 8, 4.0

    def __init__(self, max_range: float) -> None:
        # Its own type stubs reject most of what it takes.
        open3d: Any = import_module("open3d")

        self._tensor, self._image = open3d.core.Tensor, open3d.t.geometry.Image
        self._units = 1000.0, min(max_range, 65.0), self._TRUNCATION
        types = open3d.core.float32, open3d.core.uint16, open3d.core.uint16
        self._grid = open3d.t.geometry.VoxelBlockGrid(
            ("tsdf", "weight", "color"), types, (1, 1, 3), VOXEL_M, self._BLOCK, 2**14
        )

    def prepare(self, frame: Frame) -> Callable[[], object]:
        millimetres = np.where(_is_reading(frame, self._units[1]), frame.depth * 1000, 0).astype(np.uint16)
        color = np.zeros((*frame.depth.shape, 3), np.uint8) if frame.color is None else frame.color
        if not millimetres.any():
            # It raises an error for a frame that touches no block.
            return lambda: None
        camera = self._tensor(np.array(frame.intrinsics, float)), self._tensor(inverse(frame.pose))
        return partial(self._integrate, self._image(millimetres), self._image(color.copy()), *camera)

    def _integrate(self, depth: Any, color: Any, intrinsics: Any, extrinsics: Any) -> None:
        blocks = self._grid.compute_unique_block_coordinates(depth, intrinsics, extrinsics, *self._units)
        self._grid.integrate(blocks, depth, color, intrinsics, intrinsics, extrinsics, *self._units)


class OctoMap:
    """Without colour, and with one ray for each voxel that holds a point."""

    name, package = "OctoMap", "octomap-python"

    def __init__(self, max_range: float) -> None:
        import octomap

        self._tree, self._max_range = octomap.OcTree(VOXEL_M), max_range

    def prepare(self, frame: Frame) -> Callable[[], object]:
        rows, columns = np.nonzero(_is_reading(frame, self._max_range))
        pixels = np.column_stack([columns, rows, np.ones_like(rows)]) * frame.depth[rows, columns, None]
        points = pixels @ (frame.pose[:3, :3] @ np.linalg.inv(frame.intrinsics)).T + frame.pose[:3, 3]
        return partial(
            self._tree.insertPointCloud, points, np.array(frame.pose[:3, 3], float), discretize=True
        )


def _is_reading(frame: Frame, max_range: float) -> np.ndarray:
    return (frame.depth > 0) & (frame.depth < max_range)
