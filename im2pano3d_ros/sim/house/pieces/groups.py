"""Furniture that people keep together. Each group is a `Piece`."""

import math
from random import Random

from im2pano3d_ros.classes import Label
from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.pieces import furniture, objects


def bed_with_stands(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    furniture.bed(b, rng, width - 1.0, depth)
    height, lit, seed = rng.uniform(0.45, 0.7), rng.random() < 0.6, rng.random()
    for side in -1, 1:
        with b.at(side * (width / 2 - 0.23), 0.21 - depth / 2):
            furniture.cabinet(b, Random(seed), 0.44, 0.4, height)
            if lit:
                with b.at(0, 0, height):
                    objects.lamp(b, rng, 0.25, 0.25, 0.48)


def sofa_corner(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A sofa at the back, a low table before it, and perhaps more seats beside that."""
    seed, deep = rng.random(), rng.uniform(0.8, 1.0)
    with b.at(0, (deep - depth) / 2):
        furniture.sofa(b, Random(seed), min(width, rng.uniform(1.8, 3.2)), deep)
    flanked = width > 2.6 and depth > 1.8
    with b.at(0, depth / 2 - 0.32):
        furniture.low_table(b, rng, min(rng.uniform(0.7, 1.3), width - 1.9 * flanked), rng.uniform(0.5, 0.64))
    for side in [-1, 1][: flanked * rng.randint(1, 2)]:
        with b.at(side * (width / 2 - 0.43), deep / 2, yaw=side * math.pi / 2):
            furniture.sofa(b, Random(seed), depth - deep - 0.05, 0.85)


def tv_stand(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    height = rng.uniform(0.38, 0.85)
    furniture.cabinet(b, rng, width, depth, height)
    objects.screen(b, rng, min(width, rng.uniform(0.7, 1.5)), -0.05, height)


def dining_set(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A table with chairs down both long sides."""
    ends = width > 2.2 and rng.random() < 0.4
    length, across = width - 0.7 * ends, depth - 0.7
    furniture.table(b, rng, length, across)
    seats, seed = max(1, int(length / 0.62)), rng.random()
    seat, side_m = (furniture.office_chair, 0.58) if b.untidy(rng, 0.2) else (furniture.chair, 0.44)
    places = [
        (length * ((i + 0.5) / seats - 0.5), side * across / 2, side)
        for i in range(seats)
        for side in (-1, 1)
    ]
    poses = [(x, y + side * rng.uniform(-0.1, 0.12), (1 + side) * math.pi / 2) for x, y, side in places]
    poses += [(side * (length / 2 + 0.08), 0, side * math.pi / 2) for side in (-1, 1) if ends]
    for x, y, yaw in poses:
        if rng.random() < 0.92:
            with b.at(x, y, yaw=yaw + rng.gauss(0, 0.7 if b.untidy(rng, 0.25) else 0.12)):
                seat(b, Random(seed), side_m, side_m)
                objects.coat_on_chair(b, rng)


def workplace(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A desk at the back, and its chair."""
    top = depth - 0.45
    with b.at(0, -0.225):
        furniture.table(b, rng, width, top, 0.74)
        if rng.random() < 0.7:
            objects.screen(b, rng, rng.uniform(0.45, 0.7), 0.18 - top / 2, 0.74)
            for side in -1, 1:
                if width > 1.3 and b.untidy(rng, 0.35):
                    with b.at(side * 0.55, 0.26 - top / 2, yaw=side * rng.uniform(0.1, 0.6)):
                        objects.screen(b, rng, rng.uniform(0.4, 0.56), 0, 0.74)
        if b.untidy(rng, 0.4):
            with b.at(0.3 - width / 2, 0):
                objects.floor_object(b, rng, 0.25, 0.4)
        if width > 1.2 and rng.random() < 0.5:
            b.solid(
                "box", (width / 2 - 0.27, 0, 0.02), (0.42, top * 0.85, 0.62), Label.CABINET, colors.wood(rng)
            )
    with b.at(rng.uniform(-0.2, 0.1), depth / 2 - rng.uniform(0.3, 0.5), yaw=math.pi + rng.gauss(0, 0.5)):
        rng.choice([furniture.office_chair, furniture.office_chair, furniture.chair])(b, rng, 0.52, 0.52)
        objects.coat_on_chair(b, rng)


def desk_island(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """Two rows of desks that face each other."""
    desks = max(1, round(width / 1.5))
    for side in -1, 1:
        for i in range(desks):
            with b.at(width * ((i + 0.5) / desks - 0.5), side * depth / 4, yaw=(1 - side) * math.pi / 2):
                workplace(b, rng, width / desks, depth / 2)
    if rng.random() < 0.4:
        b.solid("box", (0, 0, 0), (width, 0.05, rng.uniform(1.1, 1.6)), Label.FURN, colors.cloth(rng))


def counter(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    b.solid("box", (0, -0.03, 0), (width, depth - 0.06, 0.87), Label.CABINET, colors.wood(rng))
    b.solid("box", (0, 0, 0.87), (width, depth, 0.04), Label.CABINET, colors.wood(rng))
    objects.clutter(b, rng, width, depth, 0.91)


def kitchen_run(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    counter(b, rng, width, depth)
    b.solid(
        "box",
        (rng.uniform(-0.5, 0.5) * (width - 0.6), 0.01, 0.05),
        (0.6, depth, 0.88),
        Label.OBJS,
        colors.paint(rng),
    )
    if rng.random() < 0.85:
        span = width * rng.choice([1, 1, rng.uniform(0.4, 0.9)])
        at = ((width - span) / 2 * rng.choice([-1, 1]), 0.17 - depth / 2, rng.uniform(1.35, 1.55))
        b.solid("box", at, (span, 0.34, rng.uniform(0.6, 0.9)), Label.CABINET, colors.wood(rng))
