import numpy as np
import pytest

from im2pano3d_ros.classes import ROOM_TYPES, Label
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.robot import Tour


@pytest.fixture(scope="module")
def houses():
    return [generate_house(seed, closed_doors=seed % 2 * 0.5, lived_in=seed > 25) for seed in range(40)]


def test_a_seed_gives_one_house():
    assert np.array_equal(generate_house(3).scene.triangles, generate_house(3).scene.triangles)


def test_a_lived_in_house_has_more_things_and_walls_that_are_not_square(houses):
    def things(house):
        return np.sum(house.scene.face_class == Label.OBJS) / sum(room.bounds.area for room in house.rooms)

    assert np.median([*map(things, houses[26:])]) > 1.5 * np.median([*map(things, houses[:26])])
    walls = np.concatenate(
        [each.scene.triangles[each.scene.face_class == Label.WALL] for each in houses[26:]]
    )
    spans = np.ptp(walls, axis=1)
    assert (
        (spans[:, 0] > 2) & (spans[:, 1] > 0.3) & (spans[:, 1] < spans[:, 0] / 2) & (spans[:, 2] > 2)
    ).any()


def test_houses_are_closed_and_standing_places_are_clear(houses):
    rng = np.random.default_rng(0)
    for house in houses:
        for xy in house.standing_places(rng, 3):
            canvas = render_panorama(house.scene, np.array([*xy, rng.uniform(0.2, 1.8)]), 32)
            assert canvas.observed.all()
            assert canvas.range_m.min() > 0.15


def test_every_class_and_room_type_occurs(houses):
    assert set(np.concatenate([house.scene.face_class for house in houses])) == set(Label)
    assert {room.room_type for house in houses for room in house.rooms} == set(ROOM_TYPES)
    assert any(room.use == "open office" for house in houses for room in house.rooms)


@pytest.mark.parametrize("seed", range(4))
def test_a_tour_is_smooth_clear_of_obstacles_and_visits_most_rooms(seed):
    house = generate_house(seed, "home")
    tour = Tour(house)
    poses = np.array([tour.pose_at(t) for t in np.arange(0, tour.duration_s + 2, 0.2)])
    assert house.clearance(poses[:, :2]).min() > 0.2
    assert np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).max() < 0.081
    assert abs(np.diff(np.unwrap(poses[:, 2]))).max() < 0.141
    assert len({house.room_at(x, y) for x, y, _ in poses}) > len(house.rooms) / 2
