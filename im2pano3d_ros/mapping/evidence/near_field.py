"""Free cells stop being free when something may have come too near the camera to give a reading."""

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.evidence.rays import (
    FreeSpaceScan,
    Point,
    at_height,
    bits_in_line,
    center_of,
    depth_of_floor,
    distance_to,
    foot_of,
    is_beside_view,
    is_blind,
    sample_height,
)
from im2pano3d_ros.mapping.floor.segmentation import GroundGrid
from im2pano3d_ros.mapping.grid.cells import (
    CROSSED,
    DROP_SEEN,
    OBSTACLES,
    VOID,
    Layers,
    cell_of,
    unfree,
)


@inline
def _has_gone_dark(view: View, scan: FreeSpaceScan, foot: Point) -> float:
    """If the lowest rays over a cell have stopped giving readings, the depth at which they met the floor; else 0.

    Something may then have come inside the camera's minimum depth, just there.
    """
    step, unread, floor_depth = f32(3) * sample_height(view, foot), 0, f32(0)
    for number in range(int(scan.robot_height / step) + 1):
        height = f32(number) * step
        seen = at_height(view, scan, foot, height)
        if view.kind[index(seen.sample)] > v.MISSING:
            break
        if (
            view.has_read[seen.sample]
            and seen.depth < view.near_m
            and not is_blind(view, scan, foot, height, seen)
        ):
            floor_depth, unread = floor_depth or depth_of_floor(scan, foot, height, seen), unread + 1
            if unread == 3:
                return min(floor_depth, f32(v.SURELY_READ_M))
    return f32(0)


@inline
def _explains_darkness(
    view: View, scan: FreeSpaceScan, foot: Point, floor_depth: float, layers: Layers, row: int, column: int
) -> bool:
    """Whether the grid holds, in line with a cell, an obstacle that is too near to read, or a gap in the floor."""
    # Along the line, depth grows as it does for a level ray.
    x, y, _ = v.rotate(scan.optical_from_world.T, *foot)
    depth = scan.optical_from_world[2, 0] * x + scan.optical_from_world[2, 1] * y
    per_depth = distance_to(scan, foot) / max(depth, f32(0.1))
    near = bits_in_line(scan, foot, layers, row, column, f32(0), per_depth * view.near_m)
    floor = bits_in_line(scan, foot, layers, row, column, f32(0), per_depth * floor_depth)
    return (near & OBSTACLES) | (floor & (DROP_SEEN | VOID)) != 0


@kernel
def forget_too_near(
    view: View, ground: GroundGrid, scan: FreeSpaceScan, layers: Layers, window: np.ndarray, eye: np.ndarray
) -> None:
    """Make unknown the free cells where something may be too near to read, such as a door that has just shut.

    `window` is the first column and row to visit, and those past the last. `eye` is the camera's place in the map.
    """
    eye_row, eye_column = cell_of(layers, eye[0], eye[1])
    cells = int(view.near_m * np.hypot(1, view.width / view.fx / 2) / layers.resolution) + 1
    for row in range(max(window[1], eye_row - cells), min(window[3], eye_row + cells + 1)):
        for column in range(max(window[0], eye_column - cells), min(window[2], eye_column + cells + 1)):
            whole = layers.whole[index(row), index(column)]
            (x, y), (base_x, base_y, radius) = center_of(scan, row, column), scan.footprint
            if not whole & CROSSED or (x - base_x) ** 2 + (y - base_y) ** 2 < radius**2:
                continue
            foot = foot_of(ground, scan, row, column)
            if (
                is_beside_view(view, scan, foot)
                or min(foot[2], foot[2] + scan.optical_from_world[2, 2] * scan.robot_height) > view.near_m
            ):
                continue
            floor_depth = _has_gone_dark(view, scan, foot)
            if floor_depth and not _explains_darkness(view, scan, foot, floor_depth, layers, row, column):
                unfree(layers, row, column)
