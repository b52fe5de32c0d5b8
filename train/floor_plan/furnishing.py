"""Furnishes rooms of any shape with boxes, from bare to as crowded as a lived-in home."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, maximum_filter, minimum_filter, uniform_filter

from im2pano3d_ros.classes import ROOM_TYPES, UNLABELLED, Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.sim.quick.building import CEILING_CM, CELL_M, Building, largest_region

Span = tuple[float, float]
_OPEN, _WALKWAY, _TAKEN = 0, 1, 2
_ATTEMPTS = 10


class _Piece(NamedTuple):
    """Sizes are in metres."""

    label: Label
    width: Span
    depth: Span
    top: Span
    by_wall: float = 1.0
    """The chance that it stands against a wall."""
    access: float = 0.55
    """What is kept clear in front of it, or all round it if it stands free."""


_PIECES = {
    "double bed": _Piece(Label.BED, (1.4, 1.9), (2.0, 2.2), (0.45, 0.7), access=0.4),
    "single bed": _Piece(Label.BED, (1.9, 2.1), (0.85, 1.1), (0.4, 0.65)),
    "sofa": _Piece(Label.SOFA, (1.4, 2.8), (0.8, 1.05), (0.7, 0.95), 0.75, 0.4),
    "armchair": _Piece(Label.SOFA, (0.7, 1.0), (0.7, 0.95), (0.7, 1.0), 0.6, 0.3),
    "dining table": _Piece(Label.TABLE, (0.9, 2.2), (0.75, 1.1), (0.72, 0.78), 0.2, 0.7),
    "low table": _Piece(Label.TABLE, (0.5, 1.2), (0.45, 0.8), (0.38, 0.55), 0.3, 0.35),
    "desk": _Piece(Label.TABLE, (1.0, 2.0), (0.6, 0.85), (0.72, 0.78), 0.8, 0.8),
    "chair": _Piece(Label.CHAIR, (0.4, 0.6), (0.4, 0.6), (0.8, 1.0), 0.6, 0.2),
    "tv": _Piece(Label.CABINET, (0.9, 2.0), (0.35, 0.5), (0.4, 0.7)),
    "cabinet": _Piece(Label.CABINET, (0.4, 1.8), (0.35, 0.6), (0.5, 1.3)),
    "wardrobe": _Piece(Label.CABINET, (0.8, 3.0), (0.5, 0.65), (1.8, 2.4)),
    "counter": _Piece(Label.CABINET, (1.2, 3.8), (0.58, 0.65), (0.86, 0.94), 0.9, 0.75),
    "shelves": _Piece(Label.FURN, (0.6, 2.4), (0.28, 0.45), (0.9, 2.2)),
    "racks": _Piece(Label.FURN, (1.5, 4.5), (0.5, 1.0), (1.1, 2.2), 0.3, 0.9),
    "fridge": _Piece(Label.FURN, (0.6, 0.9), (0.6, 0.75), (0.85, 1.9)),
    "bath": _Piece(Label.FURN, (0.8, 1.75), (0.7, 0.9), (0.45, 0.6), access=0.45),
    "toilet": _Piece(Label.FURN, (0.38, 0.7), (0.45, 0.7), (0.7, 0.9), access=0.4),
    "clutter": _Piece(Label.OBJS, (0.15, 0.7), (0.15, 0.55), (0.2, 1.4), 0.8, 0.25),
    "duct": _Piece(Label.WALL, (0.25, 1.4), (0.15, 0.6), (2.6, 2.6), access=0.8),
    "column": _Piece(Label.WALL, (0.25, 0.6), (0.25, 0.6), (2.6, 2.6), 0, 1.0),
}
# For each room type: what it nearly always has, and how many more things stand in each 15 square metres.
_CONTENTS: dict[str, tuple[tuple[str, ...], dict[str, float]]] = {
    "living room": (
        ("sofa", "tv", "dining table", "low table"),
        {
            "sofa": 0.25,
            "armchair": 0.5,
            "cabinet": 0.9,
            "shelves": 0.6,
            "desk": 0.15,
            "chair": 0.4,
            "wardrobe": 0.15,
        },
    ),
    "kitchen": (("counter", "counter", "fridge"), {"counter": 1.5, "dining table": 0.7, "cabinet": 0.7}),
    "bedroom": (
        ("double bed", "wardrobe"),
        {"cabinet": 1.6, "desk": 0.5, "shelves": 0.5, "chair": 0.4, "tv": 0.2},
    ),
    "dining room": (("dining table",), {"dining table": 0.4, "cabinet": 0.9, "shelves": 0.3, "chair": 0.4}),
    "bathroom": (("bath", "toilet", "toilet"), {"cabinet": 1.2, "toilet": 0.6, "fridge": 0.4}),
    "hallway": ((), {"cabinet": 0.4, "wardrobe": 0.15, "shelves": 0.15, "chair": 0.15}),
    "office": (
        ("desk",),
        {"desk": 1.2, "shelves": 0.8, "cabinet": 0.7, "dining table": 0.2, "chair": 0.3, "sofa": 0.06},
    ),
    "garage": ((), {"racks": 1.2, "shelves": 1.5, "counter": 0.3, "clutter": 1.5}),
}


def strip(building: Building) -> None:
    """Take all the furniture out."""
    loose = (building.labels != UNLABELLED) & ~building.structure
    building.labels[loose], building.top_cm[loose] = Label.FLOOR, 0


def furnish(building: Building, rng: Random, fullness: float) -> None:
    """`fullness` is 0 for ducts and columns alone, 1 for a tidy home, and 3 for a crowded one."""
    # A lintel marks a passage, but a cornice, which hugs its wall, does not.
    passages = (building.top_cm > 0) & ~maximum_filter(building.obstacles(1.0), 7) & building.structure
    state = maximum_filter(passages, 23) * np.uint8(_WALKWAY)
    state[building.obstacles(1.0) | (building.labels == UNLABELLED)] = _TAKEN
    draws = np.random.default_rng(rng.getrandbits(32))
    for room, window in enumerate(find_objects(building.rooms), start=1):
        if window is None:
            continue
        area_m2 = np.count_nonzero(building.rooms[window] == room) * CELL_M**2
        bounds = window[1].start, window[0].start, window[1].stop, window[0].stop
        for name in _shopping_list(rng, ROOM_TYPES[building.room_types[room]], area_m2, fullness):
            piece = _PIECES[name]
            size = rng.uniform(*piece.width) / CELL_M, rng.uniform(*piece.depth) / CELL_M
            by_wall = rng.random() < piece.by_wall
            askew = rng.random() < (0.6 if name in ("clutter", "chair", "armchair") else 0.08 * (not by_wall))
            access = piece.access / CELL_M
            tries = draws.random((_ATTEMPTS, 4))
            x, y, yaw = _find_place(state, building.rooms, room, bounds, size, access, by_wall, tries)
            if x >= 0:
                pose = x, y, yaw + askew * rng.uniform(-0.7, 0.7)
                boxes = _boxes(rng, name, *size, access, by_wall)
                _stand(building.labels, building.bottom_cm, building.top_cm, state, pose, boxes)


def as_laser_map(building: Building, rng: np.random.Generator) -> Building:
    """The building as it looks when extruded from a low laser's map: ragged, and with every obstacle a wall."""
    open_floor = (building.labels != UNLABELLED) & ~building.obstacles(rng.choice([0.25, 1.0]))
    rows, columns = open_floor.shape
    noise = rng.standard_normal((rows // 3 + 1, columns // 3 + 1), np.float32).repeat(3, 0).repeat(3, 1)
    blurred = uniform_filter(open_floor + rng.uniform(0.05, 0.35) * noise[:rows, :columns], 3)
    open_floor &= blurred > rng.uniform(0.5, 0.75)
    open_floor = largest_region(maximum_filter(minimum_filter(open_floor, 5), 5))
    labels = np.where(open_floor, np.uint8(Label.FLOOR), np.uint8(Label.WALL))
    top_cm = ~open_floor * np.uint8(CEILING_CM)
    rest = np.zeros_like(open_floor), building.rooms, building.room_types
    return Building(building.origin, labels, np.zeros_like(top_cm), top_cm, *rest)


def _shopping_list(rng: Random, room_type: str, area_m2: float, fullness: float) -> list[str]:
    names = ["duct"] * int(rng.random() ** 2 * (1.2 + area_m2 / 25))
    names += ["column"] * int(area_m2 / 60 * (rng.random() < 0.3))
    if fullness:
        main, extras = _CONTENTS[room_type]
        names += [name for name in main if rng.random() < 0.9]
        if "double bed" in names and rng.random() < (0.7 if area_m2 < 10 else 0.2):
            names[names.index("double bed")] = "single bed"
        # Most things stand by the walls, which grow more slowly than the floor.
        scale = fullness * (area_m2 / 15) ** 0.8 * rng.uniform(0.6, 1.4)
        for name, count in ({"clutter": 0.5 if room_type == "hallway" else 1.5} | extras).items():
            names += [name] * int(count * scale + rng.random())
    return sorted(names, key=lambda name: name == "clutter")


def _boxes(rng: Random, name: str, width: float, depth: float, access: float, by_wall: bool) -> np.ndarray:
    """Rows of x, y, width and depth in cells, bottom and top in metres, and class. The front is towards +y."""
    piece = _PIECES[name]
    top = rng.uniform(*piece.top)
    walkway = (0, access / 2, width, depth + access) if by_wall else (0, 0, width + access, depth + access)
    boxes: list[tuple[float, ...]] = [(*walkway, 0, 0, Label.FLOOR)]
    if piece.label == Label.TABLE:
        boxes.append((0, 0, width, depth, top - 0.08, top, piece.label))
        boxes += [
            (x * (width / 2 - 1), y * (depth / 2 - 1), 1.2, 1.2, 0, top, piece.label)
            for x in (-1, 1)
            for y in (-1, 1)
        ]
        seats = {"desk": 1, "dining table": max(int(width / 12), 1)}.get(name, 0)
        for side in (1,) if by_wall or name == "desk" else (-1, 1):
            for seat in (seat for seat in range(seats) if rng.random() < 0.85):
                x, y = width * ((seat + 0.5) / seats - 0.5), side * (depth / 2 + rng.uniform(-1, 5))
                boxes += [
                    (x, y, 9, 9, 0.38, 0.47, Label.CHAIR),
                    (x, y + 4 * side, 9, 1.5, 0, 0.9, Label.CHAIR),
                ]
    elif piece.label in (Label.SOFA, Label.CHAIR):
        boxes += [
            (0, 0, width, depth, 0, 0.45, piece.label),
            (0, -0.4 * depth, width, 0.2 * depth, 0, top, piece.label),
        ]
        if name == "sofa" and rng.random() < 0.25:
            boxes.append((rng.choice([-1, 1]) * (width / 2 - 8), depth / 2 + 6, 16, 14, 0, 0.45, piece.label))
    else:
        boxes.append((0, 0, width, depth, 0, top, piece.label))
    if name == "tv":
        boxes.append((0, 0, 0.7 * width, 2, 0, top + 0.65, Label.TV))
    if name == "double bed":
        boxes += [
            (x * (width / 2 + 5), 4 - depth / 2, 9, 8, 0, 0.55, Label.CABINET)
            for x in (-1, 1)
            if rng.random() < 0.7
        ]
    return np.array(boxes, float)


@jit()
def _is_clear(
    state: np.ndarray, pose: tuple[float, float, float], width: float, depth: float, most: int
) -> bool:
    """Whether no cell of a rectangle has a state above `most`."""
    cos, sin, across, along = math.cos(pose[2]), math.sin(pose[2]), int(width / 2) + 1, int(depth / 2) + 1
    for i in range(across + 1):
        for j in range(along + 1):
            u, v = (width - 1) * (i / across - 0.5), (depth - 1) * (j / along - 0.5)
            x, y = pose[0] + cos * u - sin * v, pose[1] + sin * u + cos * v
            if not (0 <= x < state.shape[1] and 0 <= y < state.shape[0]) or state[int(y), int(x)] > most:
                return False
    return True


@jit()
def _find_place(
    state: np.ndarray,
    rooms: np.ndarray,
    room: int,
    bounds: tuple[int, int, int, int],
    size: tuple[float, float],
    access: float,
    by_wall: bool,
    tries: np.ndarray,
) -> tuple[float, float, float]:
    """The column, row and yaw of a piece's middle, or a negative column. Each try is four random numbers."""
    width, depth = size
    for k in range(len(tries)):
        x = int(bounds[0] + tries[k, 0] * (bounds[2] - bounds[0])) + 0.5
        y = int(bounds[1] + tries[k, 1] * (bounds[3] - bounds[1])) + 0.5
        yaw = int(4 * tries[k, 2]) * math.pi / 2
        ahead_x, ahead_y = -round(math.sin(yaw)), round(math.cos(yaw))
        if rooms[int(y), int(x)] != room or state[int(y), int(x)] == _TAKEN:
            continue
        if not by_wall:
            if _is_clear(state, (x, y, yaw), width, depth, _OPEN) and _is_clear(
                state, (x, y, yaw), width + 2 * access, depth + 2 * access, _WALKWAY
            ):
                return x, y, yaw
            continue
        while rooms[int(y), int(x)] == room and state[int(y), int(x)] != _TAKEN:
            x, y = x - ahead_x, y - ahead_y
        if state[int(y), int(x)] != _TAKEN:
            continue
        x, y = x + ahead_x * (depth + 1.1) / 2, y + ahead_y * (depth + 1.1) / 2
        if not _is_clear(state, (x, y, yaw), width, depth, _OPEN):
            continue
        # Half of all pieces are pushed sideways, into a corner or up to a neighbour.
        push = 0 if tries[k, 3] < 0.5 else 1 if tries[k, 3] < 0.75 else -1
        for _ in range(30 * abs(push)):
            if _is_clear(state, (x + push * ahead_y, y - push * ahead_x, yaw), width, depth, _OPEN):
                x, y = x + push * ahead_y, y - push * ahead_x
        reach = (depth + access) / 2
        if _is_clear(state, (x + ahead_x * reach, y + ahead_y * reach, yaw), width, access, _WALKWAY):
            return x, y, yaw
    return -1.0, -1.0, 0.0


@jit()
def _stand(
    labels: np.ndarray,
    bottom_cm: np.ndarray,
    top_cm: np.ndarray,
    state: np.ndarray,
    pose: tuple[float, float, float],
    boxes: np.ndarray,
) -> None:
    """Draw `_boxes` wherever there is no wall. One of no height is a walkway."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for box in boxes:
        x, y = pose[0] + cos * box[0] - sin * box[1], pose[1] + sin * box[0] + cos * box[1]
        half_x, half_y = (
            (abs(cos) * box[2] + abs(sin) * box[3]) / 2,
            (abs(sin) * box[2] + abs(cos) * box[3]) / 2,
        )
        for row in range(max(int(y - half_y), 0), min(int(y + half_y) + 1, state.shape[0])):
            for column in range(max(int(x - half_x), 0), min(int(x + half_x) + 1, state.shape[1])):
                dx, dy = column + 0.5 - x, row + 0.5 - y
                if abs(cos * dx + sin * dy) > box[2] / 2 or abs(cos * dy - sin * dx) > box[3] / 2:
                    continue
                if box[5] == 0:
                    state[row, column] = max(state[row, column], _WALKWAY)
                elif labels[row, column] != UNLABELLED and top_cm[row, column] < min(
                    100 * box[5] + 1, CEILING_CM
                ):
                    labels[row, column], state[row, column] = box[6], _TAKEN
                    bottom_cm[row, column], top_cm[row, column] = 100 * box[4], min(100 * box[5], CEILING_CM)
