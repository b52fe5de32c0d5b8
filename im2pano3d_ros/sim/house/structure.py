"""The parts of a room's shell that its plan does not show."""

import math
from itertools import pairwise
from random import Random

from im2pano3d_ros.classes import Label
from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.pieces import furniture
from im2pano3d_ros.sim.house.space import Space, about


def add_blocks(space: Space) -> None:
    """Chimney breasts, ducts, built-in cupboards, cut corners and columns."""
    rng, (width, depth), top = space.rng, space.inside.size, space.ceiling_z

    def block(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
        b.solid("box", (0, 0, 0), (width, depth, top), Label.WALL, colors.paint(rng))

    def duct(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
        with b.at(0, -0.045):
            block(b, rng, width, depth + 0.09)

    if space.builder.mess:
        _off_square(space)
    for _ in range(about(rng, (width + depth) / 16)):
        size = rng.choice([(0.3, 0.3), (0.6, 0.35), (1.3, 0.35), (1.6, 0.7), (width / 3, depth / 3)])
        space.against_wall(duct, *(side * rng.uniform(0.7, 1.3) for side in size), tall=True, access=0.9)
    if min(width, depth) > 3 and rng.random() < 0.1:
        _cut_corner(space, rng.uniform(0.7, min(width, depth) / 2.5))
    if width * depth > 45 and rng.random() < 0.55:
        for _ in range(about(rng, width * depth / 55)):
            thin = rng.random() < 0.5
            size = (rng.uniform(1.2, 4), 0.14) if thin else (rng.uniform(0.25, 0.7),) * 2
            space.in_open(
                furniture.partition if thin and rng.random() < 0.4 else block, *size, margin=1.0, askew=0.05
            )


def _off_square(space: Space) -> None:
    """Perhaps a wall that runs at a slant, or bows, from one end of a straight one to the other."""
    rng, top = space.rng, space.ceiling_z
    if min(space.inside.size) < 2.6 or not space.walls or rng.random() > 0.3:
        return
    bow = rng.choice([1, 1, 1, 2.5])

    def wall(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
        color, side, steps = colors.paint(rng), rng.choice([-1, 1]), 1 if bow == 1 else 7
        points = [
            (side * width * (i / steps - 0.5), depth * ((i / steps) ** bow - 0.5)) for i in range(steps + 1)
        ]
        for (x0, y0), (x1, y1) in pairwise([*points, (side * width / 2, -depth / 2)]):
            size = (math.hypot(x1 - x0, y1 - y0) + 0.02, 0.04, top)
            b.solid(
                "box",
                ((x0 + x1) / 2, (y0 + y1) / 2, 0),
                size,
                Label.WALL,
                color,
                math.atan2(y1 - y0, x1 - x0),
            )

    face = rng.choice(space.walls)
    if (length := face.end - face.start - 0.01) > 1.5:
        depth = min(length * rng.uniform(0.1, 0.6), min(space.inside.size) / 2.5)
        space.against_wall(wall, length, depth, tall=True, access=0.9)


def _cut_corner(space: Space, side_m: float) -> None:
    rng, inside = space.rng, space.inside
    dx, dy = rng.choice([-1, 1]), rng.choice([-1, 1])

    def diagonal(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
        size = (width * math.sqrt(2), 0.04, space.ceiling_z)
        b.solid("box", (0, 0, 0), size, Label.WALL, colors.paint(rng), -dx * dy * math.pi / 4)

    space.place(
        diagonal, inside[1 + dx] - dx * side_m / 2, inside[2 + dy] - dy * side_m / 2, 0, side_m, side_m, 0
    )


def add_overhead(space: Space) -> None:
    """Lights, beams and sloping ceilings, all above head height."""
    b, rng, (width, depth), top = space.builder, space.rng, space.inside.size, space.ceiling_z
    with b.at((space.inside.x0 + space.inside.x1) / 2, (space.inside.y0 + space.inside.y1) / 2):
        shape, drop = (
            rng.choice(["cylinder", "cone", "ball", "box"]),
            rng.choice([0.06, 0.12, min(0.7, top - 2.05)]),
        )
        across, along = max(1, int(width / 3.2)), max(1, int(depth / 3.2))
        for i in range(across * along * (rng.random() < 0.65)):
            at = (
                width * ((i % across + 0.5) / across - 0.5),
                depth * ((i // across + 0.5) / along - 0.5),
                top - drop,
            )
            if (mesh := b.choose(rng, "ceiling lamp")) and top - mesh.size_m[2] > 2.0:
                b.solid(mesh.name, (*at[:2], top - mesh.size_m[2]), mesh.size_m, mesh.label, colors.WHITE)
                continue
            b.solid(
                shape, at, (1.2 if shape == "box" else 0.4, 0.4, min(drop, 0.22)), Label.OBJS, colors.WHITE
            )
        turns = rng.randrange(4)
        width, depth = (depth, width) if turns % 2 else (width, depth)
        style, headroom = rng.random(), top - 2.1
        with b.at(0, 0, yaw=turns * math.pi / 2):
            if style < 0.1:
                beams, drop = max(1, int(depth / rng.uniform(1, 4))), min(rng.uniform(0.12, 0.45), headroom)
                for i in range(beams):
                    at = (0, depth * ((i + 0.5) / beams - 0.5), top - drop)
                    b.solid("box", at, (width, 0.25, drop), Label.WALL, colors.WHITE)
            elif style < 0.18:
                run, drop = rng.uniform(0.3, 1.0), min(rng.uniform(0.2, 0.5), headroom)
                b.solid(
                    "box", (0, (depth - run) / 2, top - drop), (width, run, drop), Label.CEILING, colors.WHITE
                )
            elif style < 0.23:
                run = depth * rng.uniform(0.3, 1)
                at, size = (
                    (0, (run - depth) / 2, top - headroom / 2),
                    (width, math.hypot(run, headroom), 0.02),
                )
                b.solid("box", at, size, Label.CEILING, colors.WHITE, tilt=math.atan2(headroom, run))
