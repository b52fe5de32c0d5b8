"""A simulated robot: a tour of a house, a base that obeys velocities, and a lidar."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_of, crop
from im2pano3d_ros.geometry.poses import optical_pose, wrap
from im2pano3d_ros.sim.house import House
from im2pano3d_ros.sim.render import render
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_ros.sim.truth import Truth

_CELL_M = 0.1
_LOOK_RAD = 0.7
_STEP_M = 0.02
_SCAN_PIXELS = 512


class Tour:
    """A closed, endlessly repeated path through the rooms that a robot can reach, starting in the largest."""

    def __init__(
        self, house: House, radius_m: float = 0.25, speed_m_s: float = 0.4, turn_rad_s: float = 0.7
    ) -> None:
        self._house, self._radius_m = house, radius_m
        xy, clearance, graph = self._roadmap()
        keys = [(0.0, *xy[(stops := self._stops(xy, clearance))[0]], 0.0)]

        def turn(by: float) -> None:
            seconds, x, y, yaw = keys[-1]
            keys.append((seconds + abs(by) / turn_rad_s, x, y, yaw + by))

        for start, goal in pairwise([*stops, stops[0]]):
            for by in _LOOK_RAD, -2 * _LOOK_RAD:
                turn(by)
            for x, y in self._straightened(xy[_shortest_path(graph, start, goal)]):
                _, x0, y0, yaw = keys[-1]
                turn(math.remainder(math.atan2(y - y0, x - x0) - yaw, math.tau))
                keys.append((keys[-1][0] + math.hypot(x - x0, y - y0) / speed_m_s, x, y, keys[-1][3]))
        turn(math.remainder(-keys[-1][3], math.tau))
        self._keys = np.array(keys).T
        self.duration_s = float(self._keys[0, -1])

    def pose_at(self, seconds: float) -> tuple[float, float, float]:
        """The base's x, y and yaw."""
        x, y, yaw = (np.interp(seconds % self.duration_s, self._keys[0], values) for values in self._keys[1:])
        return float(x), float(y), math.remainder(yaw, math.tau)

    def _roadmap(self) -> tuple[np.ndarray, np.ndarray, coo_array]:
        """Places that the robot fits in, with their clearance (0 if cut off), and the steps between them."""
        bounds = np.array([room.bounds for room in self._house.rooms])
        grid = np.mgrid[0 : bounds[:, 2].max() : _CELL_M, 0 : bounds[:, 3].max() : _CELL_M]
        # Older SciPy searches only graphs with 32-bit indices.
        xy, index = grid.reshape(2, -1).T, np.arange(grid[0].size, dtype=np.int32).reshape(grid[0].shape)
        indoors = np.any(
            ((xy[:, None] >= bounds[:, :2]) & (xy[:, None] <= bounds[:, 2:])).all(axis=2), axis=1
        )
        clearance = indoors * np.concatenate([self._house.clearance(row) for row in grid.transpose(1, 2, 0)])
        a = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
        b = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
        gap = np.minimum(clearance[a], clearance[b])
        fits = gap > self._radius_m
        graph = coo_array((1 + 0.3 / gap[fits] ** 2, (a[fits], b[fits])), shape=(len(xy), len(xy)))
        component = connected_components(graph, directed=False)[1]
        return xy, clearance * (component == np.bincount(component).argmax()), graph

    def _stops(self, xy: np.ndarray, clearance: np.ndarray) -> list[int]:
        """The most open place in each room, each followed by the nearest of the rest."""
        left = []
        for room in sorted(self._house.rooms, key=lambda room: -room.bounds.area):
            inner = room.bounds.grown(-0.5)
            score = clearance * ((xy > inner[:2]) & (xy < inner[2:])).all(axis=1)
            left += [int(score.argmax())] * bool(score.any())
        stops = [left.pop(0)]
        while left:
            left.sort(key=lambda stop: math.dist(xy[stop], xy[stops[-1]]))
            stops.append(left.pop(0))
        return stops

    def _straightened(self, path: np.ndarray) -> list[np.ndarray]:
        corners, start = [], path[0]
        for previous, point in pairwise(path):
            if (
                self._house.clearance(np.linspace(start, point, 40)).min() < self._radius_m
                and previous is not start
            ):
                corners.append(start := previous)
        return [*corners, path[-1]] if len(path) > 1 else []


