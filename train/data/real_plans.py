"""Real floor plans, redrawn as the rectangles and borders that the house generator builds and furnishes."""

from collections.abc import Iterator
from itertools import product
from random import Random

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.classes import ROOM_TYPES, Label
from im2pano3d_ros.sim.house.plan import Border, PlannedRoom, Rect, inner_borders, outer_borders
from im2pano3d_train.floor_plan.plans import Plan, from_plan

_FINE_M, _STEP = 0.05, 6
"""The side of a cell of `from_plan`'s rasters, and how many of them make one of the lattice that rooms lie on."""
_NARROWEST_CELLS = 3
_WINDOW_M = 22.0
"""Of a larger building, only this much is built."""


def redraw(plan: Plan, rng: Random) -> tuple[list[PlannedRoom], list[Border]]:
    """Some part of a plan, a little stretched. Doors are in the right walls, and the generator places the windows."""
    stretch = np.array([rng.choice([-1, 1]) * rng.uniform(0.9, 1.15) for _ in range(2)])
    plan = [shape._replace(corners=shape.corners * stretch) for shape in plan]
    corners = np.concatenate([shape.corners for shape in plan])
    middle = rng.choice([shape for shape in plan if shape.use in ROOM_TYPES]).corners.mean(axis=0)
    low = np.maximum(corners.min(axis=0), middle - _WINDOW_M / 2)
    building = from_plan(plan, low, np.minimum(corners.max(axis=0), low + _WINDOW_M))

    # Rooms grow into the walls between them, until they meet.
    numbers = building.rooms[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP]
    gap, nearest = distance_transform_edt(numbers == 0, return_indices=True)
    numbers = numbers[tuple(nearest)] * (gap < 1.5)
    pieces = [
        (number, rank, cells)
        for number in np.unique(numbers[numbers > 0])
        for rank, cells in enumerate(_largest_rectangles(numbers == number))
    ]
    number_of, boxes = {}, _grown([cells for *_, cells in pieces], numbers > 0)
    for (number, rank, _), cells in zip(pieces, boxes, strict=True):
        bounds = Rect(*(float(side) * _STEP * _FINE_M for side in cells))
        use = "hallway" if rank and min(bounds.size) < 2 else ROOM_TYPES[building.room_types[number]]
        number_of[PlannedRoom(bounds, "open office" if use == "office" and bounds.area > 32 else use)] = (
            number
        )

    rooms = list(number_of)
    inner, walls = inner_borders(rooms), building.labels == Label.WALL.value
    for border in inner:
        is_one_room = number_of[border.rooms[0]] == number_of[border.rooms[1]]
        if _length_along(border, building.doorways) > 0.5 and border.end - border.start > 0.85:
            border.link = "open" if is_one_room else "door"
        elif is_one_room or _length_along(border, walls) < 0.4 * (border.end - border.start):
            border.link = "open"
    # A room whose door was lost with a narrow part gets one to a hallway, or else to its largest neighbour.
    for room in rooms:
        own = [border for border in inner if room in border.rooms and border.end - border.start > 1.14]
        if own and all(border.link == "wall" for border in inner if room in border.rooms):
            max(
                own, key=lambda b: sum(r.bounds.area + 1e3 * (r.use == "hallway") for r in b.rooms)
            ).link = "door"
    return rooms, inner + outer_borders(rooms, inner)


def _largest_rectangles(mask: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """(x0, y0, x1, y1) that fill a mask, largest first, and leave out what is too narrow to stand in."""
    while mask.any():
        padded = np.pad(mask, 1)
        ys, xs = (np.flatnonzero(np.diff(padded, axis=axis).any(axis=1 - axis)) for axis in (0, 1))
        sums = padded.cumsum(axis=0).cumsum(axis=1)
        y0, y1, x0, x1 = np.ix_(ys, ys, xs, xs)
        areas = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
        areas *= (areas == (y1 - y0) * (x1 - x0)) & (np.minimum(y1 - y0, x1 - x0) >= _NARROWEST_CELLS)
        if not areas.any():
            return
        top, bottom, left, right = np.unravel_index(areas.argmax(), areas.shape)
        mask[ys[top] : ys[bottom], xs[left] : xs[right]] = False
        yield int(xs[left]), int(ys[top]), int(xs[right]), int(ys[bottom])


def _grown(rectangles: list[tuple[int, int, int, int]], indoors: np.ndarray) -> list[list[int]]:
    """Each takes in the narrow parts beside it, so that neighbours still touch."""
    boxes, taken = [list(each) for each in rectangles], np.zeros(indoors.shape, bool)
    for x0, y0, x1, y1 in boxes:
        taken[y0:y1, x0:x1] = True
    for _, box, side in product(range(_NARROWEST_CELLS - 1), boxes, range(4)):
        x0, y0, x1, y1 = box
        strip = (
            np.s_[y0:y1, x0 - 1 : x0],
            np.s_[y0 - 1 : y0, x0:x1],
            np.s_[y0:y1, x1 : x1 + 1],
            np.s_[y1 : y1 + 1, x0:x1],
        )
        if indoors[strip[side]].sum() >= _NARROWEST_CELLS and not taken[strip[side]].any():
            taken[strip[side]] = True
            box[side] += 1 if side > 1 else -1
    return boxes


def _length_along(border: Border, cells: np.ndarray) -> float:
    """The metres of a border that have one of the fine `cells` close beside them."""
    at, start, end = (round(metres / _FINE_M) for metres in (border.at, border.start, border.end))
    strip = (cells.T if border.axis else cells)[start:end, max(at - _STEP, 0) : at + _STEP]
    return float(strip.any(axis=1).sum() * _FINE_M)
