"""Small things, and things that hang on walls. Those with a width and depth are `Piece`s."""

from random import Random

from im2pano3d_ros.classes import Label
from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.house.builder import HouseBuilder


def clutter(b: HouseBuilder, rng: Random, width: float, depth: float, z: float, per_m2: float = 4) -> None:
    """Scatter books, pots and the like over a surface."""
    per_m2 *= 1 + 1.5 * b.mess
    for _ in range(min(int(width * depth * per_m2 * 2 * rng.random() ** 2 + rng.random()), 10)):
        size = (
            rng.uniform(0.07, 0.35),
            rng.uniform(0.07, min(0.3, depth)),
            rng.choice([0.04, 0.12, 0.2, 0.35]),
        )
        at = ((width - size[0]) * (rng.random() - 0.5), (depth - size[1]) * (rng.random() - 0.5), z)
        shape = rng.choice(["box", "box", "box", "cylinder", "ball", "cone"])
        if b.library and rng.random() < 0.5 and (mesh := b.choose(rng, "small object")):
            shape, size = mesh.name, mesh.size_m
        b.solid(shape, at, size, Label.OBJS, colors.cloth(rng), rng.gauss(0, 0.3))


def goods(b: HouseBuilder, rng: Random, width: float, depth: float, height: float, levels: int = 0) -> None:
    """Rows of books, files and boxes, to fill shelves of that size."""
    levels, fill = levels or max(1, round(height / 0.38)), rng.uniform(0.4, 1.2)
    label, pitch = rng.choice([Label.OBJS, Label.FURN, Label.FURN]), (height - 0.08) / levels
    runs = min(max(1, round(width / 0.28)), 7)
    for level in range(levels):
        for run in range(runs):
            if rng.random() < fill:
                size = (
                    width / runs * rng.uniform(0.6, 1),
                    depth * rng.uniform(0.5, 0.95),
                    pitch * rng.uniform(0.35, 0.85),
                )
                at = ((width - 0.08) * ((run + 0.5) / runs - 0.5), 0, 0.08 + level * pitch)
                b.solid("box", at, size, label, colors.cloth(rng), rng.gauss(0, 0.08))


def heap(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """Clothes, shoes or papers, as they fell."""
    for _ in range(rng.randint(1, 3)):
        mesh = b.choose(rng, "clothes")
        at = (width * rng.uniform(-0.2, 0.2), depth * rng.uniform(-0.2, 0.2), rng.uniform(-0.02, 0.06))
        size = (width * rng.uniform(0.5, 1), depth * rng.uniform(0.5, 1), rng.uniform(0.06, 0.25))
        shape = mesh.name if mesh else rng.choice(["ball", "cushion", "box"])
        b.solid(shape, at, size, Label.OBJS, colors.cloth(rng), rng.uniform(0, 3), rng.gauss(0, 0.25))


def coat_on_chair(b: HouseBuilder, rng: Random) -> None:
    """Over the back of a chair that stands on the origin."""
    if b.untidy(rng, 0.15):
        b.solid(
            "cushion", (0, -0.21, 0.4), (0.52, 0.16, rng.uniform(0.45, 0.6)), Label.OBJS, colors.cloth(rng)
        )


def floor_object(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A box, bin, bag or ball."""
    if b.fit(rng, "small object" if width < 0.42 else "large object", width, depth):
        return
    shape = rng.choice(["box", "box", "cylinder", "cushion", "ball"])
    b.solid(shape, (0, 0, 0), (width, depth, rng.uniform(0.2, 0.75)), Label.OBJS, colors.cloth(rng))


def plant(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "plant", width, depth):
        return
    height = rng.uniform(0.6, 1.8)
    b.solid("cylinder", (0, 0, 0), (width * 0.6, depth * 0.6, 0.3), Label.OBJS, colors.wood(rng))
    b.solid("box", (0, 0, 0.3), (0.03, 0.03, height - 0.4), Label.OBJS, colors.LEAF)
    for _ in range(5):
        at = (
            width * rng.uniform(-0.25, 0.25),
            depth * rng.uniform(-0.25, 0.25),
            rng.uniform(0.35, height - 0.2),
        )
        b.solid(
            "ball", at, (width / 2, depth / 2, rng.uniform(0.08, 0.4)), Label.OBJS, colors.LEAF, rng.random()
        )


def lamp(b: HouseBuilder, rng: Random, width: float, depth: float, height: float = 0) -> None:
    height = height or rng.uniform(1.3, 1.8)
    if b.fit(rng, "lamp", width, depth, height):
        return
    b.solid("box", (0, 0, 0), (0.03, 0.03, height - 0.2), Label.OBJS, colors.DARK)
    b.solid("cone", (0, 0, height - 0.22), (width, depth, 0.22), Label.OBJS, colors.paint(rng))


def screen(b: HouseBuilder, rng: Random, width: float, y: float, z: float) -> None:
    """A television or monitor on its foot."""
    with b.at(0, y, z):
        if b.fit(rng, "screen", width, 0.22, width * 0.72):
            return
    b.solid("box", (0, y - 0.02, z), (width / 4, 0.06, 0.14), Label.TV, colors.DARK)
    b.solid("box", (0, y, z + 0.1), (width, 0.05, width * 0.58), Label.TV, colors.DARK)


def wall_tv(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    b.solid("box", (0, 0, rng.uniform(0.9, 1.4)), (width, depth, width * 0.58), Label.TV, colors.DARK)


def picture(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A picture, mirror or whiteboard."""
    height = min(width * rng.uniform(0.6, 1.4), 1.15)
    color = colors.cloth(rng) if width < 1.3 else colors.WHITE
    b.solid("box", (0, 0, rng.uniform(1.35, 1.65) - height / 2), (width, depth, height), Label.OBJS, color)


def radiator(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    with b.at(0, 0, 0.12):
        if not b.fit(rng, "radiator", width, depth):
            b.solid("box", (0, 0, 0), (width, depth, rng.uniform(0.4, 0.7)), Label.OBJS, colors.WHITE)


def wall_relief(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """Tiles, panels or slats. They are as uneven as a curtain, and are wall all the same."""
    color, top = colors.paint(rng), rng.choice([rng.uniform(0.9, 1.4), rng.uniform(2.0, 2.3)])
    columns, rows = max(1, min(round(width / rng.uniform(0.15, 0.9)), 10)), rng.choice([1, 1, 2, 4])
    for i in range(columns * rows):
        at = (width * ((i % columns + 0.5) / columns - 0.5), -depth / 2, top * (i // columns) / rows)
        size = (width / columns * 0.9, 2 * depth * rng.uniform(0.5, 1), top / rows * 0.95)
        b.solid("box", at, size, Label.WALL, color)


def wall_shelf(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    color, first = colors.wood(rng), rng.uniform(1.1, 1.5)
    for level in range(rng.randint(1, 2)):
        b.solid("box", (0, 0, first + 0.38 * level), (width, depth, 0.03), Label.FURN, color)
        clutter(b, rng, width, depth, first + 0.38 * level + 0.03, per_m2=18)


def hanging_cloth(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A towel or coat."""
    length = rng.uniform(0.45, 1.0)
    b.solid(
        "cushion",
        (0, 0, rng.uniform(1.3, 1.8) - length),
        (width, depth, length),
        Label.OBJS,
        colors.cloth(rng),
    )
