"""Unfurnished floor plans as polygons: readers for ResPlan and for Politecnico di Milano's, and generated offices."""

import json
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from scipy.ndimage import maximum_filter

from im2pano3d_ros.classes import Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.sim.quick.building import CEILING_CM, LINTEL_CM, Building

PARTS = ("wall", "window", "door", "shut door")
"""The uses of a shape that is not a room."""

_DOOR_M = 0.85
_RESPLAN_USES = {"living": "living room", "storage": "garage", "parking": "garage", "stair": "hallway"}
_RESPLAN_PARTS = {"interior_wall": "wall", "exterior_wall": "wall", "front_door": "shut door"}
_POLIMI_USES = {
    "hallway": ("CORRIDOR", "LOBBY", "HALL", "ENTRANCE", "STAIRS", "ELEVATOR", "RECEPTION"),
    "bathroom": ("WASHROOM", "BATHROOM"),
    "kitchen": ("KITCHEN",),
    "dining room": ("CANTEEN", "CAFETERIA"),
    "garage": ("CLOSET", "GYM", "CONVENIENCE STORE", "LIBRARY", "MEDIUM SERVICE", "BIG SERVICE"),
}
_TYPICAL_M2 = {"CLASSROOM": 50.0, "OFFICE": 14.0}


class Shape(NamedTuple):
    use: str
    """One of `ROOM_TYPES` or of `PARTS`."""
    corners: np.ndarray
    """(N, 2) in metres."""


Plan = list[Shape]
"""Later shapes are drawn over earlier ones."""


