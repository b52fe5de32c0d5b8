"""Keyframes into a surface, with Open3D's truncated signed distance field (TSDF).

Space is cut into tiles, which are fused one after another, so memory does not grow with the building.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from im2pano3d_ros.display.meshes import NO_COLOR, Mesh, Surface
from im2pano3d_ros.geometry.poses import inverse
from im2pano3d_ros.offline.mesh.keyframes import (
    DEPTH_UNITS_PER_M,
    FARTHEST_M,
    StoredFrame,
    back_project,
    shifted,
)

_BLOCK_VOXELS, _TILE_BLOCKS = 8, 56
_TRUNCATION_VOXELS, _FLOOR_TRUNCATION_VOXELS = 3.0, 12.0
"""Along the ray. A low camera sees the floor at such a slant that the usual band would be thinner than a voxel.
On anything else, so long a band would draw surfaces out past their edges."""
_FLOOR_M = 0.04
_VOXELS_M, _WANTED_FACES, _AREA_CELL_M = (0.025, 0.05), 2e6, 0.4
_CELLS_A_TILE = 14
_SPECK_FACES = 24
"""A detached piece with fewer faces is noise."""
_SEEN_STRIDE, _SEEN_CELL_M = 4, 0.1


def voxel_for(keyframes: Sequence[StoredFrame]) -> float:
    """A size in metres that gives a mesh which other programs can still open."""
    cells: set[tuple[float, ...]] = set()
    for keyframe in keyframes[::4]:
        from_first = keyframe._replace(pose=shifted(keyframe.pose, keyframes[0].pose[:3, 3]))
        cells.update(map(tuple, _touched_cells(from_first, _AREA_CELL_M).tolist()))
    area_m2 = len(cells) * _AREA_CELL_M**2
    return float(np.clip(np.sqrt(2 * area_m2 / _WANTED_FACES), *_VOXELS_M).round(3))


def fuse(keyframes: Sequence[StoredFrame], voxel_m: float) -> Iterator[Surface]:
    """The surface of each tile in turn."""
    if not keyframes:
        return
    tile_m, start = _TILE_BLOCKS * _BLOCK_VOXELS * voxel_m, keyframes[0].pose[:3, 3].round(1)
    cell_m = tile_m / _CELLS_A_TILE
    touched = [_touched_cells(each._replace(pose=shifted(each.pose, start)), cell_m) for each in keyframes]
    if not any(map(len, touched)):
        return
    # Tiles are centred on what was seen, so that there are few of them, and none ends at the height of a floor.
    low, high = np.percentile(np.concatenate(touched), [1, 99], axis=0)
    origin = ((low + high - np.ceil((high - low + 1) / tile_m) * tile_m) / 2 / cell_m).round() * cell_m
    by_tile = defaultdict(list)
    for keyframe, middles in zip(keyframes, touched, strict=True):
        tiles = (middles - origin) // tile_m
        for index in tiles[_first_of_each(tiles)].tolist():
            by_tile[tuple(index)].append(keyframe)
    for index, seeing in sorted(by_tile.items()):
        yield _fuse_tile(seeing, start + origin + np.array(index) * tile_m, voxel_m)


def _touched_cells(keyframe: StoredFrame, cell_m: float) -> np.ndarray:
    """(N, 3) the middles of the coarse cells in which it measured something."""
    cells = _measured_points(keyframe, keyframe.load()[0]) // cell_m
    return (cells[_first_of_each(cells)] + 0.5) * cell_m


def _fuse_tile(keyframes: Sequence[StoredFrame], corner: np.ndarray, voxel_m: float) -> Surface:
    tile, seen, seen_s, uncolored = _Tile(voxel_m), [], [], []
    for keyframe in keyframes:
        keyframe = keyframe._replace(pose=shifted(keyframe.pose, corner))
        depth, color = keyframe.load()
        colored = depth * _has_color(color)
        tile.integrate(keyframe, colored, color)
        if np.count_nonzero(depth - colored) > depth.size / 1000:
            uncolored.append(keyframe)
        points = _measured_points(keyframe, depth)
        seen.append(points[_first_of_each(points // _SEEN_CELL_M)].astype(np.float32))
        seen_s.append(np.full(len(seen[-1]), keyframe.first_seen_s, np.float32))
    # Pixels with no colour come last, and add only shape: as part of the average, they would darken it.
    for keyframe in uncolored:
        depth, color = keyframe.load()
        tile.integrate(keyframe, depth * ~_has_color(color))

    mesh = tile.extract()
    if not len(mesh.faces):
        return Surface(mesh, np.zeros(0, np.float32))
    points, times = np.concatenate(seen), np.concatenate(seen_s)
    in_order = times.argsort(kind="stable")
    earliest = in_order[_first_of_each(points[in_order] // _SEEN_CELL_M)]
    nearest = KDTree(points[earliest]).query(mesh.vertices)[1]
    return Surface(mesh._replace(vertices=mesh.vertices + corner), times[earliest][nearest])


class _Tile:
    """A cube of the field, with its low corner at the origin, and a margin of one block."""

    def __init__(self, voxel_m: float) -> None:
        import open3d

        self._open3d: Any = open3d
        self._voxel_m, self._block_m = voxel_m, _BLOCK_VOXELS * voxel_m
        self._in_use = np.zeros((_TILE_BLOCKS + 2,) * 3, bool)
        self._field = self._open3d.t.geometry.VoxelBlockGrid(
            attr_names=("tsdf", "weight", "color"),
            attr_dtypes=(self._open3d.core.float32,) * 3,
            attr_channels=(1, 1, 3),
            voxel_size=voxel_m,
            block_resolution=_BLOCK_VOXELS,
            block_count=8192,
        )

    def integrate(self, keyframe: StoredFrame, depth: np.ndarray, color: np.ndarray | None = None) -> None:
        rises = back_project(
            depth, keyframe.intrinsics * DEPTH_UNITS_PER_M, shifted(keyframe.pose, keyframe.pose[:3, 3])
        )[2]
        is_floor = abs(rises + np.float32(keyframe.height_m)) < _FLOOR_M
        seen_through = self._seen_through(keyframe, depth)
        for pixels, truncation in (~is_floor, _TRUNCATION_VOXELS), (is_floor, _FLOOR_TRUNCATION_VOXELS):
            self._integrate(keyframe, depth * pixels, color, truncation, seen_through)

    def _integrate(
        self,
        keyframe: StoredFrame,
        depth: np.ndarray,
        color: np.ndarray | None,
        truncation: float,
        seen_through: np.ndarray,
    ) -> None:
        touched = np.zeros_like(self._in_use)
        points = _measured_points(keyframe, depth)
        rays = points - keyframe.pose[:3, 3]
        rays *= truncation * self._voxel_m / np.linalg.norm(rays, axis=1, keepdims=True)
        along = np.linspace(-1, 1, 3 + 2 * int(truncation / _BLOCK_VOXELS))[:, None, None]
        blocks = np.floor((points + along * rays).reshape(-1, 3) / self._block_m) + 1
        touched[tuple(blocks[((blocks >= 0) & (blocks < len(touched))).all(axis=1)].astype(int).T)] = True
        touched[tuple(seen_through.T)] = True
        if not touched.any():
            return
        self._in_use |= touched

        tensor, image = self._open3d.core.Tensor, self._open3d.t.geometry.Image
        # Open3D rounds a projection down, so its pixel centres are at halves.
        intrinsics = tensor(keyframe.intrinsics + np.array([(0, 0, 0.5), (0, 0, 0.5), (0, 0, 0)]))
        self._field.integrate(
            tensor(np.ascontiguousarray(np.argwhere(touched) - 1, np.int32)),
            *(image(tensor(each)) for each in (depth, color) if each is not None),
            intrinsics,
            tensor(inverse(keyframe.pose)),
            depth_scale=DEPTH_UNITS_PER_M,
            depth_max=FARTHEST_M,
            trunc_voxel_multiplier=truncation,
        )

    def extract(self) -> Mesh:
        """Without the margin, which belongs to the next tile."""
        if not self._in_use.any():
            return Mesh()
        found = self._field.extract_triangle_mesh(weight_threshold=0.5)
        vertices, faces = found.vertex.positions.numpy().astype(float), found.triangle.indices.numpy()
        colors = np.rint(255 * found.vertex.colors.numpy().clip(0, 1)).astype(np.uint8)
        colors[~_has_color(colors)] = NO_COLOR
        # Vertices lie on the voxels' edges, so the border is put between those, where rounding cannot matter.
        from_corner = vertices + self._voxel_m / 3
        inside = ((from_corner >= 0) & (from_corner < _TILE_BLOCKS * self._block_m)).all(axis=1)[faces[:, 0]]
        return Mesh(vertices, faces, colors).keeping(inside & ~_specks(faces, len(vertices)))[0]

    def _seen_through(self, keyframe: StoredFrame, depth: np.ndarray) -> np.ndarray:
        """(N, 3) the blocks in use that lie before what the camera sees. What was in them may have left."""
        blocks, optical_from_tile = np.argwhere(self._in_use), inverse(keyframe.pose)
        middles = (blocks - 0.5) * self._block_m @ optical_from_tile[:3, :3].T + optical_from_tile[:3, 3]
        pixels = np.rint(middles @ keyframe.intrinsics[:2].T / middles[:, 2:].clip(1e-3)).astype(int)
        in_sight = (middles[:, 2] > 0) & ((pixels >= 0) & (pixels < depth.shape[::-1])).all(axis=1)
        columns, rows = pixels[in_sight].T
        return blocks[in_sight][
            depth[rows, columns] > (middles[in_sight, 2] + self._block_m / 2) * DEPTH_UNITS_PER_M
        ]


def _measured_points(keyframe: StoredFrame, depth: np.ndarray) -> np.ndarray:
    """(N, 3) a sparse sample of them."""
    # Larger intrinsics give shorter rays, which takes the depth to metres.
    points = back_project(depth, keyframe.intrinsics * DEPTH_UNITS_PER_M, keyframe.pose, _SEEN_STRIDE)
    return points[:, depth[::_SEEN_STRIDE, ::_SEEN_STRIDE] > 0].T


def _first_of_each(cells: np.ndarray) -> np.ndarray:
    """The index of the first row with each value, for (N, 3) whole numbers within a million of 0."""
    return np.unique(cells.astype(np.int64) @ (1 << 42, 1 << 21, 1), return_index=True)[1]


def _has_color(colors: np.ndarray) -> np.ndarray:
    return (colors[..., 0] | colors[..., 1] | colors[..., 2]) > 0


def _specks(faces: np.ndarray, vertex_count: int) -> np.ndarray:
    edges = faces[:, :2].ravel(), faces[:, 1:].ravel()
    graph = coo_matrix((np.ones(len(edges[0]), bool), edges), (vertex_count,) * 2)
    piece = connected_components(graph, directed=False)[1][faces[:, 0]]
    return np.bincount(piece)[piece] < _SPECK_FACES
