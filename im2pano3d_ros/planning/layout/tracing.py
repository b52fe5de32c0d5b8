"""From the rasters of a building's floor plan to its walls, doors and rooms."""

import math
from collections.abc import Iterator

import numpy as np

from im2pano3d_ros.classes import ROOM_TYPES
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.networks.floor_plan.result import BuildingPlan
from im2pano3d_ros.planning.layout.lines import find_lines, points_along, sample
from im2pano3d_ros.planning.layout.result import Layout, Room, Segment

_DOOR_THICKNESS = 0.27
"""In cells, summed across the wall."""
_NARROWEST_DOOR_M, _SHORTEST_WALL_M = 0.5, 0.15
_STEP = 0.25


def trace_layout(building: BuildingPlan) -> Layout:
    """No wall crosses floor that was measured to be free."""
    # It needs shapely, which a program that never asks for a layout should not have to load.
    from im2pano3d_ros.planning.layout.rooms import find_rooms

    plan, turn = building.plan, level_pose(np.zeros(3), building.yaw)[:2, :2]

    def placed(cells: np.ndarray) -> np.ndarray:
        points = building.corner + plan.resolution * cells @ turn.T
        points.flags.writeable = False
        return points

    lines = find_lines(np.minimum(np.minimum(plan.wall, 1 - building.seen_free) + plan.door, 1))
    solid, seen = building.seen_solid.astype(np.float32), np.maximum(building.seen_solid, building.seen_free)
    walls, doors = [], []
    for line in lines:
        for is_door, piece in _pieces(building, line):
            share = (_across(seen if is_door else solid, piece, 0.6).max(axis=0) > 0.5).mean()
            (doors if is_door else walls).append(Segment(*placed(piece), float(share)))
    rooms = [
        Room(
            placed(corners),
            ROOM_TYPES[plan.room_type[cells].mean(axis=0).argmax()],
            float(seen[cells].mean()),
        )
        for corners, cells in find_rooms(plan, lines)
    ]
    return Layout(tuple(walls), tuple(doors), tuple(rooms))


def _pieces(building: BuildingPlan, line: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
    """Whether each stretch of a line is a door or else a wall, and its ends. Open stretches are left out."""
    plan = building.plan
    door, wall = (_across(each, line, 1.0).sum(axis=0) for each in (plan.door, plan.wall))
    step_m, is_door = (
        math.dist(*line) * plan.resolution / len(door),
        (door > _DOOR_THICKNESS) & (door > 0.6 * wall),
    )
    for first, stop in _stretches(is_door):
        is_door[first:stop] = (stop - first) * step_m >= _NARROWEST_DOOR_M
    is_open = _across(building.seen_free, line, 0.5).min(axis=0) > 0.9
    for kind, mask in (True, is_door), (False, ~is_door & ~is_open):
        for stretch in _stretches(mask):
            if np.ptp(stretch) * step_m >= _SHORTEST_WALL_M:
                yield kind, line[0] + stretch[:, None] / len(mask) * (line[1] - line[0])


def _across(raster: np.ndarray, line: np.ndarray, reach: float) -> np.ndarray:
    """(3, N) a raster's values along a line, and `reach` cells to either side of it."""
    normal = (line[1] - line[0])[::-1] * [-1, 1] / math.dist(*line)
    return sample(raster, points_along(line, _STEP) + np.outer([-reach, 0, reach], normal)[:, None])


def _stretches(mask: np.ndarray) -> np.ndarray:
    """(N, 2) the first index and the stop of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
