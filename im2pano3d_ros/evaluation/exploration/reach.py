"""The simulated navigator's paths, cell by cell, and how long they take."""

import math

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, Grid, cell_of, center_of, crop, cut
from im2pano3d_ros.geometry.poses import bearing, wrap
from im2pano3d_ros.planning.roadmap.clearance import Clearance, gaps, passable_cells, way_out
from im2pano3d_ros.settings.planning import PlanningSettings

_STRAIGHT, _DIAGONAL = 5, 7
"""Whole-number step costs, which let a ring of buckets stand in for a heap."""
_TIGHT_COST = 3
"""Times as much, for a step with less than the whole clearance."""
_UNREACHED = np.iinfo(np.int32).max
_HEADING_BASELINE_M = 0.6
_NO_TRAIL = np.empty((0, 2))


class Reach:
    """Shortest paths from `position`, up to `horizon_m` long.

    They run through the cells that the planner's roadmap counts as passable. Where there is room they keep
    `berth_m` farther off still, and `GLIMPSE_BERTH_M` where the floor is not in `floor_seen`.
    """

    def __init__(
        self,
        grid: Grid,
        position: np.ndarray,
        config: PlanningSettings,
        horizon_m: float = math.inf,
        trail: np.ndarray = _NO_TRAIL,
        berth_m: float = 0.0,
        floor_seen: np.ndarray | None = None,
    ) -> None:
        self.position, self._config = position, config
        clearance, horizon = Clearance.of(config, grid.resolution), min(horizon_m / grid.resolution, 1e8)
        near, here = 3 * clearance.reach, cell_of(grid, position)
        observed = [np.flatnonzero((grid.cells == FREE).any(axis=axis)) for axis in (0, 1)]
        first, last = np.array([(each.min(initial=2**30), each.max(initial=0)) for each in observed]).T
        low = np.minimum(np.maximum(here - int(horizon) - near, first - 1), here - near)
        high = np.maximum(np.minimum(here + int(horizon) + near, last + 2), here + near + 1)
        self.grid = crop(grid, low, high)
        gap = gaps(self.grid.cells != FREE, clearance.wary)
        self.clear = gap >= clearance.full
        """Cells with the whole clearance."""
        passable = passable_cells(gap, cell_of(self.grid, trail), clearance)
        columns, rows = way_out(self.grid, position, clearance, squeeze=False).T
        if not passable[rows, columns].any():
            columns, rows = way_out(self.grid, position, clearance, squeeze=True).T
        passable[rows, columns] = gap[rows, columns] > 0
        roomy = gap >= min((math.sqrt(clearance.full) + berth_m / grid.resolution) ** 2, clearance.wary)
        if floor_seen is not None:
            on_seen_floor = gaps(~cut(floor_seen, low, high, False), clearance.bare) >= clearance.bare
            roomy &= on_seen_floor | (gap >= clearance.wary)
        column, row = here - low
        self._width = self.clear.shape[1]
        self._baseline = _HEADING_BASELINE_M / grid.resolution
        self._cost, self._parent, self._lead, self.cut_short = _flood(
            passable * np.where(roomy, np.uint8(1), np.uint8(_TIGHT_COST)),
            row * self._width + column,
            int(horizon * _STRAIGHT),
            self._baseline * _STRAIGHT,
        )

    def distance_m(self, points: np.ndarray) -> np.ndarray:
        """The length of the path to each (x, y); infinite where there is none."""
        cost = self._cost[self._index(points)]
        return np.where(cost == _UNREACHED, np.inf, cost * (self.grid.resolution / _STRAIGHT))

    def can_stop_at(self, points: np.ndarray) -> np.ndarray:
        index = self._index(points)
        return self.clear.ravel()[index] & (self._cost[index] != _UNREACHED)

    def places(self, spacing_m: float) -> np.ndarray:
        """(N, 2) one place to stop in each square of a lattice that is fixed in the grid's frame."""
        side = max(1, round(spacing_m / self.grid.resolution))
        column, row = np.round(self.grid.origin / self.grid.resolution).astype(np.int64) % side
        return self._points(
            _one_per_square(self._cost.reshape(self.clear.shape), self.clear, side, column, row)
        )

    def travel(self, points: np.ndarray, yaw: float) -> tuple[np.ndarray, np.ndarray]:
        """Seconds to turn from `yaw` and drive to each reached (x, y), and the heading on arrival."""
        index, length = self._index(points), self.distance_m(points)
        first = self._points(self._lead[index])
        last = self._points(_walk_back(self._parent, index, int(self._baseline)))
        # Grid paths run in only eight directions, so one that is nearly straight is taken as straight.
        straight = length < 1.08 * np.linalg.norm(points - self.position, axis=1) + 0.1
        leave = bearing(np.where(straight[:, None], points, first) - self.position)
        arrive = np.where(straight, leave, bearing(points - last))
        turn = np.abs(wrap(leave - yaw)) + np.abs(wrap(arrive - leave))
        seconds = length / self._config.drive_speed + turn / self._config.turn_speed
        return np.where(length > 0, seconds, 0.0), np.where(length > 0, arrive, yaw)

    def path_to(self, point: np.ndarray) -> np.ndarray:
        """(N, 2) the cells' centres, from the robot's to that of a reached point."""
        path = [self._index(point)]
        while self._parent[path[-1]] != path[-1]:
            path.append(self._parent[path[-1]])
        return self._points(np.array(path[::-1]))

    def _index(self, points: np.ndarray) -> np.ndarray:
        # The window's rim is never reached, so it answers for everything beyond.
        cells = cell_of(self.grid, points).clip(0, np.array(self.clear.shape[::-1]) - 1)
        return cells[..., 1] * self._width + cells[..., 0]

    def _points(self, index: np.ndarray) -> np.ndarray:
        return center_of(self.grid, np.stack(np.divmod(index, self._width)[::-1], axis=-1))


