"""A simulated robot that drives from room to room and looks round in each."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

from im2pano3d_ros.sim.house import House

_CELL_M = 0.1
_LOOK_RAD = 0.7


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
