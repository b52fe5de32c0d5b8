"""Find the cells that a view's rays cross, and those where it shows the floor or a drop.

Each cell is looked up in the view. Walking along the rays would leave gaps between them.
"""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import Projection, View
from im2pano3d_ros.mapping.floor.segmentation import GroundGrid, locate
from im2pano3d_ros.mapping.grid.cells import CROSSED, DROP_SEEN, FLOOR_SEEN, OBSTACLES, VOID, Layers, record
from im2pano3d_ros.mapping.simd import ALL, LANES, bits, floor, gather, lower, steps, where

_ON_FLOOR_M = 0.06
_OVERHANG_M = 1.2
"""What hides the top of a cell from closer than this may well reach over it."""
_RIM_CELLS = 3
_WELL_WITHIN_RANGE = 0.75
_SURELY_READ_M = 0.6, 3.0
"""The depths between which every camera reads."""
_BELOW_FLOOR_M = (0.0, -0.15, -0.4, -1.0)


class FreeSpaceScan(NamedTuple):
    world_from_cell: np.ndarray
    """(2, 3) from (column, row, 1) to (x, y)."""
    optical_from_world: np.ndarray
    band: tuple[float, float]
    """The heights between which something is in the robot's way."""
    has_drops: bool
    knows_floor: bool


@inline
def _at_height(
    view: View, survey: FreeSpaceScan, foot: tuple[float, float, float], height: float
) -> Projection:
    up = survey.optical_from_world
    return v.sight(
        view, foot[0] + up[0, 2] * height, foot[1] + up[1, 2] * height, foot[2] + up[2, 2] * height
    )


@inline
def _is_beside_view(view: View, survey: FreeSpaceScan, foot: tuple[float, float, float], top: float) -> bool:
    x, _, z = foot
    top_x, top_z = x + survey.optical_from_world[0, 2] * top, z + survey.optical_from_world[2, 2] * top
    left, right = view.cx / view.fx, (f32(view.width) - view.cx) / view.fx
    return ((x < -left * z) & (top_x < -left * top_z)) | ((x > right * z) & (top_x > right * top_z))


@inline
def _may_reach_over(view: View, seen: Projection, facing: float) -> bool:
    """Whether a ray at the image's edge ends on a top (`facing` 1) or an underside (-1) just past the cell.

    Its near rim is then out of view, and the cell may be part of it.
    """
    at = index(seen.sample)
    is_level = facing * view.patches[v.NORMAL + 2, at] > 0.7
    is_close = 1 - seen.per_depth * seen.depth < _OVERHANG_M * seen.per_depth
    return view.kind[at] == v.OBSTACLE and is_level and is_close


@inline
def _find_open_depths(view: View, open_m: np.ndarray) -> None:
    """The depth up to which each sample has nothing to say against a cell; negative if it says nothing for it."""
    planes = view.planes
    for at in range(len(open_m)):
        kind, slopes = view.kind[at], abs(planes[v.PER_COLUMN, at]) + abs(planes[v.PER_ROW, at])
        depth = f32(1) / (planes[v.INVERSE, at] + f32(0.501) * slopes)
        is_level = (kind == v.OBSTACLE) & (abs(view.patches[v.NORMAL + 2, at]) > f32(0.69))
        depth = max(depth - f32(_OVERHANG_M), f32(0)) if is_level else depth
        open_m[at] = depth if kind >= v.EMPTY else -depth if kind == v.FLYING else f32(-np.inf)


@inline
def _is_crossed(
    view: View, survey: FreeSpaceScan, foot: tuple[float, float, float], open_m: np.ndarray
) -> bool:
    """Most cells are in plain sight or in none, which is quick to see several heights at a time."""
    (bottom, top), up, counted = survey.band, survey.optical_from_world, 0
    step = max(foot[2], f32(0.5)) / max(view.fx, view.fy)
    for first in range(0, int((top - bottom) / step) + 2, LANES):
        height = lower(bottom + (first + steps()) * step, top)
        z = foot[2] + up[2, 2] * height
        column = (foot[0] + up[0, 2] * height) * view.fx / z + (view.cx + f32(0.5))
        row = (foot[1] + up[1, 2] * height) * view.fy / z + (view.cy + f32(0.5))
        in_view = (z > 0) & (column > 0) & (row > 0) & (column < view.width) & (row < view.height)
        depth = gather(open_m, where(in_view, floor(row) * view.width + floor(column), 0))
        if bits(z < abs(depth)) != ALL:
            return _is_crossed_in_part(view, survey, foot, step)
        counted |= bits(depth > 0)
    return counted != 0


