"""Look up, in one view, the rays that pass above a cell of the grid."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import ProjectedPoint, View
from im2pano3d_ros.mapping.floor.segmentation import GroundGrid, locate
from im2pano3d_ros.mapping.grid.cells import FLOOR_SEEN, VOID, Layers

Point = tuple[float, float, float]
"""In the optical frame. A cell's `foot` is the point on the floor at its centre."""

_BORDER = 0.1
"""The share of an image's height, at its lower edge, that may give no reading once it has been rectified."""


class FreeSpaceScan(NamedTuple):
    world_from_cell: np.ndarray
    """(2, 3) from (column, row, 1) to (x, y)."""
    optical_from_world: np.ndarray
    robot_height: float
    has_drops: bool
    is_floor_doubtful: bool
    """The robot may be on another level than the floor in view, so the floor in between cannot be assumed."""
    footprint: tuple[float, float, float]
    """The robot's x and y in the world frame, and its radius."""


@inline
def at_height(view: View, scan: FreeSpaceScan, foot: Point, height: float) -> ProjectedPoint:
    up = scan.optical_from_world
    return v.project(
        view, foot[0] + up[0, 2] * height, foot[1] + up[1, 2] * height, foot[2] + up[2, 2] * height
    )


@inline
def sample_height(view: View, foot: Point) -> float:
    """The height, in metres, that one sample covers above a cell, less a little so that steps skip none."""
    return f32(0.85) * max(foot[2], f32(0.5)) / max(view.fx, view.fy)


@inline
def _camera_height(scan: FreeSpaceScan, foot: Point) -> float:
    up = scan.optical_from_world
    return -(foot[0] * up[0, 2] + foot[1] * up[1, 2] + foot[2] * up[2, 2])


@inline
def depth_of_floor(scan: FreeSpaceScan, foot: Point, height: float, seen: ProjectedPoint) -> float:
    """The depth at which the ray through a point above a cell would meet the floor."""
    camera_height = _camera_height(scan, foot)
    return seen.depth * camera_height / (camera_height - height) if height < camera_height else f32(np.inf)


@inline
def is_blind(view: View, scan: FreeSpaceScan, foot: Point, height: float, seen: ProjectedPoint) -> bool:
    """Whether a ray could give no reading even of open floor: it is out of view, too steep, or in a dead border."""
    kind = view.kind[index(seen.sample)]
    if kind != v.MISSING:
        return kind == v.IGNORED
    if depth_of_floor(scan, foot, height, seen) < view.near_m:
        return True
    below = at_height(view, scan, foot, height - f32(_BORDER * view.height) * sample_height(view, foot))
    return view.kind[below.sample] == v.IGNORED and not view.has_read[seen.sample]


@inline
def is_beside_view(view: View, scan: FreeSpaceScan, foot: Point) -> bool:
    (x, _, z), top = foot, scan.robot_height
    top_x, top_z = x + scan.optical_from_world[0, 2] * top, z + scan.optical_from_world[2, 2] * top
    left, right = view.cx / view.fx, (f32(view.width) - view.cx) / view.fx
    return ((x < -left * z) & (top_x < -left * top_z)) | ((x > right * z) & (top_x > right * top_z))


@inline
def bits_in_line(
    scan: FreeSpaceScan, foot: Point, layers: Layers, row: int, column: int, first_m: float, last_m: float
) -> int:
    """The bits of the cells on the line from the camera through one cell, between two distances from the camera.

    VOID is among them only for a cell whose floor has never been seen.
    """
    x, y, _ = v.rotate(scan.optical_from_world.T, *foot)
    place, distance_m, bits = scan.world_from_cell, distance_to(scan, foot), 0
    scale = 1 / (max(distance_m, layers.resolution) * layers.resolution**2)
    across, up = (place[0, 0] * x + place[1, 0] * y) * scale, (place[0, 1] * x + place[1, 1] * y) * scale
    for step in range(int(2 * (last_m - first_m) / layers.resolution) + 1):
        beyond_m = first_m + step * layers.resolution / 2 - distance_m
        at_row, at_column = round(row + beyond_m * up), round(column + beyond_m * across)
        if 0 <= at_row < layers.whole.shape[0] and 0 <= at_column < layers.whole.shape[1]:
            cell = layers.whole[at_row, at_column]
            bits |= cell & ~VOID if cell & FLOOR_SEEN else cell
    return bits


@inline
def distance_to(scan: FreeSpaceScan, foot: Point) -> float:
    """From the camera to a cell, in the plan."""
    x, y, _ = v.rotate(scan.optical_from_world.T, *foot)
    return np.sqrt(x * x + y * y)


@inline
def center_of(scan: FreeSpaceScan, row: int, column: int) -> tuple[float, float]:
    place = scan.world_from_cell
    x = place[0, 0] * f32(column) + place[0, 1] * f32(row) + place[0, 2]
    return x, place[1, 0] * f32(column) + place[1, 1] * f32(row) + place[1, 2]


@inline
def foot_of(ground: GroundGrid, scan: FreeSpaceScan, row: int, column: int) -> Point:
    """Outside `ground` it is behind the camera."""
    x, y = center_of(scan, row, column)
    ground_row, ground_column = locate(ground, x, y)
    if ground_row < 0:
        return f32(0), f32(0), f32(-1e3)
    return v.transform(scan.optical_from_world, x, y, ground.cells[index(ground_row), index(ground_column)].z)
