"""Rooms rendered from generated buildings."""

from functools import lru_cache

import numpy as np

from im2pano3d_ros.classes import ROOM_TYPES
from im2pano3d_ros.sim.house import House, generate_house
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_train.data.room import Room

ROOMS_PER_HOUSE = 8


def generated_room(
    series: str, index: int, rng: np.random.Generator, height: int, camera_m: tuple[float, ...]
) -> Room:
    """Room `index` of an endless series. Different series share no building."""
    house = _house(f"{series}/{index // ROOMS_PER_HOUSE}")
    ((x, y),) = house.standing_places(rng, 1, clearance_m=rng.choice([0.25, 0.4, 0.4, 0.5, 0.8]))
    low, high = camera_m
    # Robots carry cameras at any height; people and tripods, near 1.4 m.
    z = rng.uniform(low, high) if rng.random() < 0.6 else np.clip(rng.normal(1.4, 0.15), low, high)
    room = house.room_at(x, y)
    assert room is not None
    return Room(
        render_panorama(house.scene, np.array([x, y, z]), height), ROOM_TYPES.index(room.room_type), house
    )


@lru_cache(maxsize=2)
def _house(seed: str) -> House:
    return generate_house(seed, closed_doors=(0.0, 0.0, 0.3, 0.7)[sum(seed.encode()) % 4])
