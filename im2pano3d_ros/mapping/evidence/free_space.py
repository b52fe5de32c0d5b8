"""What one view says about each cell of the grid: that it is free, has floor, is a drop, or may be one.

A cell is free when rays pass through it from low down, and nothing suggests that it has no floor. Each cell is
looked up in the view, since walking along the rays would leave gaps between them.
"""

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import Projection, View
from im2pano3d_ros.mapping.evidence.rays import (
    SURELY_READ_M,
    FreeSpaceScan,
    Point,
    at_height,
    depth_of_floor,
    foot_of,
    is_beside_view,
    is_blind,
    sample_height,
)
from im2pano3d_ros.mapping.floor.segmentation import DROP_M, GroundGrid
from im2pano3d_ros.mapping.grid.cells import (
    CROSSED,
    DROP_SEEN,
    FLOOR_SEEN,
    OBSTACLES,
    VOID,
    Layers,
    record,
)

_LOWEST_RAY_M = 0.1
_OVERHANG_M = f32(1.2)
"""What hides the top of a cell from closer than this may well reach over it."""
_RIM_CELLS = 3
_BELOW_FLOOR_M = (0.0, -0.15, -0.4, -1.0)

# What is known of a cell's floor, and of the rays above it.
_FLOOR_ABSENT, _FLOOR_UNSEEN, _FLOOR_PRESENT = range(3)
_BLOCKED, _OPEN_ABOVE, _OPEN = range(3)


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
def _finds_no_floor(view: View, scan: FreeSpaceScan, foot: Point, height: float, seen: Projection) -> bool:
    """Whether a ray has passed through the place where it should have met the floor."""
    kind = view.kind[index(seen.sample)]
    return kind >= v.SUNKEN or (
        kind == v.EMPTY and depth_of_floor(scan, foot, height, seen) * seen.per_depth < 1
    )


@inline
def _trace_rays(view: View, scan: FreeSpaceScan, foot: Point, floor: int) -> int:
    """Go up through the robot's height above a cell, a sample at a time.

    Rays that pass only over a bed, or only under a sofa or a table's rim, leave it _BLOCKED. It is _OPEN_ABOVE if
    the lowest rays give no reading or find no floor, and higher ones pass.
    """
    top, step = scan.robot_height, sample_height(view, foot)
    bottom, crossed, hidden = min(f32(_LOWEST_RAY_M), top / f32(2)), 0, 0
    below, was_in_view, is_vouched = at_height(view, scan, foot, bottom), True, floor != _FLOOR_ABSENT
    for number in range(int((top - bottom) / step) + 2):
        height = min(bottom + f32(number) * step, top)
        seen = at_height(view, scan, foot, height)
        kind, depth_share = view.kind[index(seen.sample)], seen.per_depth * seen.depth
        if kind >= v.EMPTY and depth_share < 1:
            if not crossed:
                if not was_in_view and _may_reach_over(view, seen, f32(1)):
                    return _BLOCKED
                if not is_vouched or (
                    floor == _FLOOR_UNSEEN and _finds_no_floor(view, scan, foot, height, seen)
                ):
                    return _OPEN_ABOVE
            crossed += 1
        elif kind == v.IGNORED:
            if was_in_view and _may_reach_over(view, below, f32(-1)):
                return _BLOCKED
            if crossed and not seen.sample:
                break
        elif kind == v.MISSING:
            is_vouched = is_vouched and (crossed > 0 or is_blind(view, scan, foot, height, seen))
        elif kind in (v.OBSTACLE, v.SPECKLE, v.FLYING):
            if (kind != v.FLYING and not crossed) or 0 < depth_share - 1 < _OVERHANG_M * seen.per_depth:
                return _BLOCKED
            hidden += kind == v.OBSTACLE
        elif not crossed and depth_share > 1.1:
            return _BLOCKED
        below, was_in_view = seen, kind != v.IGNORED
    return _OPEN if crossed > hidden else _BLOCKED


@inline
def _is_by_a_drop(layers: Layers, row: int, column: int) -> bool:
    for near_row in range(max(row - _RIM_CELLS, 0), min(row + _RIM_CELLS + 1, layers.whole.shape[0])):
        for near in layers.whole[near_row, max(column - _RIM_CELLS, 0) : column + _RIM_CELLS + 1]:
            if near & DROP_SEEN:
                return True
    return False