@cache
def read_plans(folder: Path) -> tuple[list[Plan], list[Plan]]:
    """The homes (ResPlan's .json files) and the workplaces (Politecnico di Milano's .xml) anywhere under a folder."""
    homes: list[Plan] = []
    workplaces: list[Plan] = []
    for path in sorted([*folder.rglob("*.json"), *folder.rglob("*.xml")]):
        try:
            plan = read_resplan(path) if path.suffix == ".json" else read_polimi(path)
        except (ElementTree.ParseError, AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a floor plan that can be read: {error!r}") from error
        if plan:
            (homes if path.suffix == ".json" else workplaces).append(plan)
    if not homes and not workplaces:
        raise InputError(f"there are no floor plans (.json or .xml) under {folder}")
    return homes, workplaces


def read_resplan(path: Path) -> Plan:
    """A flat without its balconies. Many state a wrong scale, so its doors set that, and with none it is empty."""
    instances = json.loads(path.read_text("utf-8-sig"))["instances"]
    plan = [
        Shape(
            (_RESPLAN_USES | _RESPLAN_PARTS).get(name, name),
            np.array(each["geom"]["coordinates"][0], float)[:-1],
        )
        for group in ("room", "structural")
        # The living room's outline may take in other rooms, so it is drawn first.
        for name in sorted(instances[group], key=lambda name: (name != "living", not name.endswith("wall")))
        for each in instances[group][name]
        if name not in ("balcony", "veranda")
    ]
    widths = [np.ptp(corners, axis=0).max() for use, corners in plan if use == "door"]
    return [Shape(use, corners * _DOOR_M / np.median(widths)) for use, corners in plan] if widths else []


def read_polimi(path: Path) -> Plan:
    """A school or an office floor, scaled by its median classroom or office, since the stated scale is rough."""

    def points(element: ElementTree.Element, where: str) -> np.ndarray:
        return np.array([[float(point.attrib[axis]) for axis in "xy"] for point in element.iterfind(where)])

    root = ElementTree.parse(path).getroot()
    spaces = root.findall("floor/spaces/space")
    rooms = [(space.findtext("labels/label"), points(space, "bounding_polygon/point")) for space in spaces]
    real, drawn = (
        float(root.findtext(f"scale/{name}_distance/value", "")) for name in ("real", "represented")
    )
    scale = real / drawn / 100
    for label, typical_m2 in _TYPICAL_M2.items():
        if areas := [_area(corners) for name, corners in rooms if name == label]:
            scale = math.sqrt(typical_m2 / np.median(areas))
            break
    uses = {label: use for use, labels in _POLIMI_USES.items() for label in labels}
    plan = [
        Shape(uses.get(label or "", "office"), scale * corners)
        for label, corners in rooms
        if len(corners) > 2
    ]
    doors = []
    for space in spaces:
        along = np.array([1.0, 0])
        for segment in space.iterfind("space_representation/linesegment"):
            start, end = scale * points(segment, "point")
            is_built = segment.findtext("type") == "EXPLICIT"
            if segment.findtext("class") == "PORTAL":
                half = along * (0.8 if segment.findtext("features") == "DOUBLE" else 0.45)
                doors += [Shape("door", _strip(start - half, start + half, 0.2))] * is_built
            elif (length := math.dist(start, end)) > 0:
                along = (end - start) / length
                plan += [Shape("wall", _strip(start - 0.07 * along, end + 0.07 * along, 0.14))] * is_built
    return plan + doors


def from_plan(plan: Plan, low: np.ndarray, high: np.ndarray) -> Building:
    """The part of a plan between two corners. Whatever leads outdoors is walled off."""
    building = Building.empty(low, high)
    for use, corners in plan:
        if use in PARTS:
            building.paint(corners, -1 - PARTS.index(use))
        else:
            building.add_room(use, corners)
    rooms = building.rooms
    rooms[:8], rooms[-8:], rooms[:, :8], rooms[:, -8:] = 0, 0, 0, 0
    wall, window, door, shut = (rooms == -1 - number for number in range(len(PARTS)))
    wall |= (rooms == 0) & maximum_filter((rooms > 0) | door, 5)
    building.doorways = door | shut
    for cells, name in (
        (rooms > 0, Label.FLOOR),
        (wall, Label.WALL),
        (window, Label.WINDOW),
        (door | shut, Label.DOOR),
    ):
        building.labels[cells] = name
    building.top_cm[wall | (rooms < 0)], building.bottom_cm[door] = CEILING_CM, LINTEL_CM
    np.maximum(rooms, 0, out=rooms)
    return building


def office_floor(rng: Random) -> Plan:
    """One or two long corridors with rows of rooms, cross corridors, and perhaps a wing at right angles."""
    length, wall_m, bay = rng.uniform(18, 44), rng.uniform(0.08, 0.3), rng.uniform(2.2, 3.8)
    width, depth = rng.triangular(1.3, 3.4, 1.7), rng.triangular(2.8, 7.5, 4.2)
    rooms, corridors, doors = _wing(rng, length, width, depth, bay, wall_m, rng.random() < 0.45)
    if rng.random() < 0.5:
        x = rng.choice([width, length - 2 * width, rng.uniform(width, length - 2 * width)])
        wing = _wing(rng, rng.uniform(10, 22), width, depth, bay, wall_m, False)
        turned = [[Shape(use, [x, -depth] + c[:, ::-1] * [1, -1]) for use, c in part] for part in wing]
        link = Shape("hallway", _box(x + wall_m / 2, -depth - 1, x + width - wall_m / 2, width / 2))
        rooms, corridors, doors = rooms + turned[0], [*corridors, *turned[1], link], doors + turned[2]
    return rooms + doors + corridors


def _wing(
    rng: Random, length: float, width: float, depth: float, bay: float, wall_m: float, has_core: bool
) -> tuple[Plan, Plan, Plan]:
    """Rooms with their walls, corridors and doors. The first corridor runs along x, from y = 0 to `width`."""
    far = 2 * width + (core := rng.uniform(3, 8)) if has_core else width
    rows = [(-depth, 0.0, [0.0]), (far, far + depth * rng.choice([1, rng.uniform(0.6, 1.5)]), [far])]
    rows = rows[: 1 + (has_core or rng.random() < 0.88)] + (
        [(width, width + core, [width, width + core])] if has_core else []
    )
    rooms, doors, half = list(_walled("hallway", 0, 0, length, far, wall_m)), [], wall_m / 2
    door_m, door_place = rng.uniform(0.8, 1.05), rng.choice([0, 0.5, None, None])
    for y0, y1, fronts in rows:
        x0 = 0.0
        while x0 < length:
            x1 = x0 + bay * rng.choices([1, 1.5, 2, 3, rng.uniform(0.6, 4.5)], [8, 1.5, 2, 0.7, 2])[0]
            x1 = length if x1 > length - 1.8 else x1
            use = rng.choices(
                ["office", "bathroom", "garage", "kitchen", "dining room"], [16, 1, 1, 0.6, 0.6]
            )[0]
            rooms += _walled(use, x0, y0, x1, y1, wall_m)
            front, fate = rng.choice(fronts), rng.random()
            if fate < 0.06:
                rooms.append(Shape("hallway", _box(x0 + half, front - 0.3, x1 - half, front + 0.3)))
            else:
                share = rng.choice([0, 1, rng.random()]) if door_place is None else door_place
                x = x0 + half + 0.1 + max(x1 - x0 - wall_m - 0.2 - door_m, 0) * share
                use = "door" if fate < 0.95 else "shut door"
                doors.append(Shape(use, _box(x, front - half - 0.03, x + door_m, front + half + 0.03)))
            x0 = x1
    corridors = [_box(half, y + half, length - half, y + width - half) for y in sorted({0, far - width})]
    for _ in range(rng.randint(1, 3) if has_core else 0):
        x = rng.choice([half, length - width - half, rng.uniform(half, length - width - half)])
        corridors.append(_box(x, half, x + width, far - half))
    return rooms, [Shape("hallway", corners) for corners in corridors], doors


def _walled(use: str, x0: float, y0: float, x1: float, y1: float, wall_m: float) -> Iterator[Shape]:
    half = wall_m / 2
    yield Shape("wall", _box(x0 - half, y0 - half, x1 + half, y1 + half))
    yield Shape(use, _box(x0 + half, y0 + half, x1 - half, y1 - half))


def _box(x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)


def _strip(start: np.ndarray, end: np.ndarray, width: float) -> np.ndarray:
    across = (end - start)[::-1] * [-1, 1] * (width / 2 / math.dist(start, end))
    return np.array([start - across, end - across, end + across, start + across])


def _area(corners: np.ndarray) -> float:
    x, y = corners.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
