"""Small things, and things that hang on walls. Those with a width and depth are `Piece`s."""

from random import Random

from im2pano3d_ros.classes import Label
from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.scene import SceneBuilder


def clutter(b: SceneBuilder, rng: Random, width: float, depth: float, z: float, per_m2: float = 4) -> None:
    """Scatter books, pots and the like over a surface."""
    for _ in range(min(int(width * depth * per_m2 * 2 * rng.random() ** 2 + rng.random()), 10)):
        size = (
            rng.uniform(0.07, 0.35),
            rng.uniform(0.07, min(0.3, depth)),
            rng.choice([0.04, 0.12, 0.2, 0.35]),
        )
        at = ((width - size[0]) * (rng.random() - 0.5), (depth - size[1]) * (rng.random() - 0.5), z)
        shape = rng.choice(["box", "box", "box", "cylinder", "ball", "cone"])
        b.solid(shape, at, size, Label.OBJS, colors.cloth(rng), rng.gauss(0, 0.3))


def floor_object(b: SceneBuilder, rng: Random, width: float, depth: float) -> None:
    """A box, bin, bag or ball."""
    shape = rng.choice(["box", "box", "cylinder", "cushion", "ball"])
    b.solid(shape, (0, 0, 0), (width, depth, rng.uniform(0.2, 0.75)), Label.OBJS, colors.cloth(rng))


def plant(b: SceneBuilder, rng: Random, width: float, depth: float) -> None:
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


def lamp(b: SceneBuilder, rng: Random, width: float, depth: float, height: float = 0) -> None:
    height = height or rng.uniform(1.3, 1.8)
    b.solid("box", (0, 0, 0), (0.03, 0.03, height - 0.2), Label.OBJS, colors.DARK)
    b.solid("cone", (0, 0, height - 0.22), (width, depth, 0.22), Label.OBJS, colors.paint(rng))


def screen(b: SceneBuilder, width: float, y: float, z: float) -> None:
    """A television or monitor on its foot."""
    b.solid("box", (0, y - 0.02, z), (width / 4, 0.06, 0.14), Label.TV, colors.DARK)
    b.solid("box", (0, y, z + 0.1), (width, 0.05, width * 0.58), Label.TV, colors.DARK)


def wall_tv(b: SceneBuilder, rng: Random, width: float, depth: float) -> None:
    b.solid("box", (0, 0, rng.uniform(0.9, 1.4)), (width, depth, width * 0.58), Label.TV, colors.DARK)


def picture(b: SceneBuilder, rng: Random, width: float, depth: float) -> None:
    """A picture, mirror or whiteboard."""
    height = min(width * rng.uniform(0.6, 1.4), 1.15)
    color = colors.cloth(rng) if width < 1.3 else colors.WHITE
    b.solid("box", (0, 0, rng.uniform(1.35, 1.65) - height / 2), (width, depth, height), Label.OBJS, color)


def wall_shelf(b: SceneBuilder, rng: Random, width: float, depth: float) -> None:
    color, first = colors.wood(rng), rng.uniform(1.1, 1.5)
    for level in range(rng.randint(1, 2)):
        b.solid("box", (0, 0, first + 0.38 * level), (width, depth, 0.03), Label.FURN, color)
        clutter(b, rng, width, depth, first + 0.38 * level + 0.03, per_m2=18)


def hanging_cloth(b: SceneBuilder, rng: Random, width: float, depth: float) -> None:
    """A towel or coat."""
    length = rng.uniform(0.45, 1.0)
    b.solid(
        "cushion",
        (0, 0, rng.uniform(1.3, 1.8) - length),
        (width, depth, length),
        Label.OBJS,
        colors.cloth(rng),
    )