@inline
def _is_drop(view: View, scan: FreeSpaceScan, foot: Point, layers: Layers, row: int, column: int) -> bool:
    for height in _BELOW_FLOOR_M:
        seen = at_height(view, scan, foot, f32(height))
        kind, clearance = view.kind[seen.sample], v.clearance_m(view, seen)
        if kind == v.DROP and clearance > 0:
            return True
        # At the rim, a shallow ray meets the pit's side before it has sunk far enough to count.
        is_rim = not height and kind in (v.SURFACE, v.SUNKEN) and clearance > v.noise_m(view, f32(0))
        if is_rim and _is_by_a_drop(layers, row, column):
            return True
    return False


@inline
def _is_floor_edge(kind: int) -> bool:
    return kind in (v.MISSING, v.EMPTY, v.FLYING) or kind >= v.SUNKEN


@inline
def _look_at_floor(view: View, scan: FreeSpaceScan, foot: Point, seen: Projection) -> tuple[int, int]:
    """What the ray to a cell's foot says of its floor, and FLOOR_SEEN if it shows the floor itself."""
    kind = view.kind[index(seen.sample)]
    if kind == v.FLOOR:
        # A far sample covers a long stretch of floor. Next to an edge, only the half away from it is sure.
        step = seen.depth / max(view.fx, view.fy)
        ends = _is_floor_edge(view.kind[at_height(view, scan, foot, step).sample])
        begins = _is_floor_edge(view.kind[at_height(view, scan, foot, -step).sample])
        if ends if seen.depth * view.planes[v.INVERSE, index(seen.sample)] > 1 else begins:
            return _FLOOR_ABSENT, 0
        return _FLOOR_PRESENT, FLOOR_SEEN if not ends and abs(v.in_front_m(view, seen)) < DROP_M else 0
    if kind in (v.SURFACE, v.OBSTACLE, v.SPECKLE, v.FLYING) or is_blind(view, scan, foot, f32(0), seen):
        return _FLOOR_ABSENT if scan.is_floor_doubtful and kind < v.SURFACE else _FLOOR_UNSEEN, 0
    return _FLOOR_ABSENT, 0


@inline
def _is_void(view: View, seen: Projection) -> bool:
    """Whether there is nothing in range, or a hole that is more than a speck, well within the camera's range."""
    at = seen.sample
    if view.kind[at] == v.EMPTY:
        return seen.per_depth * seen.depth < 0.75
    is_hole = view.kind[at] == v.MISSING and max(view.kind[at - 1], view.kind[at + 1]) <= v.MISSING
    return is_hole and seen.depth < SURELY_READ_M


@inline
def _mark_cell(view: View, scan: FreeSpaceScan, foot: Point, layers: Layers, row: int, column: int) -> None:
    whole, seen = layers.whole[index(row), index(column)], at_height(view, scan, foot, f32(0))
    floor, found = _look_at_floor(view, scan, foot, seen)
    if (
        not found
        and scan.has_drops
        and floor != _FLOOR_PRESENT
        and _is_drop(view, scan, foot, layers, row, column)
    ):
        found = DROP_SEEN
    elif not whole & OBSTACLES:
        is_void = floor == _FLOOR_ABSENT and not whole & (FLOOR_SEEN | VOID) and _is_void(view, seen)
        floor = _FLOOR_PRESENT if whole & FLOOR_SEEN else floor
        if is_void or (floor != _FLOOR_ABSENT and not layers.recent[index(row), index(column)] & CROSSED):
            rays = _trace_rays(view, scan, foot, floor)
            # A hole counts only under rays that pass: a covered lens has holes everywhere.
            found |= CROSSED if rays == _OPEN else VOID if is_void and rays == _OPEN_ABOVE else 0
    if found:
        record(layers, row, column, found)


@kernel
def mark_free_space(
    view: View, ground: GroundGrid, scan: FreeSpaceScan, layers: Layers, window: np.ndarray
) -> None:
    """`window` is the first column and row to visit, and those past the last."""
    for row in range(window[1], window[3]):
        for column in range(window[0], window[2]):
            known = layers.recent[index(row), index(column)]
            if known & FLOOR_SEEN and known & CROSSED and not scan.has_drops:
                continue
            foot = foot_of(ground, scan, row, column)
            if not is_beside_view(view, scan, foot):
                _mark_cell(view, scan, foot, layers, row, column)
