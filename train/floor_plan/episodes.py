"""Draws a building, a robot and a drive at random."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

import numpy as np

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.quick.building import DOORWAY, FLOOR, FURNITURE, WALL, Building, from_scene
from im2pano3d_ros.sim.quick.mapper import Sensor
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_train.floor_plan import furnishing
from im2pano3d_train.floor_plan.driving import DriveSampler
from im2pano3d_train.floor_plan.plans import Plan, Shape, from_plan, office_floor, read_plans

SOURCES = {
    "house": 0.2,
    "refurnished house": 0.27,
    "real home": 0.26,
    "office floor": 0.13,
    "real workplace": 0.14,
}
"""Each one's share of the buildings. Generated ones take the place of real plans that are not given."""
STAGES = 8
"""Examples from one drive."""

_HELD_OUT_EVERY = 7
_LARGEST_M = 34.0
_LEAST_DRIVING_M2 = 4.0


@dataclass(eq=False)
class Site:
    """A building with its truth for a robot of one height."""

    source: str
    building: Building
    """What sensors meet."""
    robot_height: float
    kinds: np.ndarray
    """As `Building.kinds`."""
    classes: np.ndarray
    room_types: np.ndarray
    routes: DriveSampler
    modelled: Scene | None
    is_laser_map: bool

    @cached_property
    def scene(self) -> Scene:
        return self.modelled or self.building.scene()


@dataclass(frozen=True, eq=False)
class Episode:
    sensors: list[Sensor]
    poses: np.ndarray
    """(N, 4) as `DriveSampler.drive` gives them."""
    map_from_true: np.ndarray
    """(N, 2, 3) a turn of any size, and drift."""
    stops: list[int]
    """How many frames each example has had, in rising order."""


def draw_site(seed: str, folder: str, held_out: bool, source: str = "") -> Site:
    """`folder` holds real plans, or is empty. Every seventh of those is held out, and only then drawn."""
    rng = Random(seed)
    source = source or rng.choices(list(SOURCES), list(SOURCES.values()))[0]
    homes, workplaces = read_plans(Path(folder).expanduser()) if folder else ([], [])
    real = {"real home": homes, "real workplace": workplaces}.get(source, [])
    plans = [plan for k, plan in enumerate(real, 1) if (k % _HELD_OUT_EVERY == 0) == held_out]
    for _ in range(10):
        if (site := _site(rng, source, plans)).routes.area_m2 > _LEAST_DRIVING_M2:
            return site
    return draw_site(f"{seed} again", "", held_out, "house")


def draw_episode(site: Site, rng: np.random.Generator, longest_m: float = math.inf) -> Episode:
    last_m = rng.uniform(20, 110)
    distances_m = np.sort([*rng.uniform([0, 2, 4, 6, 9, 12], [2, 5, 7, 10, 18, 35]), last_m])
    distances_m = distances_m.clip(0, min(longest_m, 15 + 2 * site.routes.area_m2))
    poses = site.routes.drive(rng, distances_m[-1], rng.uniform(4, 16), rng.choice([0, 0.3, 0.8]))
    stops = np.searchsorted(poses[:, 3], distances_m, "right").tolist()

    drift = rng.uniform(0, 1) * (rng.random() < 0.3)
    errors = np.cumsum(rng.normal(0, drift * np.array([0.006, 0.006, 0.0012]), (len(poses), 3)), axis=0)
    yaws = errors[:, 2] + (rng.uniform(-math.pi, math.pi) if rng.random() < 0.7 else 0)
    turns = np.array([[np.cos(yaws), -np.sin(yaws)], [np.sin(yaws), np.cos(yaws)]]).transpose(2, 0, 1)
    shifts = errors[:, :2] + rng.uniform(-1, 1, 2) - turns @ poses[0, :2]
    first = min(int(rng.choice([1, 2, 3, 3, 4, 6])), stops[0])
    return Episode(_sensors(rng, site.robot_height), poses, np.dstack([turns, shifts]), [first, *stops])


