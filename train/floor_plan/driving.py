"""Where a robot drives in a building, and the poses at which it takes frames."""

import math

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import Grid, center_of
from im2pano3d_ros.sim.quick.building import largest_region

_STEP_M = 0.1
_PASSING_M, _STARTING_M = 0.22, 0.45
_FRAME_CELLS, _LOOK_AHEAD_CELLS = 3, 6
_FRAME_RAD = 0.6


class DriveSampler:
    """Drives over a grid of bool that is true on open floor."""

    def __init__(self, floor: Grid) -> None:
        stride = round(_STEP_M / floor.resolution)
        rows, columns = (side - side % stride for side in floor.cells.shape)
        parts = [floor.cells[y:rows:stride, x:columns:stride] for y in range(stride) for x in range(stride)]
        clearance_m = (distance_transform_edt(np.pad(np.logical_and.reduce(parts), 1)) - 0.5) * _STEP_M
        self._clearance = Grid(
            clearance_m * largest_region(clearance_m > _PASSING_M), floor.origin - _STEP_M, _STEP_M
        )
        self._starts = np.argwhere(self._clearance.cells >= min(_STARTING_M, self._clearance.cells.max()))[
            :, ::-1
        ]

    @property
    def area_m2(self) -> float:
        """Where the robot's middle can be."""
        return np.count_nonzero(self._clearance.cells) * _STEP_M**2

    def drive(self, rng: np.random.Generator, metres: float, leg_m: float, turning: float) -> np.ndarray:
        """(N, 4) x, y, yaw and the distance driven at each frame.

        Each leg is up to `leg_m` long, and ends far from where the robot has been. `turning` is the chance of
        a look round before a leg.
        """
        cell, yaw = self._starts[rng.integers(len(self._starts))], rng.uniform(-math.pi, math.pi)
        legs, trail, driven_m = [np.array([[*cell, yaw, 0]])], cell[None], 0.0
        while driven_m < metres:
            path = _leg(self._clearance.cells, trail, int(leg_m / _STEP_M), rng.random(12))
            turn = rng.choice([-1, 1]) * min(rng.uniform(1, 9), 6) * (rng.random() < turning)
            legs.append(_frames(path, legs[-1][-1, 2], turn, driven_m))
            trail, driven_m = np.vstack([trail, path[::5], path[-1]]), max(legs[-1][-1, 3], driven_m + 0.5)
        poses = np.vstack(legs)
        poses[:, :2] = center_of(self._clearance, poses[:, :2])
        return poses[poses[:, 3] <= metres]


@jit()
def _leg(clearance_m: np.ndarray, trail: np.ndarray, most_steps: int, draws: np.ndarray) -> np.ndarray:
    """(N, 2) cells from the trail's end to the best of a few goals, by breadth-first search."""
    steps, queue = np.full(clearance_m.shape, -1, np.int16), np.empty((clearance_m.size, 2), np.int32)
    queue[0, 0], queue[0, 1], steps[trail[-1, 1], trail[-1, 0]] = trail[-1, 0], trail[-1, 1], 0
    done, count = 0, 1
    while done < count and steps[queue[done, 1], queue[done, 0]] < most_steps:
        x, y, done = queue[done, 0], queue[done, 1], done + 1
        for u, v in (x + 1, y + 0), (x - 1, y + 0), (x + 0, y + 1), (x + 0, y - 1):
            if steps[v, u] < 0 and clearance_m[v, u] > 0:
                steps[v, u], queue[count, 0], queue[count, 1], count = steps[y, x] + 1, u, v, count + 1
    x, y, farthest = 0, 0, -1
    for draw in draws:
        u, v, nearest = queue[int(draw * count), 0], queue[int(draw * count), 1], 2**30
        for k in range(len(trail)):
            nearest = min(nearest, (trail[k, 0] - u) ** 2 + (trail[k, 1] - v) ** 2)
        if nearest > farthest:
            x, y, farthest = u, v, nearest
    path, first = np.empty((steps[y, x] + 1, 2), np.int64), steps[y, x] + 0
    path[first, 0], path[first, 1] = x, y
    while steps[y, x] > 0:
        best, next_x, next_y = -np.inf, x, y
        for v in range(y - 1, y + 2):
            for u in range(x - 1, x + 2):
                merit = 20 * min(clearance_m[v, u], 0.6) - steps[v, u]
                if 0 <= steps[v, u] < steps[y, x] and merit > best:
                    best, next_x, next_y = merit, u, v
        x, y, first = next_x, next_y, first - 1
        path[first, 0], path[first, 1] = x, y
    return path[first:]


@jit()
def _frames(path: np.ndarray, yaw: float, turn: float, driven_m: float) -> np.ndarray:
    """Turn on the spot by `turn`, and then follow the path."""
    frames, x, y = [], float(path[0, 0]), float(path[0, 1])
    for at in range(0, len(path), _FRAME_CELLS):
        driven_m += math.hypot(path[at, 0] - x, path[at, 1] - y) * _STEP_M
        x, y, ahead = float(path[at, 0]), float(path[at, 1]), min(at + _LOOK_AHEAD_CELLS, len(path) - 1)
        heading = math.atan2(path[ahead, 1] - y, path[ahead, 0] - x) if ahead > at else yaw
        for change in turn, (heading - yaw - turn + math.pi) % math.tau - math.pi:
            count = math.ceil(abs(change) / _FRAME_RAD)
            for _ in range(count):
                yaw += change / count
                frames.append((x, y, yaw, driven_m))
        if not frames or frames[-1][3] < driven_m:
            frames.append((x, y, yaw, driven_m))
        turn = 0.0
    return np.array(frames)
