"""Rooms rendered from generated buildings."""

from functools import lru_cache
from random import Random

import numpy as np

from im2pano3d_ros.classes import ROOM_TYPES, Label
from im2pano3d_ros.sim.house import House, generate_house
from im2pano3d_ros.sim.house.library import Library
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_train.data.room import Room

ROOMS_PER_HOUSE = 16
_LIVED_IN_SHARE = 0.8
_BESIDE_FURNITURE_SHARE = 0.7
_SOUGHT = (Label.CHAIR, Label.TABLE, Label.TV, Label.SOFA, Label.SOFA, Label.BED, Label.BED, Label.BED)


def generated_room(
    series: str,
    index: int,
    rng: np.random.Generator,
    height: int,
    camera_m: tuple[float, ...],
    library: str = "",
) -> Room:
    """Room `index` of an endless series. Different series share no building."""
    house = _house(f"{series}/{index // ROOMS_PER_HOUSE}", library)
    low, high = camera_m
    # Robots carry cameras at any height; people and tripods, near 1.4 m.
    z = rng.uniform(low, high) if rng.random() < 0.55 else np.clip(rng.normal(1.4, 0.15), low, high)
    x, y = _standing_place(house, rng)
    room = house.room_at(x, y)
    assert room is not None
    truth = render_panorama(house.scene, np.array([x, y, z]), height)
    return Room(truth, ROOM_TYPES.index(room.room_type), house)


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


@lru_cache(maxsize=2)
def _house(seed: str, library: str) -> House:
    rng = Random(f"conditions/{seed}")
    return generate_house(
        seed,
        closed_doors=rng.choice([0.0, 0.0, 0.3, 0.7]),
        lived_in=rng.random() < _LIVED_IN_SHARE,
        library=_library(library) if library else None,
    )


_library = lru_cache(maxsize=2)(Library.load)