def _sensors(rng: np.random.Generator, robot_height: float) -> list[Sensor]:
    sensor = Sensor(
        max_range=float(rng.choice([4, 4, 6, rng.uniform(2.5, 8)])),
        noise=rng.uniform(0, 2) * (rng.random() < 0.5),
        low_ray=float(rng.choice([0.15, 0.3, 0.5, 1])),
        label_errors=rng.uniform(0, 0.7),
    )
    if rng.random() < 0.5:
        height, fov = rng.triangular(0.2, 0.6, 1.7), math.radians(rng.uniform(55, 110))
        pitch = -rng.uniform(0, 0.35) * height * (rng.random() < 0.5)
        sensor = sensor._replace(
            height=height, pitch=pitch, horizontal_fov=fov, vertical_fov=fov * rng.uniform(0.6, 0.8)
        )
    sensor = sensor._replace(low_ray=min(sensor.low_ray, robot_height))
    return [sensor] + [sensor._replace(yaw=float(rng.choice([-1, 1, 2])) * math.pi / 2)] * (
        rng.random() < 0.07
    )


def _site(rng: Random, source: str, plans: list[Plan]) -> Site:
    is_home, modelled = source not in ("office floor", "real workplace"), None
    if plans or not is_home:
        building = _unfurnished(rng, rng.choice(plans) if plans else office_floor(rng), is_home)
    else:
        kind = None if source == "house" else "home"
        house = generate_house(rng.getrandbits(48), kind, lived_in=rng.random() < 0.5)
        building = from_scene(house.scene)
        for room in house.rooms:
            x0, y0, x1, y1 = room.bounds
            building.add_room(room.room_type, np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]))
        if source == "house":
            modelled = house.scene
        else:
            furnishing.strip(building)
    if modelled is None:
        is_bare = rng.random() < (0.04 if is_home else 0.55)
        furnishing.furnish(building, rng, 0 if is_bare else rng.lognormvariate(0.3 if is_home else -0.2, 0.5))

    robot_height = 1.0 if rng.random() < 0.6 else rng.uniform(0.3, 1.7)
    kinds, classes = building.kinds(robot_height), building.labels
    if is_laser_map := modelled is None and is_home and rng.random() < 0.3:
        building = furnishing.as_laser_map(building, np.random.default_rng(rng.getrandbits(32)))
        lost = np.where(kinds & FLOOR, np.uint8(FURNITURE), kinds & (WALL | FURNITURE))
        kinds = np.where(building.top_cm == 0, np.uint8(FLOOR), lost) | kinds & DOORWAY
    classes = np.where(kinds > 0, classes, np.uint8(UNLABELLED))
    classes[(kinds == FLOOR) & (classes == Label.WALL.value)] = Label.FLOOR
    room_types = np.where(
        kinds & (FLOOR | FURNITURE), building.room_types[building.rooms], np.uint8(UNLABELLED)
    )
    routes = DriveSampler(building.grid(kinds & FLOOR > 0))
    return Site(source, building, robot_height, kinds, classes, room_types, routes, modelled, is_laser_map)


def _unfurnished(rng: Random, plan: Plan, is_home: bool) -> Building:
    """Real plans are few, so each is stretched unevenly and may lose a room, lest the network learn them by heart."""
    corners = np.vstack([shape.corners for shape in plan])
    low, high, scale = corners.min(axis=0), corners.max(axis=0), rng.uniform(0.82, 1.12)
    knots = np.linspace(low, high, 6)
    stretches = [[scale * rng.uniform(0.78, 1.25) for _ in "xy"] for _ in knots]
    moved = np.cumsum(np.array(stretches) * (high - low) / 5, axis=0)
    corners = np.column_stack(
        [np.interp(corners[:, axis], knots[:, axis], moved[:, axis]) for axis in (0, 1)]
    )
    parts = np.split(corners, np.cumsum([len(shape.corners) for shape in plan])[:-1])
    spare = ("bedroom", "bathroom") if is_home else ()
    plan = [
        Shape(use, part)
        for (use, _), part in zip(plan, parts, strict=True)
        if use not in spare or rng.random() > 0.12
    ]
    size = np.minimum(moved[-1] - moved[0], _LARGEST_M)
    low = np.clip(corners[rng.randrange(len(corners))] - size / 2, moved[0], moved[-1] - size)
    return from_plan(plan, low, low + size)
