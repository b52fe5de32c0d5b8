"""Floor plans: rectangular rooms, and the doors, arches and missing walls that join them."""

import math
from dataclasses import dataclass
from itertools import combinations
from random import Random
from typing import NamedTuple

BUILDING_KINDS = {"home": 0.66, "office": 0.19, "hall": 0.15}
_PUBLIC = {"living room", "kitchen", "dining room", "hallway", "open office", "shop", "lounge"}


class Rect(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, x: float, y: float, width: float, depth: float) -> "Rect":
        return cls(x - width / 2, y - depth / 2, x + width / 2, y + depth / 2)

    @property
    def size(self) -> tuple[float, float]:
        return self.x1 - self.x0, self.y1 - self.y0

    @property
    def area(self) -> float:
        return math.prod(self.size)

    def grown(self, margin: float) -> "Rect":
        return Rect(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def overlaps(self, other: "Rect") -> bool:
        return self.x0 < other.x1 and other.x0 < self.x1 and self.y0 < other.y1 and other.y0 < self.y1

    def cut(self, axis: int, at: float) -> tuple["Rect", "Rect"]:
        if axis == 0:
            return self._replace(x1=at), self._replace(x0=at)
        return self._replace(y1=at), self._replace(y0=at)


@dataclass(eq=False)
class PlannedRoom:
    bounds: Rect
    """Along the middle of its walls."""
    use: str = ""
    """One of `ROOM_TYPES`, or open office, shop or lounge."""

    @property
    def room_type(self) -> str:
        return {"open office": "office", "shop": "garage", "lounge": "living room"}.get(self.use, self.use)


@dataclass(eq=False)
class Border:
    """A stretch of one room's edge: the line where coordinate `axis` equals `at`, from `start` to `end`."""

    axis: int
    at: float
    start: float
    end: float
    rooms: tuple[PlannedRoom, ...]
    """One for an outside wall, else two."""
    link: str = "wall"
    """wall, door, arch or open."""


def draw_plan(rng: Random, kind: str, scale: float = 1.0) -> tuple[list[PlannedRoom], list[Border]]:
    """Rooms that can all be reached from each other, and every border once."""
    while True:
        rooms = {"home": _home, "office": _office, "hall": _hall}[kind](rng)
        for room in rooms:
            room.bounds = Rect(*(scale * side for side in room.bounds))
        inner = inner_borders(rooms)
        if _connect(rng, rooms, inner, openness=rng.uniform(0.1, 0.9)):
            return rooms, inner + outer_borders(rooms, inner)


def inner_borders(rooms: list[PlannedRoom]) -> list[Border]:
    return [border for pair in combinations(rooms, 2) if (border := _shared_border(*pair))]


def outer_borders(rooms: list[PlannedRoom], inner: list[Border]) -> list[Border]:
    return [border for room in rooms for border in _outside_borders(room, inner)]


def _home(rng: Random) -> list[PlannedRoom]:
    scale = rng.choice([0.7, 0.85, 1, 1, 1, 1.25, 1.6, 2.6])
    outline = Rect(0, 0, rng.uniform(7, 15) * scale**0.4, rng.uniform(5.5, 11) * scale**0.4)
    rooms = _notch(
        rng, _divide(rng, outline, 21 * scale, corridor_m=rng.uniform(1.15, 1.9), corridor_chance=0.5)
    )
    waiting = sorted((room for room in rooms if not room.use), key=lambda room: -room.bounds.area)
    for rank, room in enumerate(waiting):
        if rank == 0:
            room.use = "living room"
        elif room.bounds.area < 7:
            room.use = rng.choices(["bathroom", "hallway", "kitchen"], [7, 2, 1])[0]
        else:
            uses = {
                "bedroom": 5,
                "kitchen": 2,
                "dining room": 2,
                "office": 1.2,
                "living room": 1,
                "garage": 0.25,
            }
            uses |= {"bathroom": 1.5 * (room.bounds.area < 13), "hallway": 0.6}
            taken = [other.use for other in rooms]
            weights = [
                weight / (1 + taken.count(use)) ** (2 - (use == "bedroom")) for use, weight in uses.items()
            ]
            room.use = rng.choices(list(uses), weights)[0]
    return rooms


def _office(rng: Random) -> list[PlannedRoom]:
    outline = Rect(0, 0, rng.uniform(12, 28), rng.uniform(8, 15))
    typical_m2 = rng.uniform(22, 60)
    rooms = _notch(
        rng, _divide(rng, outline, typical_m2, corridor_m=rng.uniform(1.5, 2.9), corridor_chance=0.95)
    )
    for room in rooms:
        large = {"open office": 5, "lounge": 2, "dining room": 1}
        small = {
            "office": 8,
            "dining room": 1.5,
            "kitchen": 0.7,
            "bathroom": 0.7,
            "garage": 0.5,
            "hallway": 0.6,
        }
        uses = large if room.bounds.area > 32 else small
        room.use = room.use or rng.choices(list(uses), list(uses.values()))[0]
    return rooms


def _hall(rng: Random) -> list[PlannedRoom]:
    """One large space, such as a shop, laboratory or canteen, and perhaps a row of rooms off it."""
    width, depth = rng.uniform(7, 19), rng.uniform(6, 15)
    use = rng.choices(["shop", "lounge", "open office", "garage"], [4, 3, 2, 1])[0]
    rooms = [PlannedRoom(Rect(0, 0, width, depth), use)]
    if rng.random() < 0.7:
        annex = Rect(0, depth, width * rng.choice([1, rng.uniform(0.4, 0.8)]), depth + rng.uniform(2.5, 5))
        for room in _divide(rng, annex, 25, corridor_m=0, corridor_chance=0):
            room.use = rng.choice(["office", "kitchen", "hallway", "bathroom", "garage", use, use])
            rooms.append(room)
    return rooms


def _divide(
    rng: Random, rect: Rect, typical_m2: float, corridor_m: float, corridor_chance: float
) -> list[PlannedRoom]:
    long, short = max(rect.size), min(rect.size)
    if long < 3.6 or (rect.area < typical_m2 * rng.lognormvariate(0, 0.55) and long < 2.4 * short):
        return [PlannedRoom(rect)]
    axis, rooms = rect.size.index(long), []
    if short > 4.6 + corridor_m and rng.random() < corridor_chance:
        if rng.random() < 0.3:
            # A corridor that ends in a room, as in most flats.
            rect, end = rect.cut(axis, rect[axis] + long * rng.uniform(0.55, 0.7))
            rooms += _divide(rng, end, 2 * typical_m2, corridor_m, 0)
        axis = 1 - axis if rng.random() < 0.75 or rooms else axis
        at = rect[axis] + 2.2 + (rect.size[axis] - 4.4 - corridor_m) * rng.betavariate(2, 2)
        first, rest = rect.cut(axis, at)
        corridor, second = rest.cut(axis, at + corridor_m)
        rooms.append(PlannedRoom(corridor, "hallway"))
        corridor_chance *= 0.4
    else:
        first, second = rect.cut(axis, rect[axis] + 1.7 + (long - 3.4) * rng.betavariate(1.6, 1.6))
    for part in first, second:
        rooms += _divide(rng, part, typical_m2, corridor_m, corridor_chance)
    return rooms


def _notch(rng: Random, rooms: list[PlannedRoom]) -> list[PlannedRoom]:
    """Leave some rooms out, so that the outline is not a rectangle."""
    return [room for i, room in enumerate(rooms) if i < 2 or room.use or rng.random() > 0.1]


def _shared_border(a: PlannedRoom, b: PlannedRoom) -> Border | None:
    for axis in 0, 1:
        along = 1 - axis
        start, end = max(a.bounds[along], b.bounds[along]), min(a.bounds[along + 2], b.bounds[along + 2])
        for low, high in (a, b), (b, a):
            if low.bounds[axis + 2] == high.bounds[axis] and end > start:
                return Border(axis, high.bounds[axis], start, end, (low, high))
    return None


def _outside_borders(room: PlannedRoom, inner: list[Border]) -> list[Border]:
    borders = []
    for side in range(4):
        axis, at = side % 2, room.bounds[side]
        shared = sorted((b.start, b.end) for b in inner if room in b.rooms and (b.axis, b.at) == (axis, at))
        stops = [room.bounds[1 - axis], *(stop for span in shared for stop in span), room.bounds[3 - axis]]
        borders += [
            Border(axis, at, a, b, (room,)) for a, b in zip(stops[::2], stops[1::2], strict=True) if b > a
        ]
    return borders


def _connect(rng: Random, rooms: list[PlannedRoom], inner: list[Border], openness: float) -> bool:
    """Open a spanning tree of borders, public rooms first, and then a few more."""

    def privacy(border: Border) -> float:
        return rng.random() + sum((r.use not in _PUBLIC) - 0.5 * (r.use == "hallway") for r in border.rooms)

    group = {room: {room} for room in rooms}
    for border in sorted((border for border in inner if border.end - border.start > 1.14), key=privacy):
        a, b = border.rooms
        public = a.use in _PUBLIC and b.use in _PUBLIC
        if b in group[a] and rng.random() > (0.55 if public else 0.08):
            continue
        if a.use == b.use and rng.random() < (0.8 if public else 0.6):
            border.link = "open"
        elif rng.random() < openness * (1 if public else 0.15):
            border.link = rng.choice(
                ["open", "arch"] if "hallway" in (a.use, b.use) else ["open", "open", "arch"]
            )
        else:
            border.link = "door"
        merged = group[a] | group[b]
        group |= dict.fromkeys(merged, merged)
    return len(group[rooms[0]]) == len(rooms)