@jit()
def _flood(
    weights: np.ndarray, start: int, limit: int, lead_cost: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Each cell's cost, its parent and its ancestor `lead_cost` from the start; and whether `limit` was met."""
    width, weight = weights.shape[1], weights.ravel()
    cost = np.full(weight.size, _UNREACHED, np.int32)
    parent, lead = np.empty_like(cost), np.empty_like(cost)
    filled = np.zeros(32, np.int64)
    buckets = np.empty((len(filled), np.count_nonzero(weight) + 1), np.int32)
    steps = (1, -1, width, -width, width + 1, width - 1, 1 - width, -1 - width)
    cost[start], parent[start], lead[start], buckets[0, 0], filled[0] = 0, start, start, start, 1
    now, cut_short = 0, False
    while filled.any():
        ring = now % len(filled)
        for cell in buckets[ring, : filled[ring]]:
            if cost[cell] != now:
                continue
            for k in range(8):
                neighbour, total = (
                    cell + steps[k],
                    now + weight[cell + steps[k]] * (_STRAIGHT if k < 4 else _DIAGONAL),
                )
                if total == now or total >= cost[neighbour]:
                    continue
                if total > limit:
                    cut_short = True
                    continue
                cost[neighbour], parent[neighbour] = total, cell
                lead[neighbour] = neighbour if total <= lead_cost else lead[cell]
                later = total % len(filled)
                buckets[later, filled[later]] = neighbour
                filled[later] += 1
        filled[ring] = 0
        now += 1
    return cost, parent, lead, cut_short


@jit()
def _one_per_square(cost: np.ndarray, clear: np.ndarray, side: int, shift_x: int, shift_y: int) -> np.ndarray:
    rows, columns = cost.shape
    chosen = []
    for top in range(-shift_y, rows, side):
        for left in range(-shift_x, columns, side):
            best, nearest = -1, 2 * side * side
            for row in range(max(top, 0), min(top + side, rows)):
                for column in range(max(left, 0), min(left + side, columns)):
                    if clear[row, column] and cost[row, column] != _UNREACHED:
                        off_center = (row - top - side // 2) ** 2 + (column - left - side // 2) ** 2
                        if off_center < nearest:
                            best, nearest = row * columns + column, off_center
            if best >= 0:
                chosen.append(best)
    return np.array(chosen, np.int64)


@jit()
def _walk_back(parent: np.ndarray, cells: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        cells = parent[cells].astype(np.int64)
    return cells
