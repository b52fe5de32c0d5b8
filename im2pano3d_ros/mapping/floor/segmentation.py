"""Follow the floor outwards from the robot through one view, and tell obstacles and drops from it.

Heights are judged against the floor where they stand, so a ramp or a camera pitched wrongly by a few
degrees makes no obstacle. All is in the world frame, on a coarse lattice that covers the view.
"""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import f32, i32, index, inline, kernel
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View

CELL_M = 0.25
REACH_M = 20.0
"""Nothing further from the camera enters the building's grid."""
DROP_M = 0.07

LEVEL = np.dtype([(name, "f4") for name in ("count", "x", "y", "z", "slope_x", "slope_y")])
"""The mean of the lowest upward-facing surface in a cell."""
GROUND = np.dtype(
    [(name, "f4") for name in ("x", "y", "z", "slope_x", "slope_y", "slack", "steps", "other_z")]
)
"""The last floor on the way to a cell: where it is, how far off that may be here, and how many cells of
floor led to it. `other_z` is the height of a platform or a lower landing that has been passed since."""

_UPWARD = 0.96
_STEEPEST = 0.14
_MOST_FALL_M, _MOST_RISE_M = 0.3, 0.12
"""Across a stretch where the floor is out of sight. Any more, and a sofa's sloping seat would pass for a ramp."""
_LAYER_M = 0.05
_EDGE_ON = f32(0.2)
"""The cosine of the angle of incidence."""
_FULL = f32(0.9)


class GroundGrid(NamedTuple):
    """Cell [0, 0] has its low corner at (x, y)."""

    cells: np.ndarray
    x: float
    y: float


def find_levels(view: View, camera: np.ndarray) -> GroundGrid:
    """The surfaces that could be floor, wherever the rays from `camera` (x, y, ...) pass within reach."""
    x0, y0, x1, y1 = _extent(view, camera[0], camera[1])
    shape = int((y1 - y0) / CELL_M) + 3, int((x1 - x0) / CELL_M) + 3
    levels = GroundGrid(np.zeros(shape, LEVEL), f32(x0 - CELL_M), f32(y0 - CELL_M))
    _gather_levels(view, levels)
    _corroborate_slopes(levels.cells, np.empty(shape, LEVEL))
    return levels


def trace(levels: GroundGrid, position: np.ndarray, floor_z: float, slope: tuple[float, float]) -> GroundGrid:
    """The ground in each cell, given the floor's height and slope under `position`.

    `steps` is positive where the cell's own level is floor.
    """
    ground = GroundGrid(np.empty(levels.cells.shape, GROUND), levels.x, levels.y)
    root = np.array([(*position.tolist()[:2], floor_z, *slope, 0, 0, np.inf)], GROUND)
    _trace(levels, root, ground)
    return ground


def floor_area(ground: GroundGrid) -> float:
    """In square metres."""
    return np.count_nonzero(ground.cells["steps"] > 0) * CELL_M**2


@inline
def locate(lattice: GroundGrid, x: float, y: float) -> tuple[int, int]:
    """The (row, column) of a point, with a row of -1 outside the lattice."""
    row, column = (y - lattice.y) * f32(1 / CELL_M), (x - lattice.x) * f32(1 / CELL_M)
    inside = (row >= 0) & (column >= 0) & (row < lattice.cells.shape[0]) & (column < lattice.cells.shape[1])
    return (i32(row), i32(column)) if inside else (i32(-1), i32(0))


@kernel
def _extent(view: View, x: float, y: float) -> tuple[float, float, float, float]:
    x0 = x1 = f32(x)
    y0 = y1 = f32(y)
    for i in range(len(view.kind)):
        if view.kind[i] >= v.MISSING:
            at_x, at_y = view.patches[v.POINT, i], view.patches[v.POINT + 1, i]
            x0, y0 = at_x if at_x < x0 else x0, at_y if at_y < y0 else y0
            x1, y1 = at_x if at_x > x1 else x1, at_y if at_y > y1 else y1
    return max(x0, x - REACH_M), max(y0, y - REACH_M), min(x1, x + REACH_M), min(y1, y + REACH_M)


@inline
def _faces_up(view: View, sample: int) -> bool:
    return view.kind[index(sample)] == v.SURFACE and view.patches[v.NORMAL + 2, index(sample)] > _UPWARD


@kernel
def _gather_levels(view: View, levels: GroundGrid) -> None:
    for sample in range(0, len(view.kind), 3 if view.width % 3 else 2):
        if not _faces_up(view, sample):
            continue
        # A strip one sample wide, such as the top of a distant box, has no slope that can be trusted.
        if not (_faces_up(view, sample - view.width) or _faces_up(view, sample + view.width)):
            continue
        if not (_faces_up(view, sample - 1) or _faces_up(view, sample + 1)):
            continue
        (x, y, z), (nx, ny, nz) = v.vector(view, v.POINT, sample), v.vector(view, v.NORMAL, sample)
        row, column = locate(levels, x, y)
        if row < 0:
            continue
        level = levels.cells[row, column]
        if level.count and z > level.z + _LAYER_M:
            continue
        level.count = 1 if z < level.z - _LAYER_M else level.count + 1
        share = f32(1) / level.count
        level.x += (x - level.x) * share
        level.y += (y - level.y) * share
        level.z += (z - level.z) * share
        level.slope_x += (-nx / nz - level.slope_x) * share
        level.slope_y += (-ny / nz - level.slope_y) * share


