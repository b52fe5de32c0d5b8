import math

import numpy as np
import pytest
from mapping_rooms import PERSON, TURN, Robot, off_the_walls, room, within

from im2pano3d_ros.geometry.grid import FREE, UNKNOWN
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.sim.camera import optical_pose
from im2pano3d_ros.sim.working_day import Odometry

RING = {"low": (-1.2, -1.2), "high": (11.2, 7.2)}
CORE = {"low": (1.2, 1.2), "high": (8.8, 4.8)}


def lap():
    """Round the ring's corridor, from the origin and back."""
    corners = np.array([(0, 0), (10, 0), (10, 6), (0, 6), (0, 0)])
    for side in range(4):
        steps = int(math.dist(corners[side], corners[side + 1]) / 0.3)
        for at in np.linspace(corners[side], corners[side + 1], steps, endpoint=False):
            yield level_pose([*at, 0], side * math.pi / 2)
        for turn in np.linspace(0, math.pi / 2, 5):
            yield level_pose([*corners[side + 1], 0], side * math.pi / 2 + turn)


def ring_error(points):
    return np.minimum(off_the_walls(points, **RING), off_the_walls(points, **CORE))


def drive_lap(robot, odometry):
    for base in lap():
        odometry.move_to(base)
        robot.stamp += 0.5
        frame = robot.camera.capture(robot.scene, base @ optical_pose((0, 0, 0.6), 0), robot.stamp)
        robot.mapper.add(odometry.report(frame))
    return frame


@pytest.fixture
def ring():
    return Robot(room(((*CORE["low"], 0), (*CORE["high"], 2.5)), **RING))


def test_a_loop_closure_bends_the_path_back_and_leaves_one_wall(ring):
    odometry = Odometry(np.eye(4), loop_m=math.inf)
    last = drive_lap(ring, odometry)
    drifted, version = ring.mapper.snapshot().base_position, ring.mapper.snapshot().version
    assert ring_error(ring.obstacles()).max() > 0.5
    odometry.close_loop()
    ring.stamp += 0.5
    ring.mapper.add(odometry.report(ring.camera.capture(ring.scene, last.pose, ring.stamp)))
    # The ring comes back 2% too large, which no single correction can reveal.
    assert ring_error(ring.obstacles()).max() < 0.4
    across = ring.obstacles()[within(ring.obstacles(), (1.5, -2), (3, 0)), 1]
    assert np.ptp(across) < 0.06
    moved = ring.mapper.snapshot().anchors.relocate(np.array([(0, 0), drifted]), np.array([1, version]))
    assert np.abs(moved).max() < 0.05


@pytest.mark.slow
def test_a_localiser_that_corrects_every_frame_gives_a_sharp_grid(ring):
    odometry = Odometry(np.eye(4), loop_m=0)
    drive_lap(ring, odometry), drive_lap(ring, odometry)
    assert ring_error(ring.obstacles()).max() < 0.08


def test_with_no_localiser_a_wall_seen_again_is_still_one_wall():
    robot = Robot(room())
    for laps in range(4):
        robot.world_from_true = level_pose([-0.12 * laps, 0, 0], 0)
        robot.turn()
    across = robot.obstacles()[np.abs(robot.obstacles()[:, 1]) < 1.5, 0]
    assert np.ptp(across[across > 0]) < 0.06 and np.ptp(across[across < 0]) < 0.06
    assert (robot.cells((2.72, -1.5), (3.1, 1.5)) == UNKNOWN).all()
    assert robot.mapper.snapshot().epoch == 0


@pytest.mark.parametrize("before", [None, np.eye(4)], ids=["no map frame", "a wrong first guess"])
def test_the_first_localisation_moves_all_that_was_seen(before):
    truth = level_pose([4, -2, 0], 1.0)
    robot = Robot(room())
    robot.world_from_true, robot.map_from_world = np.linalg.inv(truth), before
    robot.turn().map_from_world = truth
    robot.look()
    assert off_the_walls(robot.obstacles()).max() < 0.08
    assert (robot.cells((-2.3, -1.8), (2.8, 2.0)) == FREE).all()


def test_a_frame_that_lacks_the_correction_keeps_the_last_one():
    robot = Robot(room()).look(map_from_world=level_pose([4, 0, 0], 0)).look()
    assert np.allclose(robot.mapper.snapshot().base_position, (4, 0))


def test_odometry_that_resets_under_a_localiser_keeps_the_grid(caplog):
    robot = Robot(room())
    robot.world_from_true = level_pose([7, 3, 0.3], 2.0)
    robot.map_from_world = np.linalg.inv(robot.world_from_true)
    robot.turn().look()
    robot.world_from_true = robot.map_from_world = np.eye(4)
    robot.look()
    assert "odometry jumped" in caplog.text
    assert off_the_walls(robot.obstacles()).max() < 0.08 and robot.cell(-2, 0) == FREE
    assert within(robot.points(), (-2.5, -2, 0), (3, 2.2, 2.5), margin=0.06).all()


@pytest.mark.parametrize("to", [(0.6, 0, 0), (-0.6, 0, 0), (1, 0.8, 0.7), (-1, -0.5, 3.0)])
def test_a_robot_that_is_carried_off_starts_a_new_grid_once_it_has_looked_round(to, caplog):
    robot = Robot(room()).turn().look()
    robot.world_from_true = np.linalg.inv(level_pose([*to[:2], 0], to[2]))
    robot.look(*to, times=6)
    assert "depth contradicted it" in caplog.text
    assert robot.canvas.observed.mean() < 0.25
    robot.turn(*to[:2])
    true_from_world = np.linalg.inv(robot.world_from_true)
    assert off_the_walls(robot.obstacles() @ true_from_world[:2, :2].T + true_from_world[:2, 3]).max() < 0.08


def test_a_localiser_puts_a_carried_robot_back_and_the_old_grid_stays():
    robot, carried = Robot(room()), level_pose([-1, 0, 0], math.pi)
    robot.map_from_world = np.eye(4)
    robot.turn().look()
    robot.world_from_true = np.linalg.inv(carried)
    robot.look(-1, 0, math.pi, times=6).map_from_world = carried
    robot.look(-1, 0, math.pi)
    assert off_the_walls(robot.obstacles()).max() < 0.08
    assert (robot.cells((-2.3, -1.8), (2.8, 2.0)) == FREE).all()


def test_people_and_one_wrong_pose_do_not_reset_the_map(caplog):
    robot = Robot(room()).turn().look()
    for scene in room(PERSON), room(((0.4, -0.6, 0), (0.7, 0.6, 1.8))), room():
        robot.scene = scene
        robot.look(times=8)
    assert not caplog.text
    robot.look(pose=optical_pose((1, 0, 0.6), 0.3)).look(times=8)
    assert off_the_walls(robot.obstacles()).max() < 0.08 and robot.canvas.observed.mean() > 0.5
    for yaw in TURN:
        robot.look(1, 1, yaw)
    assert "set aside" in caplog.text and robot.mapper.snapshot().epoch == 0
