"""A building as rasters seen from above, and its conversion from and to a scene's triangles."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import label, maximum_filter

from im2pano3d_ros.classes import ROOM_TYPES, UNLABELLED, Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.sim.scene import Scene, SceneBuilder

CELL_M = 0.05
CEILING_CM, LINTEL_CM, STEP_CM = 255, 205, 6
OUTDOORS, FLOOR, WALL, FURNITURE, DOORWAY = 0, 1, 2, 4, 8
"""Bits of `Building.kinds`."""

_OVERHEAD_M = 1.95
_WALL_CELLS = 5
"""A wall is counted up to this far from the rooms."""
_PRIORITY = np.array([0, 0, 4, 5, 2, 2, 2, 2, 2, 3, 2, 2, 1], np.uint8)
"""Which class names a cell that holds several. Among equals the highest does."""


@dataclass(eq=False)
class Building:
    """Each cell holds at most one solid thing, from `bottom_cm` to `top_cm`. The arrays are laid out as a `Grid`."""

    origin: np.ndarray
    labels: np.ndarray
    """uint8 class of the thing; FLOOR where there is none, and UNLABELLED outdoors."""
    bottom_cm: np.ndarray
    top_cm: np.ndarray
    """uint8, and 0 where there is nothing."""
    doorways: np.ndarray
    """bool, whether open or shut."""
    rooms: np.ndarray
    """int16 index into `room_types`."""
    room_types: np.ndarray
    """uint8 index into `ROOM_TYPES`. The first is UNLABELLED, for cells that are in no room."""

    @classmethod
    def empty(cls, low: np.ndarray, high: np.ndarray) -> "Building":
        origin = (np.floor(low / CELL_M) - 8) * CELL_M
        shape = tuple(np.ceil((high - origin) / CELL_M).astype(int)[::-1] + 8)
        zeros = (np.zeros(shape, kind) for kind in (np.uint8, np.uint8, bool, np.int16))
        return cls(origin, np.full(shape, UNLABELLED, np.uint8), *zeros, np.array([UNLABELLED], np.uint8))  # type: ignore[call-arg]

    def grid(self, cells: np.ndarray) -> Grid:
        return Grid(cells, self.origin, CELL_M)

    def paint(self, corners: np.ndarray, number: int) -> None:
        """Set `rooms` inside a polygon of (x, y)."""
        _fill(self.rooms, (corners - self.origin) / CELL_M, number)

    def add_room(self, room_type: str, corners: np.ndarray) -> None:
        self.paint(corners, len(self.room_types))
        self.room_types = np.append(self.room_types, np.uint8(ROOM_TYPES.index(room_type)))

    def obstacles(self, robot_height: float) -> np.ndarray:
        return (self.top_cm > STEP_CM) & (self.bottom_cm < 100 * robot_height)

    @property
    def structure(self) -> np.ndarray:
        """bool: walls, windows and doorways, as opposed to furniture."""
        return (self.labels == Label.WALL.value) | (self.labels == Label.WINDOW.value) | self.doorways

    def kinds(self, robot_height: float) -> np.ndarray:
        """uint8 truth for a robot. Floor is what connects to the largest open area, so a shut room is outdoors."""
        obstacles, structure, built = self.obstacles(robot_height), self.structure, self.labels != UNLABELLED
        inside = largest_region(built & ~(structure & obstacles))
        floor = largest_region(inside & ~obstacles)
        near = maximum_filter(inside, 2 * _WALL_CELLS + 1)
        parts = (floor, FLOOR), (structure & near & ~floor, WALL), (inside & ~floor & ~structure, FURNITURE)
        kinds = (self.doorways & near) * np.uint8(DOORWAY)
        for cells, bit in parts:
            kinds |= cells * np.uint8(bit)
        return kinds

    def scene(self) -> Scene:
        """Boxes for the simulated camera, between a floor and a ceiling."""
        builder, ceiling_m = SceneBuilder(), CEILING_CM / 100
        low, high = self.origin, self.origin + np.array(self.labels.shape[::-1]) * CELL_M
        builder.box((*low, -0.1), (*high, 0), Label.FLOOR)
        builder.box((*low, ceiling_m), (*high, ceiling_m + 0.1), Label.CEILING)
        codes = np.dstack([self.labels, self.bottom_cm, self.top_cm, self.top_cm]).view(np.uint32)[..., 0]
        for x0, y0, x1, y1 in _rectangles(np.where(self.top_cm > 0, codes, 0)):
            bottom, top = (
                (*(low + CELL_M * np.array([x0, y0])), self.bottom_cm[y0, x0] / 100),
                self.top_cm[y0, x0] / 100,
            )
            builder.box(bottom, (*(low + CELL_M * np.array([x1, y1])), top), self.labels[y0, x0])
        return builder.build()


def largest_region(mask: np.ndarray) -> np.ndarray:
    regions, count = label(mask)
    return regions == 1 + np.bincount(regions[::2, ::2].ravel(), minlength=count + 2)[1:].argmax()


def from_scene(scene: Scene) -> Building:
    """A scene whose floor is at z = 0. It has no rooms yet."""
    corners = scene.triangles.reshape(-1, 3)
    building = Building.empty(
        *(np.array([end(corners[:, 0]), end(corners[:, 1])]) for end in (np.min, np.max))
    )
    labels, bottom_cm, top_cm = building.labels, building.bottom_cm, building.top_cm
    found = np.zeros((3, *labels.shape), bool)
    bottom_cm[:] = CEILING_CM
    _project(scene.triangles, scene.face_class, building.origin, labels, bottom_cm, top_cm, found)
    floor, wall_overhead, door = found
    top_cm[top_cm > 100 * _OVERHEAD_M] = CEILING_CM
    lintel = wall_overhead & (top_cm == 0)
    labels[floor & (top_cm == 0)] = Label.FLOOR
    labels[lintel], bottom_cm[lintel], top_cm[lintel] = Label.WALL, LINTEL_CM, CEILING_CM
    building.doorways = door & wall_overhead
    labels[building.doorways] = Label.DOOR
    return building


@jit()
def _fill(raster: np.ndarray, corners: np.ndarray, value: int) -> None:
    """Set the cells whose centres are inside a polygon of (column, row)."""
    crossings = np.empty(len(corners))
    for row in range(max(int(corners[:, 1].min()), 0), min(int(corners[:, 1].max()) + 1, len(raster))):
        count = 0
        for k in range(len(corners)):
            x0, y0, x1, y1 = corners[k - 1, 0], corners[k - 1, 1], corners[k, 0], corners[k, 1]
            if (y0 <= row + 0.5) != (y1 <= row + 0.5):
                crossing, at = x0 + (x1 - x0) * (row + 0.5 - y0) / (y1 - y0), count
                while at and crossings[at - 1] > crossing:
                    crossings[at], at = crossings[at - 1], at - 1
                crossings[at], count = crossing, count + 1
        for k in range(0, count, 2):
            raster[row, max(int(crossings[k] + 0.5), 0) : max(int(crossings[k + 1] + 0.5), 0)] = value


@jit(fastmath=True)
def _project(
    triangles: np.ndarray,
    classes: np.ndarray,
    origin: np.ndarray,
    labels: np.ndarray,
    bottom_cm: np.ndarray,
    top_cm: np.ndarray,
    found: np.ndarray,
) -> None:
    """`found` takes three masks: floor, a wall overhead, and a door at any height."""

    def note(row: int, column: int, z: float, name: int, is_floor: bool, is_overhead: bool) -> None:
        found[2, row, column] |= name == Label.DOOR
        if is_floor or is_overhead:
            found[0 if is_floor else 1, row, column] |= is_floor or name == Label.WALL
            return
        z_cm, old = int(min(max(100 * z, 0), CEILING_CM)), labels[row, column]
        if old == UNLABELLED or _PRIORITY[name] + (z_cm > top_cm[row, column]) > _PRIORITY[old]:
            labels[row, column] = name
        bottom_cm[row, column] = min(bottom_cm[row, column], z_cm)
        top_cm[row, column] = max(top_cm[row, column], z_cm, 1)

    for number in range(len(triangles)):
        corners, name = triangles[number], classes[number]
        xs = [(corners[k, 0] - origin[0]) / CELL_M for k in range(3)]
        ys = [(corners[k, 1] - origin[1]) / CELL_M for k in range(3)]
        zs = corners[0, 2], corners[1, 2], corners[2, 2]
        is_floor, is_overhead = max(zs) < STEP_CM / 100, min(zs) > _OVERHEAD_M
        if (
            name == Label.CEILING
            or max(zs) < -STEP_CM / 100
            or (is_overhead and name != Label.WALL and name != Label.DOOR)
        ):
            continue
        for k in range(3):
            dx, dy, dz = xs[k] - xs[k - 1], ys[k] - ys[k - 1], zs[k] - zs[k - 1]
            steps = int(1.5 * math.hypot(dx, dy)) + 1
            for step in range(steps + 1):
                back = step / steps
                note(
                    int(ys[k] - back * dy),
                    int(xs[k] - back * dx),
                    zs[k] - back * dz,
                    name,
                    is_floor,
                    is_overhead,
                )
        area = (xs[1] - xs[0]) * (ys[2] - ys[0]) - (xs[2] - xs[0]) * (ys[1] - ys[0])
        if abs(area) < 1:
            continue
        for row in range(int(min(ys)), int(max(ys)) + 1):
            for column in range(int(min(xs)), int(max(xs)) + 1):
                x, y = column + 0.5 - xs[0], row + 0.5 - ys[0]
                u, v = (
                    (x * (ys[2] - ys[0]) - y * (xs[2] - xs[0])) / area,
                    (y * (xs[1] - xs[0]) - x * (ys[1] - ys[0])) / area,
                )
                if u >= 0 and v >= 0 and u + v <= 1:
                    note(
                        row,
                        column,
                        zs[0] + u * (zs[1] - zs[0]) + v * (zs[2] - zs[0]),
                        name,
                        is_floor,
                        is_overhead,
                    )


@jit()
def _rectangles(codes: np.ndarray) -> list[tuple[int, int, int, int]]:
    """(x0, y0, x1, y1) that tile the nonzero cells, each of one code. `codes` is erased."""
    found = []
    for y0 in range(codes.shape[0]):
        for x0 in range(codes.shape[1]):
            code = codes[y0, x0]
            if code:
                x1, y1 = x0 + 1, y0 + 1
                while x1 < codes.shape[1] and codes[y0, x1] == code:
                    x1 += 1
                while y1 < codes.shape[0] and (codes[y1, x0:x1] == code).all():
                    y1 += 1
                codes[y0:y1, x0:x1] = 0
                found.append((x0, y0, x1, y1))
    return found
