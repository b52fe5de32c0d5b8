"""What living in a room adds to it, once its furniture stands."""

import math
from functools import partial
from random import Random

from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.library import FurnitureMesh
from im2pano3d_ros.sim.house.pieces import furniture, objects
from im2pano3d_ros.sim.house.plan import Rect
from im2pano3d_ros.sim.house.space import Space, about

# piece, widths, depths, and how many hang in a room of 15 square metres
_ON_THE_WALL = [
    (objects.picture, (0.3, 1.2), (0.015, 0.05), 0.6),
    (objects.wall_tv, (0.7, 1.6), (0.04, 0.16), 0.15),
    (objects.hanging_cloth, (0.3, 0.7), (0.08, 0.25), 0.3),
    (objects.radiator, (0.5, 1.6), (0.08, 0.15), 0.15),
    (objects.wall_relief, (0.6, 3.0), (0.01, 0.06), 0.5),
    (furniture.wall_cabinet, (0.5, 2.0), (0.28, 0.4), 0.12),
]
_BY_THE_WALL = {
    "large object": 5,
    "cabinet": 2,
    "shelves": 2,
    "table": 1,
    "plant": 1,
    "lamp": 1,
    "armchair": 0.5,
}
_IN_THE_OPEN = [
    (furniture.chair, (0.42, 0.55), (0.42, 0.55)),
    (furniture.office_chair, (0.52, 0.68), (0.52, 0.68)),
    (furniture.sofa, (0.7, 1.0), (0.7, 0.9)),
    (furniture.table, (0.7, 1.8), (0.6, 0.9)),
    (furniture.low_table, (0.5, 1.1), (0.45, 0.6)),
]
_SPARSE = {"hallway": 0.3, "bathroom": 0.6}


def add_belongings(space: Space) -> None:
    b, rng, (width, depth) = space.builder, space.rng, space.inside.size
    per_wall = (width + depth) / 7.8 * b.mess * _SPARSE.get(space.room.use, 1)
    for _ in range(about(rng, (width + depth) / (9 if space.room.use == "hallway" else 28))):
        space.against_wall(furniture.shut_door, rng.uniform(0.75, 1.1), 0.04, tall=True, access=0.9)
    for _ in range(about(rng, b.mess * width * depth / 14) * (space.room.use not in _SPARSE)):
        piece, widths, depths = rng.choice(_IN_THE_OPEN)
        space.in_open(piece, rng.uniform(*widths), rng.uniform(*depths), margin=0.3, askew=0.5)
    for piece, widths, depths, count in _ON_THE_WALL:
        for _ in range(about(rng, count * per_wall)):
            space.on_wall(piece, rng.uniform(*widths), rng.uniform(*depths))
    for kind in rng.choices(list(_BY_THE_WALL), list(_BY_THE_WALL.values()), k=about(rng, 1.2 * per_wall)):
        if (mesh := b.choose(rng, kind)) and mesh.size_m[2] < space.ceiling_z:
            space.against_wall(
                partial(_as_modelled, mesh), *mesh.size_m[:2], tall=mesh.size_m[2] > 1, access=0.3
            )
    for _ in range(about(rng, 0.6 * per_wall)):
        if mesh := b.choose(rng, rng.choice(["hanging object", "hanging object", "hanging shelves"])):
            space.on_wall(partial(_as_modelled, mesh), *mesh.size_m[:2])
    for _ in range(about(rng, 2 * per_wall)):
        _drop_something(space)


def _as_modelled(mesh: FurnitureMesh, b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    b.solid(mesh.name, (0, 0, mesh.elevation_m), mesh.size_m, mesh.label, colors.cloth(rng))
    if mesh.kind == "shelves":
        objects.goods(b, rng, *mesh.size_m)


def _drop_something(space: Space) -> None:
    """Bags, boxes and shoes gather at the foot of walls and furniture, whether or not they are in the way."""
    b, rng, inside = space.builder, space.rng, space.inside
    beside = rng.choice([inside.grown(-0.3), *(rect.grown(0.1) for rect in space.obstacles[-6:])])
    x, y = rng.uniform(beside.x0, beside.x1), rng.uniform(beside.y0, beside.y1)
    x, y = rng.choice([(beside.x0, y), (beside.x1, y), (x, beside.y0), (x, beside.y1)])
    if inside.grown(-0.25).overlaps(Rect(x, y, x, y)):
        width, depth = rng.uniform(0.2, 0.6), rng.uniform(0.2, 0.45)
        with b.at(x, y, yaw=rng.uniform(0, math.tau)):
            rng.choice([objects.floor_object, objects.heap])(b, rng, width, depth)
        space.obstacles.append(Rect.around(x, y, *[math.hypot(width, depth)] * 2))
