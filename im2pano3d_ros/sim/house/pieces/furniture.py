"""Single pieces of furniture. Each is a `Piece`: built round the origin, with its front towards +y."""

import math
from random import Random

from im2pano3d_ros.classes import Label
from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.pieces import objects
from im2pano3d_ros.sim.scene import Color


def _legs(
    b: HouseBuilder, width: float, depth: float, height: float, thick: float, label: int, color: Color
) -> None:
    for x in (thick - width) / 2, (width - thick) / 2:
        for y in (thick - depth) / 2, (depth - thick) / 2:
            b.solid("box", (x, y, 0), (thick, thick, height), label, color)


def chair(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "chair", width, depth):
        return
    color, seat, top, style = colors.wood(rng), rng.uniform(0.42, 0.48), rng.uniform(0.75, 1.05), rng.random()
    if style < 0.12:
        b.solid("cylinder", (0, 0, seat + 0.2), (width * 0.8, depth * 0.8, 0.05), Label.CHAIR, color)
        _legs(b, width * 0.55, depth * 0.55, seat + 0.2, 0.03, Label.CHAIR, color)
        return
    _legs(b, width, depth, seat, 0.035, Label.CHAIR, color)
    b.solid("box", (0, 0, seat - 0.04), (width, depth, 0.05), Label.CHAIR, color)
    back = seat if style < 0.6 else top - 0.22
    b.solid("box", (0, 0.04 - depth / 2, back), (width, 0.04, top - back), Label.CHAIR, color, tilt=0.1)
    if back > seat:
        with b.at(0, 0.04 - depth / 2, seat):
            _legs(b, width, 0.04, back - seat, 0.035, Label.CHAIR, color)


def office_chair(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "office chair", width, depth):
        return
    color = rng.choice([colors.DARK, colors.cloth(rng)])
    for spoke in range(3):
        b.solid("box", (0, 0, 0.04), (width, 0.05, 0.04), Label.CHAIR, colors.DARK, spoke * 1.05)
    b.solid("box", (0, 0, 0.08), (0.06, 0.06, 0.36), Label.CHAIR, colors.DARK)
    b.solid("cushion", (0, 0, 0.42), (width * 0.85, depth * 0.85, 0.09), Label.CHAIR, color)
    size = (width * 0.8, 0.07, rng.uniform(0.35, 0.65))
    b.solid("cushion", (0, -0.35 * depth, 0.53), size, Label.CHAIR, color, tilt=0.12)


