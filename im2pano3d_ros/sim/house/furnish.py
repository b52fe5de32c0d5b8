"""What goes into each kind of room, and where."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from im2pano3d_ros.sim.house import structure
from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.pieces import furniture, groups, objects
from im2pano3d_ros.sim.house.space import Piece, Space, about
from im2pano3d_ros.sim.house.untidy import add_belongings

Span = tuple[float, float]

# name: piece, width, depth, and whether it would cover a window
_BY_THE_WALL: dict[str, tuple[Piece, Span, Span, bool]] = {
    "cabinet": (furniture.cabinet, (0.45, 1.7), (0.35, 0.55), False),
    "wardrobe": (furniture.wardrobe, (0.8, 2.4), (0.45, 0.65), True),
    "shelves": (furniture.shelves, (0.6, 2.2), (0.26, 0.45), True),
    "racks": (furniture.shelves, (1.8, 4.5), (0.35, 0.6), True),
    "desk": (groups.workplace, (1.0, 1.9), (1.05, 1.3), False),
    "table": (furniture.table, (0.5, 1.6), (0.4, 0.8), False),
    "chair": (furniture.chair, (0.42, 0.5), (0.42, 0.5), False),
    "armchair": (furniture.sofa, (0.7, 1.05), (0.7, 0.9), False),
    "sofa": (furniture.sofa, (1.4, 2.5), (0.78, 1.0), False),
    "tv": (groups.tv_stand, (0.9, 1.9), (0.38, 0.5), True),
    "plant": (objects.plant, (0.4, 0.75), (0.4, 0.7), False),
    "lamp": (objects.lamp, (0.3, 0.42), (0.3, 0.42), False),
    "object": (objects.floor_object, (0.25, 0.65), (0.22, 0.5), False),
    "appliance": (furniture.appliance, (0.55, 0.8), (0.55, 0.65), False),
    "fridge": (furniture.fridge, (0.6, 0.95), (0.6, 0.75), True),
    "counter": (groups.counter, (0.9, 2.6), (0.55, 0.65), False),
    "toilet": (furniture.toilet, (0.37, 0.45), (0.62, 0.75), False),
    "basin": (furniture.basin, (0.5, 1.2), (0.42, 0.55), True),
    "bathtub": (furniture.bathtub, (1.45, 1.75), (0.7, 0.8), False),
    "shower": (furniture.shower, (0.8, 1.1), (0.8, 0.95), True),
    "stairs": (furniture.stairs, (2.4, 3.6), (0.8, 1.1), True),
}
_ON_THE_WALL: list[tuple[Piece, Span, Span, float]] = [
    (objects.picture, (0.25, 1.1), (0.02, 0.05), 6),
    (objects.picture, (1.3, 2.6), (0.02, 0.04), 0.8),
    (objects.wall_shelf, (0.5, 1.4), (0.18, 0.3), 1),
    (objects.hanging_cloth, (0.3, 0.6), (0.06, 0.14), 0.8),
    (objects.wall_tv, (0.8, 1.5), (0.05, 0.1), 0.4),
]
# How many of each stand by the walls of a room of 15 square metres, on average.
_EXTRAS = {
    "living room": {
        "cabinet": 0.7,
        "shelves": 0.7,
        "armchair": 0.5,
        "sofa": 0.2,
        "plant": 0.5,
        "lamp": 0.5,
        "desk": 0.1,
    },
    "bedroom": {
        "wardrobe": 0.85,
        "cabinet": 0.9,
        "desk": 0.45,
        "shelves": 0.4,
        "tv": 0.2,
        "chair": 0.3,
        "armchair": 0.2,
    },
    "kitchen": {"fridge": 1.1, "counter": 0.6, "wardrobe": 0.3, "appliance": 0.3, "shelves": 0.2},
    "dining room": {"cabinet": 0.8, "wardrobe": 0.2, "shelves": 0.3, "plant": 0.4, "chair": 0.3},
    "bathroom": {"cabinet": 0.6, "appliance": 0.5, "shower": 0.4},
    "hallway": {"stairs": 0.1, "cabinet": 0.35, "table": 0.15, "wardrobe": 0.12, "plant": 0.2, "chair": 0.15},
    "office": {
        "desk": 1.7,
        "shelves": 1.1,
        "cabinet": 0.9,
        "wardrobe": 0.3,
        "chair": 0.5,
        "sofa": 0.1,
        "plant": 0.2,
    },
    "garage": {"racks": 0.7, "shelves": 0.8, "counter": 0.5, "table": 0.5, "object": 2, "appliance": 0.4},
    "open office": {
        "desk": 0.8,
        "shelves": 0.4,
        "cabinet": 0.6,
        "wardrobe": 0.3,
        "appliance": 0.15,
        "plant": 0.2,
    },
    "shop": {"racks": 2.5, "counter": 0.2, "shelves": 0.5, "fridge": 0.1},
    "lounge": {
        "sofa": 0.5,
        "armchair": 0.4,
        "counter": 0.2,
        "shelves": 0.2,
        "plant": 0.4,
        "table": 0.3,
        "tv": 0.1,
    },
}


def furnish(space: Space, fullness: float) -> None:
    """Fill a room. `fullness` scales all but its main furniture."""
    rng, use, (width, depth) = space.rng, space.room.use, space.inside.size
    structure.add_blocks(space)
    if use in _MAIN and rng.random() < 0.96:
        _MAIN[use](space)
    wall_scale = fullness * (width + depth) / 7.8
    for name, count in (
        _EXTRAS[use] | {"object": _EXTRAS[use].get("object", 0.3 if use == "hallway" else 0.9)}
    ).items():
        for _ in range(about(rng, count * wall_scale)):
            _by_the_wall(space, name)
    for _ in range(about(rng, 1.8 * wall_scale)):
        piece, widths, depths, _ = rng.choices(_ON_THE_WALL, [entry[3] for entry in _ON_THE_WALL])[0]
        space.on_wall(piece, rng.uniform(*widths), rng.uniform(*depths))
    for _ in range(about(rng, fullness * width * depth / 30 * (use != "hallway"))):
        piece, widths, depths, _ = _BY_THE_WALL[
            rng.choice(["object", "object", "chair", "armchair", "table", "plant"])
        ]
        space.in_open(piece, rng.uniform(*widths), rng.uniform(*depths), askew=0.7)
    structure.add_overhead(space)
    if space.builder.mess:
        add_belongings(space)


def _by_the_wall(space: Space, name: str) -> bool:
    piece, widths, depths, tall = _BY_THE_WALL[name]
    access = 0.75 if space.room.use == "hallway" else 0.55
    return bool(
        space.against_wall(
            piece, space.rng.uniform(*widths), space.rng.uniform(*depths), tall=tall, access=access
        )
    )


def _living_room(space: Space) -> None:
    rng, area = space.rng, space.inside.area
    if space.builder.untidy(rng, 0.2):
        space.against_wall(furniture.corner_sofa, rng.uniform(2.1, 3.2), rng.uniform(1.45, 2.2))
    if area > 24 and rng.random() < 0.45:
        space.in_open(groups.sofa_corner, rng.uniform(2.2, 3.6), rng.uniform(1.8, 2.5))
        _by_the_wall(space, "tv")
    elif wall := space.against_wall(groups.sofa_corner, rng.uniform(1.8, 3.4), rng.uniform(1.7, 2.2)):
        space.against_wall(groups.tv_stand, rng.uniform(0.9, 2), 0.45, tall=True, facing=wall)
    else:
        _by_the_wall(space, "sofa")
        _by_the_wall(space, "tv")
    if space.builder.untidy(rng, 0.4):
        _by_the_wall(space, "sofa")
    if area > 20 and rng.random() < 0.6:
        _dining_room(space)


def _bedroom(space: Space) -> None:
    rng = space.rng
    width, length = rng.choice([1.4, 1.6, 1.85]), rng.uniform(2.0, 2.25)
    if rng.random() < 0.7 and space.against_wall(groups.bed_with_stands, width + 1, length):
        return
    if rng.random() < 0.5 and space.against_wall(furniture.bed, width, length):
        return
    for _ in range(1 + (space.inside.area > 13 and rng.random() < 0.4)):
        if rng.random() < 0.15:
            space.against_wall(furniture.bunk_bed, length, 0.95, tall=True)
        elif not space.against_wall(furniture.bed, 1.0, length):
            space.against_wall(_bed_sideways, length, 0.95)


def _bed_sideways(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    with b.at(0, 0, yaw=rng.choice([-1, 1]) * math.pi / 2):
        furniture.bed(b, rng, depth, width)


def _kitchen(space: Space) -> None:
    rng = space.rng
    for _ in range(rng.randint(1, 3)):
        for share in 0.99, 0.7, 0.45:
            width = min(max(rng.choice(space.inside.size) * share, 1.0), 5)
            if space.against_wall(groups.kitchen_run, width, 0.62, tall=rng.random() < 0.5, access=0.7):
                break
    if rng.random() < 0.35:
        space.in_open(groups.counter, rng.uniform(1.2, 2.4), rng.uniform(0.7, 1.1), margin=0.75, askew=0)
    if rng.random() < 0.6:
        _dining_room(space)


def _dining_room(space: Space) -> None:
    longest = min(max(space.inside.size) - 1.5, 2.2 + space.inside.area / 25)
    for width in space.rng.uniform(1.2, max(longest, 1.2)), 1.3, 0.85:
        if space.in_open(groups.dining_set, width, space.rng.uniform(1.45, 1.8), margin=0.5):
            return


def _bathroom(space: Space) -> None:
    if not (space.rng.random() < 0.6 and _by_the_wall(space, "bathtub")):
        _by_the_wall(space, "shower")
    _by_the_wall(space, "toilet")
    _by_the_wall(space, "basin")


def _garage(space: Space) -> None:
    if space.rng.random() < 0.5:
        space.in_open(furniture.car, 1.75, 4.2, margin=0.4, askew=0)
    else:
        _rows(space, furniture.table, space.rng.uniform(1.5, 3), 0.9)


def _rows(space: Space, piece: Piece, width: float, depth: float) -> None:
    """Repeat a piece on a grid with aisles, leaving some places empty."""
    rng, inside, turned = space.rng, space.inside, space.rng.random() < 0.5
    aisle, filled = rng.uniform(0.95, 2.2), rng.uniform(0.4, 1)
    span = (depth, width) if turned else (width, depth)
    counts = [int((inside.size[axis] - aisle - 0.8) / (span[axis] + aisle)) for axis in (0, 1)]
    for i in range(max(counts[0], 0) * max(counts[1], 0)):
        x = (inside.x0 + inside.x1) / 2 + (i % counts[0] - (counts[0] - 1) / 2) * (span[0] + aisle)
        y = (inside.y0 + inside.y1) / 2 + (i // counts[0] - (counts[1] - 1) / 2) * (span[1] + aisle)
        if rng.random() < filled:
            space.place(piece, x, y, turned * math.pi / 2, width, depth, 0.6)


def _open_office(space: Space) -> None:
    rng = space.rng
    piece, depth = rng.choice(
        [(groups.desk_island, 2.4), (groups.desk_island, 2.4), (groups.workplace, 1.15)]
    )
    if space.builder.untidy(rng, 0.25):
        piece, depth = groups.dining_set, rng.uniform(1.4, 1.9)
    _rows(space, piece, rng.uniform(1.4, 3.2), depth)
    _dining_room(space)


def _shop(space: Space) -> None:
    rng = space.rng
    racks = partial(furniture.shelves, height=rng.uniform(0.9, 2.1))
    _rows(space, racks, rng.uniform(1.2, 4.5), rng.uniform(0.66, 1.1))
    for _ in range(about(rng, space.inside.area / 35)):
        piece = rng.choice([groups.counter, furniture.table, furniture.shelves, groups.dining_set])
        space.in_open(piece, rng.uniform(1, 2.6), 1.5 if piece is groups.dining_set else 0.8, margin=0.8)


def _lounge(space: Space) -> None:
    for _ in range(about(space.rng, space.inside.area / 22)):
        space.rng.choice([_living_room, _dining_room, _dining_room])(space)


_MAIN: dict[str, Callable[[Space], None]] = {
    "living room": _living_room,
    "bedroom": _bedroom,
    "kitchen": _kitchen,
    "dining room": _dining_room,
    "bathroom": _bathroom,
    "garage": _garage,
    "open office": _open_office,
    "shop": _shop,
    "lounge": _lounge,
}