@kernel
def _corroborate_slopes(agreed: np.ndarray, own: np.ndarray) -> None:
    """A rounded edge or a crease looks like a slope. A real one is shared by the cells round it."""
    rows, columns = own.shape
    for row in range(rows):
        for column in range(columns):
            own[row, column] = agreed[row, column]
    for row in range(rows):
        for column in range(columns):
            level = agreed[row, column]
            for step in range(9 if level.count else 0):
                near = own[
                    min(max(row + step // 3 - 1, 0), rows - 1),
                    min(max(column + step % 3 - 1, 0), columns - 1),
                ]
                gentler = near.slope_x**2 + near.slope_y**2 < level.slope_x**2 + level.slope_y**2
                if near.count and gentler and abs(near.z - level.z) < 2 * _LAYER_M:
                    level.slope_x, level.slope_y = near.slope_x, near.slope_y


@inline
def _continues(level: np.void, start: np.void) -> bool:
    """Whether floor could run from `start` to `level`: flat, or at the slope of either end, with no step."""
    dx, dy = level["x"] - start["x"], level["y"] - start["y"]
    gap = np.sqrt(dx * dx + dy * dy)
    at_end, at_start = (
        level["slope_x"] * dx + level["slope_y"] * dy,
        start["slope_x"] * dx + start["slope_y"] * dy,
    )
    most, tolerance = min(_STEEPEST * gap, _MOST_FALL_M), min(0.03 + 0.015 * gap, 0.08)
    lowest, highest = max(min(0, at_end, at_start), -most), min(max(0, at_end, at_start), most, _MOST_RISE_M)
    return lowest - tolerance < level["z"] - start["z"] < highest + tolerance


@inline
def _extend(
    levels: GroundGrid, row: int, column: int, parent: np.void, root: np.void, ground: GroundGrid
) -> None:
    level = levels.cells[row, column]
    steps = abs(parent["steps"])
    ground.cells[row, column] = parent
    cell = ground.cells[row, column]
    is_new_level = level.count and abs(level.z - cell.other_z) > _LAYER_M
    if is_new_level and (_continues(level, parent) or (steps and _continues(level, root))):
        cell.x, cell.y, cell.z = level.x, level.y, level.z
        cell.slope_x, cell.slope_y, cell.slack, cell.steps = level.slope_x, level.slope_y, 0, steps + 1
        cell.other_z = np.inf
        return
    # Where the floor is out of sight, a pitch that is 2 degrees off may have moved it.
    dx, dy = levels.x + (column + 0.5) * CELL_M - cell.x, levels.y + (row + 0.5) * CELL_M - cell.y
    cell.slack = 0 if level.count else min(0.035 * np.sqrt(dx * dx + dy * dy), 0.15)
    cell.steps = -steps
    if level.count and abs(level.z - cell.z) > 2 * _LAYER_M:
        cell.other_z = level.z


@kernel
def _trace(levels: GroundGrid, roots: np.ndarray, ground: GroundGrid) -> None:
    root, (rows, columns) = roots[0], levels.cells.shape
    root_row, root_column = locate(levels, root.x, root.y)
    for up in (1, -1):
        for right in (1, -1):
            for i in range(rows - root_row if up > 0 else root_row + 1):
                for j in range(columns - root_column if right > 0 else root_column + 1):
                    row, column = root_row + up * i, root_column + right * j
                    inwards = ground.cells[row - up * (2 * i > j), column - right * (2 * j > i)]
                    _extend(levels, row, column, inwards if i or j else root, root, ground)


@inline
def _is_speckle(view: View, sample: int) -> bool:
    """Whether no two of a sample and its four neighbours have as many readings as is usual in the image.

    A time-of-flight camera scatters such readings where a surface beyond its range wraps round to a near depth.
    """
    full = 0
    for offset in (0, -1, 1, -view.width, view.width):
        full += view.planes[v.FILL, index(sample + offset)] > _FULL
    return full < 2


@inline
def _is_smear(view: View, sample: int) -> bool:
    """Whether a sample's plane is seen edge-on and is only a few samples long, as where an edge is blurred."""
    planes, at = view.planes, index(sample)
    inverse, across, down = planes[v.INVERSE, at], planes[v.PER_COLUMN, at], planes[v.PER_ROW, at]
    if planes[v.DISTANCE, at] * inverse > _EDGE_ON:
        return False
    step, slope = (1, across) if abs(across) > abs(down) else (view.width, down)
    for samples in (-v.PAD, v.PAD):
        if (
            abs(planes[v.INVERSE, index(sample + samples * step)] - inverse - samples * slope)
            < abs(slope) / 2
        ):
            return False
    return True


@kernel
def classify(view: View, ground: GroundGrid, step_height: float, robot_height: float) -> int:
    """Turn each SURFACE into FLOOR, OBSTACLE, SPECKLE, SUNKEN or DROP where it is one. Returns the number of drops."""
    drops = 0
    for sample in range(len(view.kind)):
        if view.kind[sample] != v.SURFACE:
            continue
        x, y, z = v.vector(view, v.POINT, sample)
        row, column = locate(ground, x, y)
        if row < 0:
            continue
        cell = ground.cells[index(row), index(column)]
        height = z - cell.z
        if height > robot_height:
            continue
        doubt = cell.slack + v.SIGMAS * view.noise / view.planes[v.INVERSE, sample]
        if height > step_height + doubt:
            is_speckle = _is_speckle(view, sample)
            view.kind[sample] = (
                v.FLYING if _is_smear(view, sample) else v.SPECKLE if is_speckle else v.OBSTACLE
            )
        elif height < -max(DROP_M, step_height) - doubt:
            view.kind[sample] = v.SUNKEN if _is_speckle(view, sample) else v.DROP
            drops += view.kind[sample] == v.DROP
        elif height < cell.slack - doubt and not _faces_up(view, sample):
            view.kind[sample] = v.SUNKEN
        elif view.patches[v.NORMAL + 2, sample] > 0.7:
            view.kind[sample] = v.FLOOR
    return drops
