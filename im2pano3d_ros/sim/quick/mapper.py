"""A stand-in for the mapper that casts rays over a `Building`, in place of rendering and fusing."""

import math
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid
from im2pano3d_ros.networks.floor_plan.sightings import (
    OVERHEAD,
    OVERHEAD_M,
    SPACING_M,
    TALL,
    TALL_M,
    Sightings,
)
from im2pano3d_ros.sim.quick.building import CELL_M, STEP_CM, Building

_ROWS = 60
"""A column of the image is the bits of one integer."""
_STEP_M = 0.045
_OVERHANG_M = 1.2
_ROBOT_RADIUS_M = 0.2


class Sensor(NamedTuple):
    """A depth camera, and how the mapper treats it. Angles are in radians, and lengths in metres."""

    height: float = 0.6
    yaw: float = 0.0
    pitch: float = 0.0
    horizontal_fov: float = math.radians(87)
    vertical_fov: float = math.radians(58)
    max_range: float = 4.0
    noise: float = 0.0
    """As for `DepthCamera`."""
    low_ray: float = 1.0
    """A cell is free only if it was seen through below this height."""
    label_errors: float = 0.0
    """The share of furniture that is given a wrong class."""


class QuickMapper:
    def __init__(
        self, building: Building, robot_height: float, map_from_true: np.ndarray, resolution: float
    ) -> None:
        """`map_from_true` is (2, 3), and roughly what it will be for every frame."""
        self._building, self._robot_height = building, robot_height
        corners = (
            building.origin
            + np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * building.labels.shape[::-1] * CELL_M
        )
        corners = corners @ map_from_true[:, :2].T + map_from_true[:, 2]
        origin, size = corners.min(axis=0), np.ptp(corners, axis=0)[::-1]
        self.grid = Grid(np.full((size / resolution).astype(int), UNKNOWN, np.int8), origin, resolution)
        self._sighted = Grid(np.zeros((size / SPACING_M).astype(int) + 3, np.uint16), origin, SPACING_M)

    def add(self, sensor: Sensor, poses: np.ndarray, map_from_true: np.ndarray) -> None:
        """Frames at (N, 3 or more) true x, y and yaw, each placed by its own (2, 3)."""
        building, grid = self._building, self.grid
        placed = map_from_true.copy()
        placed[:, :, 2] += placed[:, :, :2] @ building.origin - grid.origin
        local = poses[:, :3] - np.append(building.origin, 0)
        world = building.labels, building.bottom_cm, building.top_cm
        maps = grid.cells, self._sighted.cells
        _scan(*world, *maps, grid.resolution, local, placed, sensor, self._robot_height)

    @property
    def sightings(self) -> Sightings:
        return Sightings.of_raster(self._sighted)


@jit(inline="always")
def _rows_between(low: float, high: float) -> int:
    """The bits of the image's rows between two fractional row numbers, which count upwards."""
    first, last = int(min(max(low + 0.5, 0.0), _ROWS)), int(min(max(high + 0.5, 0.0), _ROWS))
    return (1 << max(first, last)) - (1 << first)