def _shortest_path(graph: coo_array, start: int, goal: int) -> list[int]:
    towards_goal = dijkstra(graph, directed=False, indices=goal, return_predecessors=True)[1]
    path = [start]
    while path[-1] != goal:
        path.append(towards_goal[path[-1]])
    return path


class DrivenBase:
    """A round base that obeys velocities, and stops where it would touch something or overhang a drop."""

    def __init__(self, truth: Truth, radius_m: float, pose: tuple[float, float, float]) -> None:
        self.pose = pose
        """x, y and yaw."""
        self.velocity = 0.0, 0.0, 0.0
        """Of the last step: forward and to the left in m/s, and the turn in rad/s."""
        self.collisions = 0
        self._truth, self._radius_m = truth, radius_m
        self._contact: np.ndarray | None = None

    def drive(self, forward: float, left: float, turn: float, seconds: float) -> None:
        x, y, yaw = self.pose
        cos, sin = math.cos(yaw + turn * seconds / 2), math.sin(yaw + turn * seconds / 2)
        step = seconds * np.array([forward * cos - left * sin, forward * sin + left * cos])
        path = np.linspace((x, y), np.add((x, y), step), 2 + int(math.hypot(*step) / _STEP_M))
        if step.any() and self._truth.clearance_m(path[1:]).min() < self._radius_m:
            # Pushing on against the same thing is one collision.
            self.collisions += self._contact is None or math.dist(self._contact, (x, y)) > _CELL_M
            self._contact, forward, left = path[0], 0.0, 0.0
        else:
            x, y = path[-1].tolist()
        self.pose, self.velocity = (x, y, wrap(yaw + turn * seconds)), (forward, left, turn)


class Lidar:
    """A level scanner, and the map that SLAM with exact poses would draw from it. Both miss drops and table tops."""

    ANGLES = np.radians(np.arange(-180, 180))
    RANGE_M = 8.0

    def __init__(self, scene: Scene, layout: Grid, height_m: float) -> None:
        self._scene, self._height_m = scene, height_m
        self._map = Grid(np.full_like(layout.cells, UNKNOWN), layout.origin, layout.resolution)

    def scan(self, x: float, y: float, yaw: float) -> np.ndarray:
        """The range at each of ANGLES from the base's heading, or +Inf. It goes into the map too."""
        half = _SCAN_PIXELS / 2
        intrinsics = np.array([[half, 0, half - 0.5], [0, half, 0], [0, 0, 1]])
        poses = (optical_pose((x, y, self._height_m), yaw + side * math.pi / 2) for side in range(4))
        depth = np.vstack([render(self._scene, pose, intrinsics, (1, _SCAN_PIXELS))[0] for pose in poses])
        sides = np.rint(self.ANGLES / (math.pi / 2)).astype(int)
        off_axis = self.ANGLES - sides * math.pi / 2
        columns = (half * (1 - np.tan(off_axis))).astype(int).clip(0, _SCAN_PIXELS - 1)
        ranges = depth[sides % 4, columns] / np.cos(off_axis)
        ranges[ranges > self.RANGE_M] = np.inf
        self._draw(np.array([x, y]), yaw, ranges)
        return ranges

    def map(self) -> Grid:
        """Cut to what has been scanned, so that it grows."""
        known = np.argwhere(self._map.cells != UNKNOWN)[:, ::-1]
        return crop(self._map, known.min(axis=0) - 10, known.max(axis=0) + 11)

    def _draw(self, position: np.ndarray, yaw: float, ranges: np.ndarray) -> None:
        rays = np.column_stack([np.cos(self.ANGLES + yaw), np.sin(self.ANGLES + yaw)])
        steps = np.arange(0, self.RANGE_M, self._map.resolution)
        beams, passed = np.nonzero(steps < ranges[:, None] - self._map.resolution)
        hit = np.isfinite(ranges)
        for value, offsets in (
            (FREE, rays[beams] * steps[passed, None]),
            (OCCUPIED, rays[hit] * (ranges[hit, None] + 0.01)),
        ):
            last = np.array(self._map.cells.shape[::-1]) - 1
            columns, rows = cell_of(self._map, position + offsets).clip(0, last).T
            self._map.cells[rows, columns] = np.maximum(self._map.cells[rows, columns], value)
