"""Objects through the whole pipeline: found, left behind, saved with the map and loaded again."""

import math

import numpy as np
import pytest
from mapping_rooms import Robot, boxes, room

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import FREE, values_at
from im2pano3d_ros.geometry.poses import level_pose

pytestmark = pytest.mark.slow
SOFA = (-2.4, -1.0, 0), (-1.6, 1.0, 0.8)


def started(extrapolator, path=None, odometry=(0, 0, 0.0), sofa=True):
    robot = Robot(room() + boxes(SOFA, label=Label.SOFA) if sofa else room(), height=1.0)
    robot.mapper = extrapolator.with_empty_maps()
    robot.world_from_true = level_pose([*odometry[:2], 0], odometry[2])
    robot.map_from_world = np.linalg.inv(robot.world_from_true)
    if path:
        robot.mapper.load(path)
    return robot


def sofas(robot):
    return [each for each in robot.mapper.predict().objects if each.name == "sofa" and each.observed]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    extrapolator, path = Extrapolator(), tmp_path_factory.mktemp("objects") / "home.map"
    robot = started(extrapolator).turn()
    (sofa,) = sofas(robot)
    robot.mapper.save(path)
    return extrapolator, path, sofa


def test_a_sofa_behind_the_robot_is_known_after_a_restart_and_can_be_driven_to(saved):
    extrapolator, path, before = saved
    robot = started(extrapolator, path, odometry=(3, 1, 1.0)).look(times=3)
    (after,) = sofas(robot)
    assert np.allclose([after.center, after.size], [before.center, before.size], atol=0.02)
    assert after.confidence == pytest.approx(before.confidence, abs=0.05)
    place = robot.mapper.predict().where("sofa")
    assert place.observed and place.object_id == after.id
    assert values_at(robot.grid, place.approach.position[None]) == FREE
    assert math.dist(place.approach.position, (-1.6, 0)) < 1.8 and math.cos(place.approach.yaw) < -0.5
    assert [each.id for each in sofas(robot.turn())] == [after.id]


@pytest.mark.parametrize("frames", [0, 3])
def test_saving_again_before_any_prediction_loses_nothing(saved, tmp_path, frames):
    extrapolator, path, _ = saved
    started(extrapolator, path).look(times=frames).mapper.save(tmp_path / "again.map")
    assert len(sofas(started(extrapolator, tmp_path / "again.map").look(times=3))) == 1


def test_objects_wait_for_the_map_to_be_recognised_and_go_with_a_reset(saved):
    robot = started(*saved[:2])
    robot.map_from_world = None
    assert not sofas(robot.look(times=3))
    robot.map_from_world = np.eye(4)
    assert sofas(robot.look(times=3))
    robot.mapper.reset()
    assert not sofas(robot.look(times=3))


def test_a_sofa_that_was_taken_away_is_not_saved_again(saved, tmp_path):
    extrapolator, path, _ = saved
    robot = started(extrapolator, path, sofa=False).look(times=3)
    assert sofas(robot)
    for _ in range(3):
        robot.turn()
    assert not sofas(robot)
    robot.mapper.save(tmp_path / "again.map")
    assert not sofas(started(extrapolator, tmp_path / "again.map", sofa=False).look(times=3))