@jit(inline="always")
def _mistaken(name: int, row: int, column: int, errors: float, is_tall: bool) -> int:
    """The class that is reported. Mistakes come in patches of about a metre."""
    chance = (
        (row // 20) * 73856093 + (column // 20) * 19349663 + name * 83492791 + int(errors * 1e6)
    ) ** 2 >> 9 & 1023
    if chance >= 1024 * errors * (0.25 if name == Label.WALL else 1.0):
        return name
    if is_tall:
        return (2, 2, 3, 9, 10, 11)[chance % 6]
    return (4, 5, 6, 7, 10, 10, 11, 11, 12)[chance % 9]


@jit(fastmath=True, error_model="numpy")
def _scan(
    labels: np.ndarray,
    bottom_cm: np.ndarray,
    top_cm: np.ndarray,
    cells: np.ndarray,
    sighted: np.ndarray,
    resolution: float,
    poses: np.ndarray,
    map_from_true: np.ndarray,
    sensor: Sensor,
    robot_height: float,
) -> None:
    """Walk along each column of each image, and keep the rows that nothing has yet blocked."""
    half_width, eye = math.tan(sensor.horizontal_fov / 2), sensor.height
    lowest, highest = (
        math.tan(sensor.pitch - sensor.vertical_fov / 2),
        math.tan(sensor.pitch + sensor.vertical_fov / 2),
    )
    rows_per_slope = _ROWS / (highest - lowest)
    horizon, most_columns = -lowest * rows_per_slope, int(2 * half_width * sensor.max_range / _STEP_M)
    for frame in range(len(poses)):
        # Frames overlap, so the gaps between the rays of one are filled by the next.
        columns = (
            most_columns if frame % 6 == 0 or frame >= len(poses) - 2 or len(poses) < 8 else most_columns // 3
        )
        x0, y0, yaw, to_map = (
            poses[frame, 0],
            poses[frame, 1],
            poses[frame, 2] + sensor.yaw,
            map_from_true[frame],
        )
        u0 = (to_map[0, 0] * x0 + to_map[0, 1] * y0 + to_map[0, 2]) / resolution
        v0 = (to_map[1, 0] * x0 + to_map[1, 1] * y0 + to_map[1, 2]) / resolution
        cos, sin, reach = math.cos(yaw), math.sin(yaw), _ROBOT_RADIUS_M / resolution
        for v_cell in range(max(int(v0 - reach), 0), min(int(v0 + reach) + 1, cells.shape[0])):
            for u_cell in range(max(int(u0 - reach), 0), min(int(u0 + reach) + 1, cells.shape[1])):
                if math.hypot(u_cell + 0.5 - u0, v_cell + 0.5 - v0) < reach:
                    cells[v_cell, u_cell] = max(cells[v_cell, u_cell], FREE)
        for ray in range(columns):
            side = half_width * (2 * (ray + (frame % 3 + 0.5) / 3) / columns - 1)
            dx, dy = cos - side * sin, sin + side * cos
            du, dv = (
                (to_map[0, 0] * dx + to_map[0, 1] * dy) / resolution,
                (to_map[1, 0] * dx + to_map[1, 1] * dy) / resolution,
            )
            step, clear, blocked_at = _STEP_M / math.hypot(dx, dy), (1 << _ROWS) - 1, -10.0
            jitter = ((ray * 7919 + frame * 104729) ** 2 >> 5 & 255) / 255
            depth = step * jitter
            while clear and depth + step < sensor.max_range:
                depth += step
                x, y, u, v = (
                    (x0 + depth * dx) / CELL_M,
                    (y0 + depth * dy) / CELL_M,
                    u0 + depth * du,
                    v0 + depth * dv,
                )
                if not (0 <= x < labels.shape[1] and 0 <= y < labels.shape[0]):
                    break
                if not (0 <= u < cells.shape[1] and 0 <= v < cells.shape[0]):
                    break
                row, column, at = np.uintp(y), np.uintp(x), (np.uintp(v), np.uintp(u))
                top = top_cm[row, column]
                if top <= STEP_CM and cells[at] != UNKNOWN:
                    continue
                per_m = rows_per_slope / depth
                foot = horizon - eye * per_m
                in_way = top > STEP_CM and bottom_cm[row, column] < 100 * robot_height
                hit = 0
                if top > STEP_CM:
                    hit = clear & _rows_between(
                        foot + bottom_cm[row, column] / 100 * per_m, foot + top / 100 * per_m
                    )
                if hit:
                    error_m = 0.004 * sensor.noise * depth * depth * (2 * jitter - 1)
                    u_hit = min(max(u + error_m * du, 0.0), cells.shape[1] - 0.01)
                    v_hit = min(max(v + error_m * dv, 0.0), cells.shape[0] - 0.01)
                    clear &= ~hit
                    if in_way and hit & _rows_between(foot, foot + robot_height * per_m):
                        cells[int(v_hit), int(u_hit)], blocked_at = OCCUPIED, depth
                    tall, overhead = foot + TALL_M * per_m, foot + OVERHEAD_M * per_m
                    bits = TALL * (hit & _rows_between(tall, overhead) > 0) + OVERHEAD * (
                        hit & _rows_between(overhead, _ROWS) > 0
                    )
                    if hit & _rows_between(foot, overhead):
                        bits |= 1 << _mistaken(
                            labels[row, column] + 0, int(y), int(x), sensor.label_errors, top > 170
                        )
                    sighted[int(v_hit * resolution / SPACING_M), int(u_hit * resolution / SPACING_M)] |= bits
                elif cells[at] == UNKNOWN and not in_way and foot + sensor.low_ray * per_m > 0:
                    band = _rows_between(foot + 0.1 * per_m, foot + robot_height * per_m)
                    # As in the mapper: the lowest ray must get there, and nothing close by may hide the others.
                    if band & -band & clear and (band & clear == band or depth - blocked_at > _OVERHANG_M):
                        cells[at] = FREE
