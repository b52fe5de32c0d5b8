"""What one view says about each cell of the grid: that it is free, has floor, is a drop, or may be one.

A cell is free when rays pass through it from low down, and nothing suggests that it has no floor. Each cell is
looked up in the view, since walking along the rays would leave gaps between them.
"""

import numpy as np

from im2pano3d_ros.compiled import f32, index, inline, kernel
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import ProjectedPoint, View
from im2pano3d_ros.mapping.evidence.rays import (
    FreeSpaceScan,
    Point,
    at_height,
    bits_in_line,
    depth_of_floor,
    distance_to,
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
_SHARPEST_FLOOR_M = 0.3
"""A sample that covers a longer stretch of floor than this may hide a hole in it."""
_RIM_CELLS = 3
_BELOW_FLOOR_M = (0.0, -0.15, -0.4, -1.0)

# What is known of a cell's floor, and of the rays above it.
_FLOOR_ABSENT, _FLOOR_UNSEEN, _FLOOR_PRESENT = range(3)
_BLOCKED, _OPEN_ABOVE, _OPEN_IN_VIEW, _OPEN = range(4)


@inline
def _may_reach_over(view: View, seen: ProjectedPoint, facing: float) -> bool:
    """Whether a ray at the image's edge ends on a top (`facing` 1) or an underside (-1) just past the cell.

    Its near rim is then out of view, and the cell may be part of it.
    """
    at = index(seen.sample)
    is_level = facing * view.patches[v.NORMAL + 2, at] > 0.7
    is_close = 1 - seen.per_depth * seen.depth < _OVERHANG_M * seen.per_depth
    return view.kind[at] == v.OBSTACLE and is_level and is_close


@inline
def _is_hole(view: View, seen: ProjectedPoint) -> bool:
    """Whether a sample has no reading, and is more than a speck."""
    kind, at = view.kind, seen.sample
    if kind[at] != v.MISSING:
        return False
    return v.MISSING in (kind[at - 1], kind[at + 1], kind[at - view.width], kind[at + view.width])


@inline
def _is_at_side(view: View, scan: FreeSpaceScan, foot: Point, height: float) -> bool:
    """Whether a ray is at the side of the image, where it may be far above the lowest that would find a drop."""
    up, shift = scan.optical_from_world, f32(2) * sample_height(view, foot)
    for side in (-shift, shift):
        beside = foot[0] + side * up[1, 2], foot[1] - side * up[0, 2], foot[2]
        if view.kind[at_height(view, scan, beside, height + shift).sample] == v.IGNORED:
            return True
    return False


@inline
def _hides_thin_thing(view: View, seen: ProjectedPoint) -> bool:
    """Whether some of a sample's pixels end just before the cell, as on the rim of a distant table."""
    before_m = seen.depth - f32(1) / view.planes[v.NEAREST, index(seen.sample)]
    return 0 < before_m < _OVERHANG_M and before_m > v.noise_m(view, seen.depth)


@inline
def _finds_no_floor(
    view: View, scan: FreeSpaceScan, foot: Point, height: float, seen: ProjectedPoint
) -> bool:
    """Whether a ray has passed through the place where it should have met the floor."""
    kind = view.kind[index(seen.sample)]
    return kind >= v.SUNKEN or (
        kind == v.EMPTY and depth_of_floor(scan, foot, height, seen) * seen.per_depth < 1
    )


@inline
def _trace_rays(view: View, scan: FreeSpaceScan, foot: Point, floor: int) -> int:
    """Go up through the robot's height above a cell, a sample at a time.

    Rays that pass only over a bed, or only under a sofa or a table's rim, leave it _BLOCKED. It is _OPEN_ABOVE if
    the lowest rays give no reading or find no floor, and higher ones pass, and _OPEN_IN_VIEW if the rest of the
    height is out of view.
    """
    top, step = scan.robot_height, sample_height(view, foot)
    bottom, crossed, hidden = min(f32(_LOWEST_RAY_M), top / f32(2)), 0, 0
    below, was_in_view, is_vouched = at_height(view, scan, foot, bottom), True, floor != _FLOOR_ABSENT
    is_whole = floor == _FLOOR_PRESENT
    for number in range(int((top - bottom) / step) + 2):
        height = min(bottom + f32(number) * step, top)
        seen = at_height(view, scan, foot, height)
        kind, depth_share = view.kind[index(seen.sample)], seen.per_depth * seen.depth
        if kind >= v.EMPTY and depth_share < 1:
            if _hides_thin_thing(view, seen):
                return _BLOCKED
            if not crossed:
                if not was_in_view and _may_reach_over(view, seen, f32(1)):
                    return _BLOCKED
                if floor == _FLOOR_UNSEEN and _is_at_side(view, scan, foot, height):
                    return _BLOCKED
                if not is_vouched or (
                    floor == _FLOOR_UNSEEN and _finds_no_floor(view, scan, foot, height, seen)
                ):
                    return _OPEN_ABOVE
            crossed += 1
        elif kind == v.IGNORED:
            if was_in_view and _may_reach_over(view, below, f32(-1)):
                return _BLOCKED
            is_whole = False
            if crossed and not seen.sample:
                break
        elif kind == v.MISSING:
            if not _is_hole(view, seen):
                continue
            is_whole = False
            is_vouched = is_vouched and (crossed > 0 or is_blind(view, scan, foot, height, seen))
        elif kind in (v.OBSTACLE, v.SPECKLE, v.FLYING):
            if (kind != v.FLYING and not crossed) or 0 < depth_share - 1 < _OVERHANG_M * seen.per_depth:
                return _BLOCKED
            hidden += kind == v.OBSTACLE
        elif not crossed and (kind == v.SURFACE or depth_share > 1.1):
            return _BLOCKED
        below, was_in_view = seen, kind != v.IGNORED
    return _BLOCKED if crossed <= hidden else _OPEN if is_whole else _OPEN_IN_VIEW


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
def _is_gap(view: View, scan: FreeSpaceScan, foot: Point, samples: int) -> bool:
    """Whether the ray so many samples above a cell's foot has no reading, or one from below the floor."""
    seen = at_height(view, scan, foot, f32(samples) * foot[2] / max(view.fx, view.fy))
    kind = view.kind[index(seen.sample)]
    return kind == v.EMPTY or kind >= v.SUNKEN or _is_hole(view, seen)


@inline
def _height_above(view: View, scan: FreeSpaceScan, foot: Point, sample: int) -> float:
    """Of a sample's own point, above a cell's floor."""
    x, y, z = v.transform(scan.optical_from_world, *v.vector(view, v.POINT, sample))
    return v.rotate(scan.optical_from_world.T, x - foot[0], y - foot[1], z - foot[2])[2]


@inline
def _look_at_floor(view: View, scan: FreeSpaceScan, foot: Point, seen: ProjectedPoint) -> tuple[int, int]:
    """What the ray to a cell's foot says of its floor, and FLOOR_SEEN if it shows the floor itself.

    A far sample covers a long stretch of floor. Beside a gap, only its half away from the gap is sure.
    """
    at = index(seen.sample)
    kind = view.kind[at]
    if kind == v.FLOOR:
        ends, is_past_middle = _is_gap(view, scan, foot, 1), seen.depth * view.planes[v.INVERSE, at] > 1
        above_m = v.in_front_m(view, seen)
        before = view.kind[at_height(view, scan, foot, -seen.depth / max(view.fx, view.fy)).sample]
        begins = before not in (v.FLOOR, v.IGNORED)
        if above_m < -DROP_M or (ends if is_past_middle else begins):
            return _FLOOR_ABSENT, 0
        length_m = (abs(view.planes[v.PER_ROW, at]) + abs(view.planes[v.PER_COLUMN, at])) * seen.depth**2
        is_sharp = length_m < _SHARPEST_FLOOR_M and not ends
        return _FLOOR_PRESENT, FLOOR_SEEN if is_sharp and above_m < DROP_M else 0
    if kind <= v.MISSING and is_blind(view, scan, foot, f32(0), seen):
        return _FLOOR_ABSENT if scan.is_floor_doubtful else _FLOOR_UNSEEN, 0
    if kind == v.FLYING:
        is_absent = abs(_height_above(view, scan, foot, at)) > v.SIGMAS * view.noise * seen.depth
    elif kind in (v.SURFACE, v.OBSTACLE, v.SPECKLE):
        # The sample is at the foot of something, and the cell is either behind that or just before it.
        is_absent = seen.per_depth * seen.depth > 1
    else:
        is_absent = kind != v.MISSING or _is_hole(view, seen)
    is_absent = is_absent or _is_gap(view, scan, foot, -1) or _is_gap(view, scan, foot, -2)
    return _FLOOR_ABSENT if is_absent else _FLOOR_UNSEEN, 0


@inline
def _is_void(view: View, scan: FreeSpaceScan, foot: Point, seen: ProjectedPoint) -> bool:
    """Whether the ray to a cell's foot sinks below the floor, or finds nothing well within the camera's range."""
    kind = view.kind[index(seen.sample)]
    if kind == v.EMPTY:
        return seen.per_depth * seen.depth < 0.75
    if kind == v.MISSING:
        return (
            seen.depth < v.SURELY_READ_M
            and _is_hole(view, seen)
            and not is_blind(view, scan, foot, f32(0), seen)
        )
    below = at_height(view, scan, foot, -sample_height(view, foot))
    return (
        kind != v.FLOOR and max(kind, view.kind[below.sample]) >= v.SUNKEN and seen.per_depth * seen.depth < 1
    )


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
        is_void = (
            floor == _FLOOR_ABSENT and not whole & (FLOOR_SEEN | VOID) and _is_void(view, scan, foot, seen)
        )
        floor = _FLOOR_PRESENT if whole & FLOOR_SEEN else floor
        if is_void or (floor != _FLOOR_ABSENT and not layers.recent[index(row), index(column)] & CROSSED):
            rays = _trace_rays(view, scan, foot, floor)
            if rays == _OPEN_IN_VIEW:
                # The heights that are out of view may hold more of what has been mapped just before the cell.
                distance_m = distance_to(scan, foot)
                before = bits_in_line(
                    scan, foot, layers, row, column, max(distance_m - _OVERHANG_M, f32(0)), distance_m
                )
                rays = _BLOCKED if before & (OBSTACLES | DROP_SEEN) else _OPEN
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
