"""The building itself: floors, ceilings, walls, doors and windows."""

import math
from dataclasses import dataclass
from random import Random

from im2pano3d_ros.classes import Label
from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.plan import Border, PlannedRoom, Rect
from im2pano3d_ros.sim.house.space import Space, WallFace

_DOOR_APPROACH_M = 0.9


@dataclass(frozen=True)
class _Opening:
    kind: str
    start: float
    end: float
    bottom: float
    top: float


class Shell:
    """Builds the rooms, and leaves each one's `Space` ready to furnish."""

    def __init__(
        self, builder: HouseBuilder, rng: Random, rooms: list[PlannedRoom], ceiling_z: float
    ) -> None:
        self._builder, self._rng, self._top = builder, rng, ceiling_z
        self._half = rng.uniform(0.045, 0.1)
        self._door_z = min(rng.uniform(2.0, 2.2), ceiling_z - 0.1)
        self._door_color = rng.choice([colors.WHITE, colors.wood(rng)])
        self._leaf_chance = rng.choice([0, 0.7, 1])
        self._paint = {room: colors.paint(rng) for room in rooms}
        self.spaces = {room: self._enclose(room) for room in rooms}
        self.wall_footprints: list[Rect] = []

    def add(self, border: Border, closed_doors: float) -> None:
        """Build one border. A door in it is shut with the chance `closed_doors`."""
        if border.link == "open":
            self._keep_clear(border, *self._span(border, min(1.0, border.end - border.start), 0))
            low = min(self.spaces[room].ceiling_z for room in border.rooms)
            drop = self._rng.choice([0, 0, 0, 0.25])
            self._wall(border, border.start, border.end, max(low - drop, 2.0), self._top + 0.05)
            return
        start = border.start - self._half
        for opening in self._openings(border):
            self._solid_stretch(border, start, opening.start)
            self._wall(border, opening.start, opening.end, 0, opening.bottom)
            self._wall(border, opening.start, opening.end, opening.top, self._top)
            if opening.kind == "window":
                self._window(border, opening)
            else:
                self._doorway(
                    border, opening, closed=len(border.rooms) == 1 or self._rng.random() < closed_doors
                )
            start = opening.end
        self._solid_stretch(border, start, border.end + self._half)
        # Furniture may stand under windows, so they do not divide a face as doorways do.
        for room, face in self._faces(border):
            self.spaces[room].walls.append(face)

    def _enclose(self, room: PlannedRoom) -> Space:
        lowered = room.use in ("hallway", "bathroom", "kitchen") and self._rng.random() < 0.25
        ceiling_z = max(self._top - lowered * self._rng.uniform(0.15, 0.6), self._door_z + 0.1)
        x0, y0, x1, y1 = room.bounds
        self._builder.box((x0, y0, -0.1), (x1, y1, 0), Label.FLOOR, colors.wood(self._rng))
        self._builder.box((x0, y0, ceiling_z), (x1, y1, self._top + 0.1), Label.CEILING, colors.WHITE)
        return Space(room, room.bounds.grown(-self._half), ceiling_z, self._builder, self._rng)

    def _openings(self, border: Border) -> list[_Opening]:
        rng, length, use = self._rng, border.end - border.start, border.rooms[0].use
        if border.link == "arch":
            span = self._span(border, min(rng.uniform(1.1, 3.2), length - 0.24), 0.12)
            return [_Opening("arch", *span, 0, rng.choice([self._door_z, self._door_z, self._top]))]
        if border.link == "door" or (length > 1.14 and rng.random() < (0.4 if use == "hallway" else 0.05)):
            width = min(rng.uniform(0.8, 1.0) if rng.random() < 0.9 else 1.6, length - 0.3)
            # A door that leads nowhere on the plan is a cupboard's or the building's.
            return [
                _Opening(
                    "door" if border.link == "door" else "shut",
                    *self._span(border, width, 0.15),
                    0,
                    self._door_z,
                )
            ]
        if (
            len(border.rooms) == 2
            or length < 1.4
            or rng.random() > (0.35 if use in ("hallway", "bathroom") else 0.72)
            # A flat has neighbours behind some of its outer walls.
            or (self._builder.mess and rng.random() < 0.4)
        ):
            return []
        count = max(1, int(length / rng.uniform(2.2, 5)))
        pitch = length / count
        width = min(
            rng.choice([rng.uniform(0.7, 1.6), rng.uniform(0.7, 1.6), rng.uniform(1.6, 4)]), pitch - 0.6
        )
        bottom = rng.choice([0.05, rng.uniform(0.5, 1.2), rng.uniform(0.8, 1.0), rng.uniform(0.8, 1.0)])
        top = max(self._door_z, self._top - rng.uniform(0.15, 1.0))
        first = border.start + 0.3 + (pitch - 0.6 - width) * rng.betavariate(3, 3)
        return [
            _Opening("window", first + i * pitch, first + i * pitch + width, bottom, top)
            for i in range(count)
        ]

    def _span(self, border: Border, width: float, margin: float) -> tuple[float, float]:
        share = self._rng.choice([0, 1, self._rng.random(), self._rng.random()])
        start = border.start + margin + (border.end - border.start - 2 * margin - width) * share
        return start, start + width

    def _faces(self, border: Border) -> list[tuple[PlannedRoom, WallFace]]:
        faces = []
        for room in border.rooms:
            inward, inside = (1 if room.bounds[border.axis] == border.at else -1), self.spaces[room].inside
            start, end = max(border.start, inside[1 - border.axis]), min(border.end, inside[3 - border.axis])
            faces.append((room, WallFace(border.axis, border.at + inward * self._half, start, end, inward)))
        return faces

    def _keep_clear(self, border: Border, start: float, end: float) -> None:
        for room, face in self._faces(border):
            approach = face.patch((start + end) / 2, end - start, _DOOR_APPROACH_M)
            self.spaces[room].walkways.append(approach)
            self.spaces[room].taken_wall.append(face.patch((start + end) / 2, end - start + 0.2, 0.3))

    def _solid_stretch(self, border: Border, start: float, end: float) -> None:
        self._wall(border, start, end, 0, self._top)
        self._block(border, start, end)

    def _block(self, border: Border, start: float, end: float) -> None:
        middle = WallFace(border.axis, border.at - self._half, start, end, 1)
        self.wall_footprints.append(middle.patch((start + end) / 2, end - start, 2 * self._half))

    def _wall(self, border: Border, start: float, end: float, bottom: float, top: float) -> None:
        if top <= bottom:
            return
        # Each room paints its own half. Ends stop just short, so that they do not show through a corner.
        for inward, room in (-1, border.rooms[0]), (1, border.rooms[-1]):
            half = WallFace(border.axis, border.at, start, end, inward)
            x0, y0, x1, y1 = half.patch((start + end) / 2, end - start - 0.001, self._half)
            self._builder.box((x0, y0, bottom), (x1, y1, top), Label.WALL, self._paint[room])

    def _window(self, border: Border, opening: _Opening) -> None:
        b, rng, ((room, face),) = self._builder, self._rng, self._faces(border)
        along, width = (opening.start + opening.end) / 2, opening.end - opening.start
        bottom, top = opening.bottom, opening.top
        self._block(border, opening.start, opening.end)
        self.spaces[room].taken_wall.append(face.patch(along, width + 0.1, 0.3))
        with b.at(*face.patch(along, 0, 0)[:2], yaw=face.yaw):
            recess = -self._half * rng.uniform(0.5, 1.9)
            b.solid(
                "box",
                (0, recess, bottom - 0.01),
                (width + 0.02, 0.01, top - bottom + 0.02),
                Label.WINDOW,
                colors.GLASS,
            )
            bars = max(1, round(width / 0.8))
            for i in range(bars + 1):
                at = (width * (i / bars - 0.5), recess, bottom)
                b.solid("box", at, (0.09, 0.07, top - bottom), Label.WINDOW, colors.WHITE)
            b.solid("box", (0, 0, bottom - 0.03), (width + 0.06, 0.1, 0.04), Label.WINDOW, colors.WHITE)
            if b.untidy(rng, 0.25):
                self._drawn_curtain(
                    width + rng.uniform(0, 0.7), rng.choice([0.03, bottom, (bottom + top) / 2]), top
                )
            elif rng.random() < 0.3:
                self._curtains(width + 0.4, rng.choice([0.03, max(bottom - 0.1, 0.03)]), top + 0.1)
            elif bottom > 0.7 and rng.random() < 0.3:
                b.solid("box", (0, 0.07, 0.12), (width * 0.8, 0.1, bottom - 0.25), Label.FURN, colors.WHITE)

    def _curtains(self, width: float, bottom: float, top: float) -> None:
        color, folds = colors.cloth(self._rng), max(1, round(width / 2 * self._rng.uniform(0.25, 1) / 0.16))
        for side in -1, 1:
            for fold in range(folds):
                at = (side * (width / 2 - 0.16 * (fold + 0.5)), 0.09, bottom)
                self._builder.solid(
                    "box", at, (0.19, 0.02, top - bottom), Label.WINDOW, color, 0.5 * (-1) ** fold
                )

    def _drawn_curtain(self, width: float, bottom: float, top: float) -> None:
        """A curtain or blind that covers the whole window."""
        b, rng = self._builder, self._rng
        color, folds = colors.cloth(rng), max(2, round(width / rng.uniform(0.1, 0.3)))
        if rng.random() < 0.3:
            b.solid("box", (0, 0.02, bottom), (width, 0.03, top - bottom), Label.WINDOW, color)
            return
        for fold in range(folds):
            at = (width * ((fold + 0.5) / folds - 0.5), rng.uniform(0.07, 0.12), bottom)
            size = (1.3 * width / folds, 0.02, top + 0.1 - bottom)
            b.solid("box", at, size, Label.WINDOW, color, rng.uniform(0.2, 0.8) * (-1) ** fold)

    def _doorway(self, border: Border, opening: _Opening, closed: bool) -> None:
        self._keep_clear(border, opening.start, opening.end)
        if opening.kind == "arch":
            return
        b, rng, color, top = self._builder, self._rng, self._door_color, opening.top
        along, width, depth = (
            (opening.start + opening.end) / 2,
            opening.end - opening.start,
            2 * self._half + 0.04,
        )
        room, face = min(self._faces(border), key=lambda pair: (pair[0].use == "hallway", rng.random()))
        with b.at(*face.patch(along, 0, 0)[:2], yaw=face.yaw):
            for side in -1, 1:
                b.solid(
                    "box", (side * (width / 2 + 0.025), -self._half, 0), (0.07, depth, top), Label.DOOR, color
                )
            b.solid("box", (0, -self._half, top - 0.01), (width + 0.12, depth, 0.07), Label.DOOR, color)
            if closed or opening.kind == "shut":
                b.solid("box", (0, -0.04, 0), (width, 0.04, top), Label.DOOR, color)
                b.solid("box", (width * 0.38, -0.04, 1.0), (0.12, 0.16, 0.03), Label.DOOR, colors.DARK)
                self._block(border, opening.start, opening.end)
            elif width < 1.1 and room.use != "hallway" and rng.random() < self._leaf_chance:
                self._open_leaf(self.spaces[room], face, opening)

    def _open_leaf(self, space: Space, face: WallFace, opening: _Opening) -> None:
        """Swing the leaf towards the nearer corner. The builder's frame is at the middle of the doorway."""
        width = opening.end - opening.start
        towards_end = face.end - opening.end < opening.start - face.start
        local_x_rises = math.cos(face.yaw) + math.sin(face.yaw) > 0
        side = 1 if towards_end == local_x_rises else -1
        swing = -self._rng.uniform(0, 0.12)
        if self._builder.untidy(self._rng, 0.3):
            swing = self._rng.uniform(-0.3, 1.2)
            space.obstacles.append(face.patch((opening.start + opening.end) / 2, width, width))
        with self._builder.at(side * (width / 2 + 0.02), 0.02, yaw=side * swing):
            self._builder.solid(
                "box", (0, width / 2, 0), (0.04, width, opening.top), Label.DOOR, self._door_color
            )
        space.obstacles.append(
            face.patch(opening.end + 0.06 if towards_end else opening.start - 0.06, 0.13, width)
        )
