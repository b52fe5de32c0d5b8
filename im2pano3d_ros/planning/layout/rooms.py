"""Rooms between walls, as polygons with straight sides. Lengths are in cells, and points are (column, row)."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt, find_objects, gaussian_filter, label

from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.layout.lines import near_lines

_LEAST_ROOM, _LEAST_PART = 25, 110
"""The cells in a room with walls round it, and in a part of an open space that has a type of its own."""
_INDOORS, _SURE_OF_TYPE = 0.7, 0.55
"""The chances from which a cell is in a room, and from which its type may divide a space."""
_GAP = 3
"""The widest strip between a room and a wall that belongs to the room, and the shortest side that gets a wall."""
_EXTENSION = 25
"""How far a wall's line is carried on, to give a straight side to a room that is open there."""


def find_rooms(plan: FloorPlan, lines: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[np.ndarray, ...]]]:
    """Each room's corners, anticlockwise, and the rows and columns of its cells. No two overlap."""
    walls = near_lines(plan.floor.shape, lines, 0.75)
    regions = _regions((plan.floor + plan.furniture > _INDOORS) & ~walls, plan.room_type)
    windows = find_objects(regions)
    if not windows:
        return
    # Cut the plane into faces along the lines, and give each face to the region that has most of it.
    directions = (lines[:, 1:] - lines[:, :1]) / np.linalg.norm(
        lines[:, 1:] - lines[:, :1], axis=2, keepdims=True
    )
    cuts = list(shapely.linestrings(lines + directions * [[-_EXTENSION], [_EXTENSION]])) if len(lines) else []
    cuts += [_box_round(window, lines) for window in filter(None, windows)]
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(cuts, grid_size=1e-3)]))
    owners = _owners(faces, regions, walls)
    for number in np.unique(owners[owners > 0]):
        parts = shapely.get_parts(shapely.union_all(faces[owners == number]))
        outline = parts[shapely.area(parts).argmax()]
        if outline.area >= _LEAST_ROOM:
            ring = _without_holes(outline).normalize().simplify(0.3).exterior
            yield np.array(ring.coords)[:-1][:: 1 if ring.is_ccw else -1], np.nonzero(regions == number)


def _box_round(window: tuple[slice, ...], lines: np.ndarray) -> shapely.LinearRing:
    """A region's bounding box. Each side moves out past any wall that runs close along it, so as to leave no gap."""
    rows, columns = window
    low, high = np.array([columns.start, rows.start]) - 1.0, np.array([columns.stop, rows.stop]) + 1.0
    for axis in 0, 1:
        along = np.sort(lines[..., 1 - axis])
        is_beside = (along[:, 0] < high[1 - axis] + _GAP) & (along[:, 1] > low[1 - axis] - _GAP)
        places = lines[is_beside & (np.ptp(lines[..., axis], axis=1) < 1), :, axis]
        low[axis] = places[np.abs(places - low[axis]) < _GAP].min(initial=low[axis])
        high[axis] = places[np.abs(places - high[axis]) < _GAP].max(initial=high[axis])
    return shapely.box(*low, *high).exterior


def open_sides(rooms: list[np.ndarray], lines: np.ndarray) -> np.ndarray:
    """(N, 2, 2) the stretches of the outline of all rooms together along which there is no line."""
    outline = shapely.union_all([shapely.Polygon(room).buffer(0.4, join_style="mitre") for room in rooms])
    outline = outline.buffer(-0.4, join_style="mitre").simplify(0.3).boundary
    walled = shapely.union_all(shapely.buffer(shapely.linestrings(lines), 0.8, cap_style="flat"))
    sides = [
        part
        for ring in shapely.get_parts(outline)
        for side in pairwise(ring.coords)
        for part in shapely.get_parts(shapely.LineString(side) - walled)
    ]
    return np.array([side.coords for side in sides if side.length > _GAP]).reshape(-1, 2, 2)


def _regions(indoors: np.ndarray, room_type: np.ndarray) -> np.ndarray:
    """A number for each room's cells. An open space is divided where its type changes."""
    spaces, regions, count = label(indoors)[0], np.zeros(indoors.shape, np.int32), 0
    for number, window in enumerate(find_objects(spaces), start=1):
        space = spaces[window] == number
        if space.sum() < _LEAST_ROOM:
            continue
        votes = gaussian_filter(room_type[window] * space[..., None], (2.5, 2.5, 0))
        types, is_sure = votes.argmax(axis=2), votes.max(axis=2) > _SURE_OF_TYPE * votes.sum(axis=2)
        seeds, first = np.zeros(space.shape, np.int32), count + 1
        for each in np.unique(types[space]):
            parts = label(space & is_sure & (types == each))[0]
            for part in np.flatnonzero(np.bincount(parts.ravel())[1:] >= _LEAST_PART):
                seeds[parts == part + 1] = count = count + 1
        if count < first:
            seeds[:] = count = first
        nearest = distance_transform_edt(seeds == 0, return_distances=False, return_indices=True)
        regions[window][space] = seeds[tuple(nearest)][space]
    return regions


def _owners(faces: np.ndarray, regions: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """The commonest region in each face, or 0. A cell on a wall counts for the nearest that is not."""
    nearest = distance_transform_edt(walls, return_distances=False, return_indices=True)
    regions, owners = regions[tuple(nearest)], np.zeros(len(faces), int)
    inner = shapely.get_coordinates(shapely.point_on_surface(faces))
    shapely.prepare(faces)
    for number, (face, (x0, y0, x1, y1)) in enumerate(zip(faces, shapely.bounds(faces), strict=True)):
        x, y = np.meshgrid(np.arange(x0 + 0.3, x1), np.arange(y0 + 0.3, y1))
        inside = shapely.contains_xy(face, x, y)
        columns = np.append(x[inside], inner[number, 0]).astype(int).clip(0, regions.shape[1] - 1)
        rows = np.append(y[inside], inner[number, 1]).astype(int).clip(0, len(regions) - 1)
        owners[number] = np.bincount(regions[rows, columns]).argmax()
    return owners


def _without_holes(outline: shapely.Polygon) -> shapely.Polygon:
    """Fill what is too small to be a room, and cut a slit to any other hole, as in a corridor round a core."""
    polygon = shapely.Polygon(outline.exterior)
    for hole in map(shapely.Polygon, outline.interiors):
        if hole.area >= _LEAST_ROOM:
            slit = shapely.shortest_line(hole, polygon.exterior).buffer(0.35, cap_style="square")
            parts = shapely.get_parts(polygon - hole - slit)
            polygon = parts[shapely.area(parts).argmax()]
    return polygon