@inline
def _is_crossed_in_part(
    view: View, survey: FreeSpaceScan, foot: tuple[float, float, float], step: float
) -> bool:
    """Rays that pass only over a bed, or only under a sofa or a table's rim, do not show that a cell is free."""
    (bottom, top), crossed, hidden = survey.band, 0, 0
    below, was_in_view = _at_height(view, survey, foot, bottom), True
    for number in range(int((top - bottom) / step) + 2):
        seen = _at_height(view, survey, foot, min(bottom + f32(number) * step, top))
        kind, depth_share = view.kind[index(seen.sample)], seen.per_depth * seen.depth
        if kind == v.IGNORED:
            if was_in_view and _may_reach_over(view, below, f32(-1)):
                return False
        elif kind >= v.EMPTY and depth_share < 1:
            if not was_in_view and _may_reach_over(view, seen, f32(1)):
                return False
            crossed += 1
        elif kind in (v.OBSTACLE, v.FLYING):
            if (kind == v.OBSTACLE and not crossed) or 0 < depth_share - 1 < _OVERHANG_M * seen.per_depth:
                return False
            hidden += kind == v.OBSTACLE
        elif kind >= v.EMPTY and not crossed and depth_share > 1.1:
            return False
        below, was_in_view = seen, kind != v.IGNORED
    return crossed > hidden


@inline
def _lacks_floor(view: View, survey: FreeSpaceScan, foot: tuple[float, float, float]) -> bool:
    """Whether a camera that reads floor elsewhere has a hole, and not a speck, where this cell's should be."""
    if not (survey.knows_floor and _SURELY_READ_M[0] < foot[2] < _SURELY_READ_M[1]):
        return False
    at = _at_height(view, survey, foot, f32(0)).sample
    return view.kind[at] == v.MISSING and max(view.kind[at - 1], view.kind[at + 1]) <= v.MISSING


@inline
def _is_by_a_drop(layers: Layers, row: int, column: int) -> bool:
    for near_row in range(max(row - _RIM_CELLS, 0), min(row + _RIM_CELLS + 1, layers.whole.shape[0])):
        for near in layers.whole[near_row, max(column - _RIM_CELLS, 0) : column + _RIM_CELLS + 1]:
            if near & DROP_SEEN:
                return True
    return False


@inline
def _underfoot(
    view: View, survey: FreeSpaceScan, foot: tuple[float, float, float], layers: Layers, row: int, column: int
) -> int:
    seen = _at_height(view, survey, foot, f32(0))
    kind = view.kind[index(seen.sample)]
    if kind == v.FLOOR and abs(v.in_front_m(view, seen)) < _ON_FLOOR_M:
        # A far sample covers a long stretch of floor, and may reach out over an edge.
        step = seen.depth / max(view.fx, view.fy)
        beyond = view.kind[_at_height(view, survey, foot, step).sample]
        before = view.kind[_at_height(view, survey, foot, -step).sample]
        is_edge = beyond in (v.MISSING, v.EMPTY, v.DROP, v.FLYING) or before in (v.MISSING, v.EMPTY)
        return 0 if is_edge else FLOOR_SEEN
    is_void = kind == v.EMPTY and survey.knows_floor and seen.per_depth * seen.depth < _WELL_WITHIN_RANGE
    if survey.has_drops:
        # At the rim, a shallow ray meets the pit's side before it has sunk far enough to count.
        if kind == v.SURFACE and v.clearance_m(view, seen) > 0.03 and _is_by_a_drop(layers, row, column):
            return DROP_SEEN
        for height in _BELOW_FLOOR_M:
            seen = _at_height(view, survey, foot, f32(height))
            if view.kind[seen.sample] == v.DROP and v.clearance_m(view, seen) > 0:
                return DROP_SEEN
    return VOID if is_void else 0


@kernel
def mark_free_space(
    view: View,
    ground: GroundGrid,
    survey: FreeSpaceScan,
    layers: Layers,
    window: np.ndarray,
    open_m: np.ndarray,
) -> None:
    """`window` is the first column and row to visit, and those past the last. `open_m` is room for the samples."""
    _find_open_depths(view, open_m)
    place, top = survey.world_from_cell, survey.band[1]
    for row in range(window[1], window[3]):
        for column in range(window[0], window[2]):
            known = layers.recent[index(row), index(column)]
            if known & FLOOR_SEEN and known & CROSSED and not survey.has_drops:
                continue
            x = place[0, 0] * f32(column) + place[0, 1] * f32(row) + place[0, 2]
            y = place[1, 0] * f32(column) + place[1, 1] * f32(row) + place[1, 2]
            ground_row, ground_column = locate(ground, x, y)
            if ground_row < 0:
                continue
            floor_z = ground.cells[index(ground_row), index(ground_column)].z
            foot = v.transform(survey.optical_from_world, x, y, floor_z)
            if _is_beside_view(view, survey, foot, top):
                continue
            found = _underfoot(view, survey, foot, layers, row, column)
            whole = layers.whole[row, column]
            # A hole counts only under rays that cross the cell: a covered lens has holes everywhere.
            is_hole = not (found or whole & (FLOOR_SEEN | VOID)) and _lacks_floor(view, survey, foot)
            if (
                (is_hole or not known & CROSSED)
                and not whole & OBSTACLES
                and _is_crossed(view, survey, foot, open_m)
            ):
                found |= CROSSED | (VOID if is_hole else 0)
            if found:
                record(layers, row, column, found)
