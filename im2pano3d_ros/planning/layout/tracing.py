"""From the rasters of a building's floor plan to its walls, doors and rooms."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from im2pano3d_ros.classes import ROOM_TYPES
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.networks.floor_plan.result import BuildingPlan
from im2pano3d_ros.planning.layout.lines import (
    close_corners,
    find_lines,
    is_near,
    points_along,
    sample,
)
from im2pano3d_ros.planning.layout.result import Layout, Room, Segment

_DOOR_THICKNESS = 0.27
"""In cells, summed across the wall."""
_NARROWEST_DOOR_M, _SHORTEST_WALL_M = 0.5, 0.15
_LONGEST_UNSEEN_M = 1.5
"""A longer stretch with no measurement is a wall of its own, so that it is not drawn as measured."""
_STEP = 0.25


def trace_layout(building: BuildingPlan) -> Layout:
    """Guessed walls close the rooms where none has been found. No wall crosses floor that was measured to be free."""
    # It needs shapely, which a program that never asks for a layout should not have to load.
    from im2pano3d_ros.planning.layout.rooms import find_rooms, open_sides

    plan, turn = building.plan, level_pose(np.zeros(3), building.yaw)[:2, :2]

    def placed(cells: np.ndarray) -> np.ndarray:
        points = building.corner + plan.resolution * cells @ turn.T
        points.flags.writeable = False
        return points

    lines = find_lines(np.minimum(np.minimum(plan.wall, 1 - building.seen_free) + plan.door, 1))
    solid, seen = building.seen_solid.astype(np.float32), np.maximum(building.seen_solid, building.seen_free)
    rooms = list(find_rooms(plan, lines))
    if outlines := [corners for corners, _ in rooms]:
        lines = _without_loose_ends(lines, outlines, seen=solid + plan.door)
        lines = close_corners(np.concatenate([lines, open_sides(outlines, lines)]))
    walls: list[Segment] = []
    doors: list[Segment] = []
    for line in lines:
        for is_door, piece in _pieces(building, solid, line):
            (start, end), share = placed(piece), _is_seen(seen if is_door else solid, piece).mean()
            (doors if is_door else walls).append(Segment(start, end, float(share)))
    typed = (
        Room(
            placed(corners),
            ROOM_TYPES[plan.room_type[cells].mean(axis=0).argmax()],
            float(seen[cells].mean()),
        )
        for corners, cells in rooms
    )
    return Layout(tuple(walls), tuple(doors), tuple(typed))


def _without_loose_ends(lines: np.ndarray, rooms: list[np.ndarray], seen: np.ndarray) -> np.ndarray:
    """Each line, cut back to its first and last points that were seen or that lie along a side of a room."""
    sides = np.concatenate([np.stack([room, np.roll(room, 1, axis=0)], axis=1) for room in rooms])
    kept = []
    for line in lines:
        is_held = _is_seen(seen, line) | is_near(points_along(line, _STEP), sides, 0.5)
        stretches = _stretches(is_held)
        # Where a line only crosses a wall or a side, it is held for a moment.
        if len(stretches := stretches[np.ptp(stretches, axis=1) * _STEP > 2]):
            kept.append(_part(line, stretches[0, 0], stretches[-1, 1], len(is_held)))
    return np.reshape(kept, (-1, 2, 2))


def _pieces(building: BuildingPlan, solid: np.ndarray, line: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
    """Whether each stretch of a line is a door or else a wall, and its ends. Open stretches are left out."""
    plan = building.plan
    door, wall = (_across(each, line, 1.0).sum(axis=0) for each in (plan.door, plan.wall))
    step_m = math.dist(*line) * plan.resolution / len(door)

    def long(mask: np.ndarray, least_m: float) -> np.ndarray:
        stretches = _stretches(mask)
        return stretches[np.ptp(stretches, axis=1) * step_m >= least_m]

    is_wall = _across(building.seen_free, line, 0.5).min(axis=0) <= 0.9
    for first, stop in long((door > _DOOR_THICKNESS) & (door > 0.6 * wall), _NARROWEST_DOOR_M):
        is_wall[first:stop] = False
        yield True, _part(line, first, stop, len(door))
    cuts = long(is_wall & ~_is_seen(solid, line), _LONGEST_UNSEEN_M).ravel()
    for first, stop in long(is_wall, _SHORTEST_WALL_M):
        inner = cuts[np.minimum(cuts - first, stop - cuts) * step_m > _NARROWEST_DOOR_M]
        for start, end in pairwise([first, *inner, stop]):
            yield False, _part(line, start, end, len(door))


def _part(line: np.ndarray, first: int, stop: int, count: int) -> np.ndarray:
    """The ends of the stretch from piece `first` up to piece `stop`, of `count` equal ones."""
    return line[0] + np.array([[first], [stop]]) / count * (line[1] - line[0])


def _is_seen(seen: np.ndarray, line: np.ndarray) -> np.ndarray:
    return _across(seen, line, 0.6).max(axis=0) > 0.5


def _across(raster: np.ndarray, line: np.ndarray, reach: float) -> np.ndarray:
    """(3, N) a raster's values along a line, and `reach` cells to either side of it."""
    normal = (line[1] - line[0])[::-1] * [-1, 1] / math.dist(*line)
    return sample(raster, points_along(line, _STEP) + np.outer([-reach, 0, reach], normal)[:, None])


def _stretches(mask: np.ndarray) -> np.ndarray:
    """(N, 2) the first index and the stop of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