def sofa(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """An armchair, if it is narrow."""
    if b.untidy(rng, 0.3):
        with b.at(rng.uniform(-0.3, 0.3) * width, 0, 0.42):
            objects.heap(b, rng, 0.45, 0.4)
    if b.fit(rng, "sofa" if width > 1.15 else "armchair", width, depth):
        return
    label, color = Label.SOFA if width > 1.15 else Label.CHAIR, colors.cloth(rng)
    lift, seat, top = rng.choice([0.02, 0.06, 0.14]), rng.uniform(0.38, 0.48), rng.uniform(0.7, 1.0)
    arm, shape = rng.choice([0.08, 0.15, 0.22]), rng.choice(["box", "cushion"])
    _legs(b, width - 0.05, depth - 0.05, lift, 0.05, label, colors.DARK)
    b.solid(shape, (0, 0, lift), (width, depth, seat - lift), label, color)
    b.solid(shape, (0, 0.17 - depth / 2, lift), (width, 0.24, top - lift), label, color, tilt=0.06)
    for side in -1, 1:
        b.solid(shape, (side * (width - arm) / 2, 0, lift), (arm, depth, seat + 0.17 - lift), label, color)
        if width > 1.15 and rng.random() < 0.4:
            at = (side * (width / 2 - 0.45), 0.42 - depth / 2, seat)
            b.solid("cushion", at, (0.42, 0.14, 0.38), Label.OBJS, colors.cloth(rng), tilt=0.4)


def corner_sofa(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if rng.random() < 0.5 and b.fit(rng, "sofa", width, depth):
        return
    seed, side = rng.random(), rng.choice([-1, 1])
    with b.at(0, 0.45 - depth / 2):
        sofa(b, Random(seed), width, 0.9)
    with b.at(side * (width / 2 - 0.45), 0, yaw=side * math.pi / 2):
        sofa(b, Random(seed), depth, 0.9)


def table(b: HouseBuilder, rng: Random, width: float, depth: float, height: float = 0) -> None:
    height, color, thick = height or rng.uniform(0.71, 0.78), colors.wood(rng), rng.uniform(0.025, 0.08)
    if b.fit(rng, "table", width, depth, height):
        objects.clutter(b, rng, width * 0.8, depth * 0.8, height)
        return
    style = rng.random()
    round_top = style < 0.4 and width < 1.5 * depth
    b.solid(
        "cylinder" if round_top else "box", (0, 0, height - thick), (width, depth, thick), Label.TABLE, color
    )
    if round_top:
        b.solid("cone", (0, 0, 0), (0.22, 0.22, height - thick), Label.TABLE, color)
    elif style > 0.8:
        for side in -1, 1:
            b.solid(
                "box",
                (side * (width / 2 - 0.04), 0, 0),
                (0.04, depth * 0.9, height - thick),
                Label.TABLE,
                color,
            )
    else:
        _legs(b, width - 0.06, depth - 0.06, height - thick, rng.uniform(0.035, 0.08), Label.TABLE, color)
    objects.clutter(b, rng, width * 0.8, depth * 0.8, height)


def low_table(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    table(b, rng, width, depth, rng.uniform(0.36, 0.55))


def bed(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """Its head is at the back."""
    if b.untidy(rng, 0.35):
        with b.at(0, rng.uniform(0, 0.3) * depth, 0.5):
            objects.heap(b, rng, 0.5, 0.5)
    if b.fit(rng, "bed", width, depth):
        return
    frame, linen = colors.wood(rng), colors.cloth(rng)
    lift, top = rng.choice([0.02, 0.15, 0.22]), rng.uniform(0.42, 0.68)
    _legs(b, width, depth, lift, 0.07, Label.BED, frame)
    b.solid("box", (0, 0, lift), (width, depth, (top - lift) / 2), Label.BED, frame)
    b.solid("cushion", (0, 0, (top + lift) / 2), (width, depth, (top - lift) / 2), Label.BED, linen)
    b.solid("box", (0, 0.03 - depth / 2, 0), (width, 0.06, rng.uniform(0.7, 1.35)), Label.BED, frame)
    for _ in range(6 * b.untidy(rng, 0.6)):
        at = (width * rng.uniform(-0.2, 0.2), depth * rng.uniform(-0.15, 0.3), top - 0.15)
        b.solid("ball", at, (width * 0.7, 0.7, rng.uniform(0.18, 0.3)), Label.BED, linen, rng.gauss(0, 0.4))
    pillows, label = 1 + (width > 1.25), rng.choice([Label.BED, Label.OBJS])
    for i in range(pillows):
        at = (width * ((i + 0.5) / pillows - 0.5), 0.32 - depth / 2, top - 0.02)
        b.solid("cushion", at, (0.6, 0.4, 0.14), label, colors.WHITE, tilt=-0.15)


def bunk_bed(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "bunk bed", width, depth):
        return
    color = colors.wood(rng)
    _legs(b, width, depth, 1.75, 0.06, Label.BED, color)
    for z in 0.25, 1.3:
        b.solid("box", (0, 0, z), (width, depth, 0.22), Label.BED, colors.cloth(rng))
    b.solid("box", (0, depth / 2 - 0.02, 1.65), (width, 0.03, 0.08), Label.BED, color)


def cabinet(b: HouseBuilder, rng: Random, width: float, depth: float, height: float = 0) -> None:
    height, color, lift = height or rng.uniform(0.6, 1.3), colors.wood(rng), rng.choice([0, 0, 0.06, 0.14])
    if not b.fit(rng, "cabinet", width, depth, height):
        if lift:
            _legs(b, width, depth, lift, 0.05, Label.CABINET, color)
        b.solid("box", (0, 0, lift), (width, depth, height - lift), Label.CABINET, color)
        b.solid("box", (0, depth / 2, height * 0.6), (0.12, 0.04, 0.03), Label.CABINET, colors.DARK)
    objects.clutter(b, rng, width, depth, height, per_m2=5 if height < 1.5 else 1)


def wardrobe(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    cabinet(b, rng, width, depth, rng.uniform(1.75, 2.3))


def wall_cabinet(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    size = (width, depth, rng.uniform(0.4, 0.8))
    b.solid("box", (0, 0, rng.uniform(1.3, 1.55)), size, Label.CABINET, colors.wood(rng))


def shut_door(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A door in its frame that leads nowhere on the plan, as a cupboard's."""
    color, top, back = colors.wood(rng), rng.uniform(2.0, 2.15), -depth / 2 - 0.12
    for x, wide in (0.04 - width / 2, 0.08), (width / 2 - 0.04, 0.08):
        b.box((x - wide / 2, back, 0), (x + wide / 2, depth / 2, top), Label.DOOR, color)
    b.box((-width / 2, back, top - 0.08), (width / 2, depth / 2, top), Label.DOOR, color)
    b.box((-width / 2, back, 0), (width / 2, -depth / 2, top), Label.DOOR, color)
    b.solid("box", (width * 0.33, 0.02, 1.0), (0.12, 0.08, 0.04), Label.DOOR, colors.DARK)


def shelves(b: HouseBuilder, rng: Random, width: float, depth: float, height: float = 0) -> None:
    height, color = (
        height or rng.choice([rng.uniform(0.8, 1.4), *[rng.uniform(1.7, 2.25)] * 2]),
        colors.wood(rng),
    )
    if b.fit(rng, "shelves", width, depth, height):
        objects.goods(b, rng, width, depth, height)
        return
    levels, fill = max(2, round(height / rng.uniform(0.33, 0.5))), rng.uniform(0.2, 1.1)
    goods = rng.choice([Label.OBJS, Label.FURN])
    if b.untidy(rng, 0.6):
        fill = 0
        objects.goods(b, rng, width, depth, height, levels)
    for side in -1, 1:
        b.solid("box", (side * (width / 2 - 0.015), 0, 0), (0.03, depth, height), Label.FURN, color)
    if rng.random() < 0.8:
        b.solid(
            "box", (0, 0 if depth > 0.65 else 0.01 - depth / 2, 0), (width, 0.02, height), Label.FURN, color
        )
    bays, pitch = min(max(1, round(width / 0.7)), 4), (height - 0.08) / levels
    for level in range(levels + 1):
        b.solid("box", (0, 0, 0.05 + level * pitch), (width, depth, 0.03), Label.FURN, color)
        for bay in range(bays * (level < levels)):
            if rng.random() < fill:
                size = (width / bays * rng.uniform(0.5, 0.95), depth * 0.8, pitch * rng.uniform(0.45, 0.8))
                at = (width * ((bay + 0.5) / bays - 0.5), 0, 0.08 + level * pitch)
                b.solid("box", at, size, goods, colors.cloth(rng))


def appliance(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A washing machine or copier."""
    if b.fit(rng, "appliance", width, depth):
        return
    b.solid("box", (0, 0, 0), (width, depth, rng.uniform(0.82, 1.2)), Label.OBJS, colors.WHITE)


def fridge(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "fridge", width, depth):
        return
    b.solid("box", (0, 0, 0), (width, depth, rng.uniform(1.5, 2.0)), Label.OBJS, colors.paint(rng))


def toilet(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "toilet", width, depth):
        return
    b.solid("cylinder", (0, 0.02, 0), (width * 0.6, depth * 0.6, 0.25), Label.OBJS, colors.WHITE)
    b.solid("cylinder", (0, 0.08, 0.22), (width, depth - 0.16, 0.2), Label.OBJS, colors.WHITE)
    b.solid(
        "cushion", (0, 0.1 - depth / 2, 0.35), (width, 0.2, rng.uniform(0.35, 0.48)), Label.OBJS, colors.WHITE
    )


def basin(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "basin", width, depth):
        return
    if rng.random() < 0.6:
        b.solid("box", (0, 0, 0.05), (width, depth, 0.72), Label.CABINET, colors.wood(rng))
    else:
        b.solid("cylinder", (0, -0.08, 0), (0.2, 0.2, 0.75), Label.FURN, colors.WHITE)
    b.solid("cushion", (0, 0, 0.72), (min(width, 0.6), depth, 0.16), Label.FURN, colors.WHITE)
    b.solid(
        "box", (0, 0.01 - depth / 2, 1.1), (width, 0.03, rng.uniform(0.5, 0.9)), Label.OBJS, colors.paint(rng)
    )


def bathtub(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "bathtub", width, depth):
        return
    height = rng.uniform(0.45, 0.62)
    b.solid("box", (0, 0, 0), (width, depth, 0.12), Label.FURN, colors.WHITE)
    for side in -1, 1:
        b.solid("box", (0, side * (depth / 2 - 0.04), 0), (width, 0.08, height), Label.FURN, colors.WHITE)
        b.solid("box", (side * (width / 2 - 0.05), 0, 0), (0.1, depth, height), Label.FURN, colors.WHITE)


def shower(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    if b.fit(rng, "shower", width, depth):
        return
    color = colors.paint(rng)
    b.solid("box", (0, 0, 0), (width, depth, 0.1), Label.FURN, colors.WHITE)
    b.solid("box", (width / 2 - 0.02, 0, 0), (0.03, depth, 2.0), Label.FURN, color)
    b.solid("box", (width / 4, depth / 2 - 0.02, 0), (width / 2, 0.03, 2.0), Label.FURN, color)


def car(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    color = colors.cloth(rng)
    _legs(b, width - 0.1, depth * 0.7, 0.4, 0.4, Label.OBJS, colors.DARK)
    b.solid("cushion", (0, 0, 0.22), (width, depth, 0.7), Label.OBJS, color)
    b.solid("cushion", (0, -0.2, 0.9), (width * 0.85, depth * 0.55, 0.55), Label.OBJS, color)


def partition(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    b.solid("box", (0, 0, 0), (width, depth, rng.uniform(1.1, 2.2)), Label.WALL, colors.paint(rng))


def stairs(b: HouseBuilder, rng: Random, width: float, depth: float) -> None:
    """A flight that rises along x."""
    steps, color, direction = round(width / 0.26), colors.wood(rng), rng.choice([-1, 1])
    for step in range(steps):
        at = (direction * width * ((step + 0.5) / steps - 0.5), 0, 0)
        b.solid("box", at, (width / steps, depth, 0.18 * (step + 1)), Label.FLOOR, color)
