"""More input for the `planes` network: the size in metres of the face and the thing that each pixel lies on.

Sizes and heights tell a bed from a table wherever the camera stands, and a small network is slow to work them out
from ranges. A *face* is a connected patch that looks along one axis. A *thing* is a connected set of faces that are
not floor, ceiling or wall. The canvas is turned to its walls, and heights are above the floor.
"""

import numpy as np

from im2pano3d_ros.compiled import jit

EXTENT_CHANNELS = 24
_UP, _DOWN = 4, 5
"""Of the six ways that a face can look."""
_AREA, _LOW, _HIGH, _TOP_AREA, _TOP_MOMENT = 0, 1, 4, 7, 8
"""Columns of a group's measures. `_LOW` and `_HIGH` begin its least and greatest x, y and z; tops look up."""
_BRIDGED_PIXELS = 3
_FLOOR_M, _CEILING_M = 0.08, 2.0
_CELL_M, _CELLS = 0.15, 96
"""Of the view from above."""


@jit(fastmath=True, error_model="numpy")
def describe_extents(
    range_m: np.ndarray,
    normals: np.ndarray,
    rays: np.ndarray,
    walls: np.ndarray,
    above_floor_m: float,
    out: np.ndarray,
) -> None:
    """Add to (H / 2, W / 2, EXTENT_CHANNELS) zeros. `walls` is (4, W / 2): each column's wall, as a plane."""
    columns = range_m.shape[1]
    points = np.zeros((range_m.size, 3), np.float32)
    areas, relief = np.zeros(range_m.size, np.float32), np.zeros(range_m.size, np.float32)
    ways = np.full(range_m.size, -1)
    for at in range(range_m.size):
        row, column = at // columns, at % columns
        reach = range_m[row, column]
        if reach > 0:
            x, y, z = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            nx, ny, nz = normals[row, column, 0], normals[row, column, 1], normals[row, column, 2]
            points[at, 0], points[at, 1], points[at, 2] = reach * x, reach * y, reach * z + above_floor_m
            facing = max(-(nx * x + ny * y + nz * z), 0.3)
            areas[at] = (8 * reach / columns) ** 2 * max(abs(x), abs(y)) ** 3 / facing
            relief[at] = walls[3, column // 2] + reach * (
                walls[0, column // 2] * x + walls[1, column // 2] * y
            )
            if abs(nz) > max(abs(nx), abs(ny)):
                ways[at] = _UP if nz > 0 else _DOWN
            else:
                ways[at] = int(nx > 0) if abs(nx) > abs(ny) else 2 + int(ny > 0)

    face_of = np.arange(range_m.size)
    _join(range_m, normals, points, ways, True, face_of)
    faces = _measures(face_of, points, areas, ways)
    kinds = np.full(range_m.size, -1)
    for at in range(range_m.size):
        is_wall = ways[at] < _UP and faces[face_of[at], _AREA] > 1 and relief[at] < 0.1
        is_ceiling = ways[at] == _DOWN and points[at, 2] > _CEILING_M
        if ways[at] >= 0 and points[at, 2] > _FLOOR_M and not is_wall and not is_ceiling:
            kinds[at] = 0
    thing_of = np.arange(range_m.size)
    _join(range_m, normals, points, kinds, False, thing_of)
    things, above = _measures(thing_of, points, areas, ways), _from_above(points, areas, ways)

    for at in range(range_m.size):
        if ways[at] < 0:
            continue
        row, column = at // columns, at % columns
        block, corner = out[row // 2, column // 2], 2 * (row % 2) + column % 2
        block[corner] = 2 * relief[at] / (abs(relief[at]) + 0.04)
        block[4 + corner] = 0.5 * np.log(faces[face_of[at], _AREA] + 0.01)
        block[8] += 0.75 * relief[at] / (abs(relief[at]) + 0.7)
        _add_box(faces[face_of[at]], block[9:13])
        if kinds[at] == 0:
            thing = things[thing_of[at]]
            block[13] += 0.4
            _add_box(thing, block[14:18])
            _add_top(thing[_TOP_AREA], thing[_TOP_MOMENT], block[18:20])
        i, j = _cell(points[at, 0]), _cell(points[at, 1])
        block[20] += 0.4 * (min(above[0, i, j], 2.4) - 1.2)
        block[21] += 0.4 * (min(above[1, i, j], 2.4) - 0.6)
        _add_top(above[2, i, j], above[3, i, j], block[22:24])


@jit(fastmath=True, error_model="numpy")
def _join(
    range_m: np.ndarray,
    normals: np.ndarray,
    points: np.ndarray,
    kinds: np.ndarray,
    flat: bool,
    group_of: np.ndarray,
) -> None:
    """Group neighbours of one kind (-1 is none) that lie on one plane or, unless `flat`, touch."""
    rows, columns = range_m.shape
    for at in range(range_m.size):
        if kinds[at] < 0:
            continue
        row, column = at // columns, at % columns
        reach, normal = range_m[row, column], normals[row, column]
        for down in range(2):
            for step in range(1, _BRIDGED_PIXELS + 1):
                i, j = row + down * step, column + (1 - down) * step
                j -= columns * (j >= columns)
                if i >= rows or range_m[i, j] <= 0:
                    continue
                other = i * columns + j
                x, y = points[other, 0] - points[at, 0], points[other, 1] - points[at, 1]
                z = points[other, 2] - points[at, 2]
                on_plane = abs(x * normal[0] + y * normal[1] + z * normal[2]) < 0.012 + 0.008 * reach
                touches = x * x + y * y + z * z < (0.05 + 12 * reach / columns) ** 2
                if kinds[other] == kinds[at] and (on_plane or (touches and not flat)):
                    a, b = _root(group_of, at), _root(group_of, other)
                    group_of[max(a, b)] = min(a, b)
                break
    for at in range(len(group_of)):
        group_of[at] = group_of[group_of[at]]


@jit(inline="always")
def _root(parents: np.ndarray, at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


@jit(fastmath=True)
def _measures(group_of: np.ndarray, points: np.ndarray, areas: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """A row for each pixel, filled in for those that are the first of their group."""
    measures = np.zeros((len(group_of), 9), np.float32)
    for at, group in enumerate(group_of):
        if ways[at] < 0:
            continue
        own = measures[group]
        own[_AREA] += areas[at]
        for axis in range(3):
            value = points[at, axis]
            own[_LOW + axis] = value if at == group else min(own[_LOW + axis], value)
            own[_HIGH + axis] = value if at == group else max(own[_HIGH + axis], value)
        if ways[at] == _UP:
            own[_TOP_AREA] += areas[at]
            own[_TOP_MOMENT] += areas[at] * points[at, 2]
    return measures


@jit(fastmath=True)
def _from_above(points: np.ndarray, areas: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """For each cell, the highest and lowest point that stands in it, and the area and moment of the tops near it."""
    above = np.zeros((4, _CELLS, _CELLS), np.float32)
    above[1] = 3
    for at in range(len(points)):
        height = points[at, 2]
        if ways[at] < 0 or height < _FLOOR_M or (ways[at] == _DOWN and height > _CEILING_M):
            continue
        i, j = _cell(points[at, 0]), _cell(points[at, 1])
        above[0, i, j], above[1, i, j] = max(above[0, i, j], height), min(above[1, i, j], height)
        if ways[at] == _UP:
            for near_i in range(i - 2, i + 3):
                for near_j in range(j - 2, j + 3):
                    above[2, near_i, near_j] += areas[at]
                    above[3, near_i, near_j] += areas[at] * height
    return above


@jit(inline="always")
def _cell(coordinate_m: float) -> int:
    return int(min(max(coordinate_m / _CELL_M + _CELLS / 2, 2), _CELLS - 3))


@jit(fastmath=True)
def _add_box(own: np.ndarray, channels: np.ndarray) -> None:
    along_x, along_y = own[_HIGH] - own[_LOW], own[_HIGH + 1] - own[_LOW + 1]
    channels[0] += 0.4 * (min(own[_HIGH + 2], 3) - 1.2)
    channels[1] += 0.4 * (min(own[_LOW + 2], 3) - 0.6)
    channels[2] += 0.3 * np.log(max(along_x, along_y) + np.float32(0.1))
    channels[3] += 0.3 * np.log(min(along_x, along_y) + np.float32(0.1)) + 0.3


@jit(fastmath=True, error_model="numpy")
def _add_top(area_m2: float, moment: float, channels: np.ndarray) -> None:
    channels[0] += 0.7 * area_m2 / (area_m2 + 0.3)
    channels[1] += 0.8 * (min(moment / (area_m2 + 1e-6), 1.5) - 0.5) * area_m2 / (area_m2 + 0.02)
