"""One room's free floor and wall, from which furniture takes its place."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.plan import PlannedRoom, Rect

Piece = Callable[[HouseBuilder, Random, float, float], None]
"""Builds a thing of a given width and depth round the origin, with its front towards +y."""


@dataclass(frozen=True)
class WallFace:
    """A stretch of wall as a room sees it. `yaw` turns +y away from the wall."""

    axis: int
    at: float
    start: float
    end: float
    inward: int

    @property
    def yaw(self) -> float:
        return -self.inward * math.pi / 2 if self.axis == 0 else (1 - self.inward) * math.pi / 2

    def patch(self, along: float, width: float, depth: float) -> Rect:
        """The floor in front of the wall, centred on `along`."""
        across = self.at + self.inward * depth / 2
        return (
            Rect.around(across, along, depth, width)
            if self.axis == 0
            else Rect.around(along, across, width, depth)
        )


@dataclass
class Space:
    room: PlannedRoom
    inside: Rect
    ceiling_z: float
    builder: HouseBuilder
    rng: Random
    walls: list[WallFace] = field(default_factory=list)
    obstacles: list[Rect] = field(default_factory=list)
    walkways: list[Rect] = field(default_factory=list)
    """Floor that stays clear, in front of doors and furniture."""
    taken_wall: list[Rect] = field(default_factory=list)
    """Where windows, pictures and tall things leave no room above waist height."""

    def against_wall(
        self,
        piece: Piece,
        width: float,
        depth: float,
        *,
        tall: bool = False,
        access: float = 0.55,
        facing: WallFace | None = None,
    ) -> WallFace | None:
        """Stand a piece with its back to a wall (opposite `facing`, if given). Returns that stretch of wall."""
        access = self._aisle(access)
        walls = [w for w in self.walls if not facing or (w.axis == facing.axis and w.inward != facing.inward)]
        for wall, along in self._spots(walls, width):
            if facing:
                along = min(
                    max((facing.start + facing.end) / 2, wall.start + width / 2), wall.end - width / 2
                )
            gap = self.rng.choice([0.01, 0.01, 0.04, 0.12])
            footprint, reach = (
                wall.patch(along, width, depth + gap),
                wall.patch(along, width, depth + gap + access),
            )
            if (
                not self._fits(footprint)
                or not self._is_clear(reach)
                or (tall and _hits(footprint, self.taken_wall))
            ):
                continue
            yaw = wall.yaw
            if not tall and self.builder.untidy(self.rng, 0.3):
                yaw += self.rng.gauss(0, 0.3 if width < 1.1 else 0.04)
            self._build(piece, wall.patch(along, width, depth + 2 * gap), yaw, width, depth)
            self.obstacles.append(footprint)
            self.walkways.append(reach)
            self.taken_wall += [footprint] * tall
            return WallFace(wall.axis, wall.at, along - width / 2, along + width / 2, wall.inward)
        return None

    def on_wall(self, piece: Piece, width: float, depth: float) -> None:
        """Hang a piece, which chooses its own height."""
        for wall, along in self._spots(self.walls, width):
            footprint = wall.patch(along, width, depth)
            if not _hits(footprint, self.taken_wall):
                self._build(piece, footprint, wall.yaw, width, depth)
                self.taken_wall.append(footprint)
                self.obstacles += [footprint] * (depth > 0.15)
                return

    def in_open(
        self, piece: Piece, width: float, depth: float, margin: float = 0.6, askew: float = 0.1
    ) -> bool:
        """Stand a piece away from the walls; `askew` is the chance of its being turned at random."""
        margin = self._aisle(margin)
        for _ in range(self._attempts):
            yaw = self.rng.randrange(4) * math.pi / 2
            yaw += self.rng.uniform(-0.8, 0.8) if self.rng.random() < askew else 0
            span_x, span_y = _turned_size(width, depth, yaw)
            x0, y0, x1, y1 = self.inside.grown(-margin)
            x = x0 + span_x / 2 + (x1 - x0 - span_x) * self.rng.betavariate(1.5, 1.5)
            y = y0 + span_y / 2 + (y1 - y0 - span_y) * self.rng.betavariate(1.5, 1.5)
            if self.place(piece, x, y, yaw, width, depth, margin):
                return True
        return False

    def place(
        self, piece: Piece, x: float, y: float, yaw: float, width: float, depth: float, margin: float
    ) -> bool:
        footprint = Rect.around(x, y, *_turned_size(width, depth, yaw))
        if not self._fits(footprint) or not self._is_clear(footprint.grown(margin)):
            return False
        self._build(piece, footprint, yaw, width, depth)
        self.obstacles.append(footprint)
        self.walkways.append(footprint.grown(margin))
        return True

    @property
    def _attempts(self) -> int:
        return 14 if self.builder.mess else 8

    def _aisle(self, width_m: float) -> float:
        """People make do with less room between their things than a plan would leave."""
        return width_m / (1 + self.builder.mess)

    def _spots(self, walls: list[WallFace], width: float) -> list[tuple[WallFace, float]]:
        """Places along the walls, favouring corners and middles as people do."""
        walls = [wall for wall in walls if wall.end - wall.start >= width]
        chosen = self.rng.choices(walls, [w.end - w.start for w in walls], k=self._attempts) if walls else []
        shares = [self.rng.choice([0, 1, 0.5, self.rng.random(), self.rng.random()]) for _ in chosen]
        return [
            (w, w.start + width / 2 + (w.end - w.start - width) * s)
            for w, s in zip(chosen, shares, strict=True)
        ]

    def _fits(self, footprint: Rect) -> bool:
        return self._is_clear(footprint) and not _hits(footprint, self.walkways)

    def _is_clear(self, rect: Rect) -> bool:
        x0, y0, x1, y1 = self.inside.grown(1e-6)
        return (
            x0 <= rect.x0
            and y0 <= rect.y0
            and rect.x1 <= x1
            and rect.y1 <= y1
            and not _hits(rect, self.obstacles)
        )

    def _build(self, piece: Piece, where: Rect, yaw: float, width: float, depth: float) -> None:
        with self.builder.at((where.x0 + where.x1) / 2, (where.y0 + where.y1) / 2, yaw=yaw):
            piece(self.builder, self.rng, width, depth)


def _hits(rect: Rect, others: list[Rect]) -> bool:
    return any(map(rect.grown(-1e-6).overlaps, others))


def _turned_size(width: float, depth: float, yaw: float) -> tuple[float, float]:
    cos, sin = abs(math.cos(yaw)), abs(math.sin(yaw))
    return width * cos + depth * sin, width * sin + depth * cos


def about(rng: Random, mean: float) -> int:
    """A whole number of things, `mean` on average."""
    return int(mean * rng.uniform(0.6, 1.4) + rng.random())
