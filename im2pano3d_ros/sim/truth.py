"""The true plan of a scene, against which a run is judged. The robot never sees it."""

import math
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_dilation, distance_transform_edt, label
from scipy.spatial import cKDTree

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, Grid, center_of, values_at
from im2pano3d_ros.geometry.segments import segment_distance
from im2pano3d_ros.sim.scene import Scene

SIDE_M = 0.05
MAX_AREA_M2 = 40_000

_STEP_M = 0.06
"""Anything lower, such as a rug, is floor."""


class Truth:
    """The robot's region is the one with most of `places`, or else the largest."""

    def __init__(
        self, scene: Scene, robot_radius: float, robot_height: float, places: np.ndarray | None = None
    ) -> None:
        self._radius, self._height, self._places = robot_radius, robot_height, places
        self._triangles = scene.triangles
        low, high = (bound(scene.triangles[..., :2], axis=(0, 1)) for bound in (np.min, np.max))
        if not np.prod(high - low) <= MAX_AREA_M2:
            raise InputError(f"a world may cover up to {MAX_AREA_M2} square metres; are its units metres?")
        origin = (np.floor(low / SIDE_M) - 2) * SIDE_M
        columns, rows = np.ceil((high - origin) / SIDE_M).astype(int) + 2
        fine, blocked = _rasterise(scene.triangles, origin, (2 * rows, 2 * columns), SIDE_M / 2, robot_height)
        # Meshes are hollow, and the floor runs on inside their walls and cupboards.
        fine[~self._main_region(Grid(fine == FREE, origin, SIDE_M / 2))] = OCCUPIED
        self.grid = Grid(
            np.maximum.reduce([fine[y::2, x::2] for y in (0, 1) for x in (0, 1)]), origin, SIDE_M
        )
        """FREE where there is floor and the robot's height band is empty, else OCCUPIED."""
        outline = (fine != FREE) & binary_dilation(fine == FREE)
        self._outline, self._drops = (
            cKDTree(center_of(Grid(fine, origin, SIDE_M / 2), np.argwhere(cells)[:, ::-1]))
            for cells in (outline, outline & ~blocked)
        )

    def clearance_m(self, points: np.ndarray) -> np.ndarray:
        """From places on the floor to the nearest obstacle or drop. The least is exact where it decides a collision."""
        rough_m = self._outline.query(points)[0]
        if abs(rough_m.min() - self._radius) > 0.4 * SIDE_M:
            return rough_m
        exact_m = [_distance_m(self._triangles, point, self._height, 2 * self._radius) for point in points]
        return np.minimum(exact_m, self._drops.query(points)[0])

    @cached_property
    def room_m(self) -> np.ndarray:
        """Each cell's distance from the nearest occupied one, where the middle of the robot can get to."""
        gap_m = distance_transform_edt(self.grid.cells == FREE) * SIDE_M
        return gap_m * self._main_region(Grid(gap_m > self._radius + SIDE_M / 2, self.grid.origin, SIDE_M))

    @cached_property
    def reachable_floor(self) -> np.ndarray:
        """(N, 2) points, 0.1 m apart, that the robot's body could cover."""
        swept = distance_transform_edt(self.room_m == 0) * SIDE_M <= self._radius + 1e-6
        return center_of(self.grid, 2 * np.argwhere(swept[::2, ::2])[:, ::-1])

    def standing_places(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, 2) places with twice the robot's radius clear. A larger count extends a smaller one."""
        cells = np.argwhere(self.room_m >= min(2 * self._radius + SIDE_M, self.room_m.max()))[:, ::-1]
        return center_of(self.grid, cells[(rng.random(count) * len(cells)).astype(int)])

    def is_floor(self, points: np.ndarray) -> np.ndarray:
        return values_at(self.grid, points) == FREE

    def _main_region(self, mask: Grid) -> np.ndarray:
        regions = label(mask.cells)[0]
        votes = (
            regions
            if self._places is None
            else values_at(Grid(regions, mask.origin, mask.resolution), self._places)
        )
        if not (votes > 0).any():
            raise InputError("the world has no floor at z = 0 with room for the robot")
        return regions == np.bincount(votes[votes > 0]).argmax()


@jit()
def _rasterise(
    triangles: np.ndarray, origin: np.ndarray, shape: tuple[int, int], side: float, robot_height: float
) -> tuple[np.ndarray, np.ndarray]:
    floor, blocked = np.zeros(shape, np.bool_), np.zeros(shape, np.bool_)
    for corners in triangles:
        if corners[:, 2].max() < -_STEP_M or corners[:, 2].min() > robot_height:
            continue
        # Sweeping from the corner opposite the shortest side keeps the samples of a sliver few.
        sides = [np.sqrt(((corners[k - 1] - corners[k - 2]) ** 2).sum()) for k in range(3)]
        apex = np.argmin(np.array(sides))
        a, b, c = corners[apex], corners[apex - 1], corners[apex - 2]
        lines = math.ceil(1.5 * max(sides) / side) + 1
        for line in range(lines + 1):
            along = line / lines
            count = math.ceil(1.5 * along * sides[apex] / side) + 1
            for k in range(count + 1):
                u, v = along * k / count, along * (1 - k / count)
                z = a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])
                if -_STEP_M <= z <= robot_height:
                    column = int((a[0] + u * (b[0] - a[0]) + v * (c[0] - a[0]) - origin[0]) / side)
                    row = int((a[1] + u * (b[1] - a[1]) + v * (c[1] - a[1]) - origin[1]) / side)
                    (blocked if z > _STEP_M else floor)[row, column] = True
    return np.where(floor & ~blocked, np.int8(FREE), np.int8(OCCUPIED)), blocked


@jit()
def _distance_m(triangles: np.ndarray, point: np.ndarray, robot_height: float, most_m: float) -> float:
    """In the plan, to the nearest part of any triangle that is in the robot's band."""
    x, y = point
    for k in range(len(triangles)):
        xs, ys = (triangles[k, 0, 0], triangles[k, 1, 0], triangles[k, 2, 0]), triangles[k, :, 1]
        if min(xs) - most_m < x < max(xs) + most_m and ys.min() - most_m < y < ys.max() + most_m:
            corners = _clipped(_clipped(triangles[k].astype(np.float64), _STEP_M, 1), robot_height, -1)
            for n in range(len(corners)):
                (ax, ay, _), (bx, by, _) = corners[n - 1], corners[n]
                most_m = min(most_m, segment_distance(x - ax, y - ay, bx - ax, by - ay))
    return most_m


@jit()
def _clipped(corners: np.ndarray, z: float, side: int) -> np.ndarray:
    """The part of a convex polygon above `z`, or below it if `side` is -1."""
    kept, count = np.empty((len(corners) + 1, 3)), 0
    for n in range(len(corners)):
        a, b = corners[n - 1], corners[n]
        if (side * (a[2] - z) > 0) != (side * (b[2] - z) > 0):
            kept[count], count = a + (b - a) * ((z - a[2]) / (b[2] - a[2])), count + 1
        if side * (b[2] - z) > 0:
            kept[count], count = b, count + 1
    return kept[:count]
