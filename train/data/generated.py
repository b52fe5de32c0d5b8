"""Rooms rendered from generated buildings."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from random import Random

import numpy as np

from im2pano3d_ros.classes import ROOM_TYPES, Label
from im2pano3d_ros.sim.house import House, generate_house
from im2pano3d_ros.sim.house.library import Library
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.real_plans import redraw
from im2pano3d_train.data.room import TrueRoom
from im2pano3d_train.floor_plan.plans import read_plans

_LIVED_IN_SHARE, _REAL_PLAN_SHARE = 0.7, 0.25
_BESIDE_FURNITURE_SHARE = 0.7
_SOUGHT = (Label.CHAIR, Label.TABLE, Label.TV, Label.SOFA, Label.SOFA, Label.BED, Label.BED, Label.BED)


def generated_room(
    series: str, index: int, rng: np.random.Generator, height: int, settings: DataSettings
) -> TrueRoom:
    """Room `index` of an endless series. Different series share no building."""
    pool = settings.house_pool
    number = index // (pool * settings.house_views) * pool + index % pool
    house = _houses(pool)(f"{series}/{number}", settings.library, settings.plans)
    low, high = settings.camera_height
    # Robots carry cameras at any height; people and tripods, near 1.4 m.
    z = rng.uniform(low, high) if rng.random() < 0.55 else np.clip(rng.normal(1.4, 0.15), low, high)
    x, y = _standing_place(house, rng)
    room = house.room_at(x, y)
    assert room is not None
    truth = render_panorama(house.scene, np.array([x, y, z]), height)
    return TrueRoom(truth, ROOM_TYPES.index(room.room_type), house)


def _standing_place(house: House, rng: np.random.Generator) -> np.ndarray:
    """Most of the free floor is where the furniture is not, while people stand, and robots are sent, beside it."""
    clearance_m, scene = rng.choice([0.25, 0.3, 0.4, 0.4, 0.7]), house.scene
    faces = np.flatnonzero(scene.face_class == rng.choice(_SOUGHT))
    if len(faces) and rng.random() < _BESIDE_FURNITURE_SHARE:
        target = scene.triangles[rng.choice(faces), 0, :2]
        if room := house.room_at(*target):
            near = target + rng.uniform(-1.6, 1.6, (24, 2))
            near = near[((near > room.bounds[:2]) & (near < room.bounds[2:])).all(axis=1)]
            if len(near := near[house.clearance(near) > min(clearance_m, 0.3)]):
                return near[0]
    return house.standing_places(rng, 1, clearance_m)[0]


@lru_cache(maxsize=1)
def _houses(pool: int) -> Callable[[str, str, str], House]:
    return lru_cache(maxsize=pool + 1)(_house)


def _house(seed: str, library: str, plans: str) -> House:
    rng = Random(f"conditions/{seed}")
    closed_doors, lived_in = rng.choice([0.0, 0.0, 0.3, 0.7]), rng.random() < _LIVED_IN_SHARE
    kind, plan = None, None
    if plans and rng.random() < _REAL_PLAN_SHARE:
        homes, workplaces = read_plans(Path(plans).expanduser())
        kind = "home" if homes and (rng.random() < 0.7 or not workplaces) else "office"
        plan = redraw(rng.choice(homes if kind == "home" else workplaces), rng)
    meshes, plan = _library(library) if library else None, plan if plan and plan[0] else None
    return generate_house(seed, kind, closed_doors, lived_in=lived_in, library=meshes, plan=plan)


_library = lru_cache(maxsize=2)(Library.load)
