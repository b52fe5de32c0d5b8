import math
from itertools import pairwise

import numpy as np
import pytest
from mapping_rooms import TURN, Robot, boxes, off_the_walls, room, within

from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.scene import Scene

BOX = ((1.8, 0.5, 0), (2.2, 0.9, 0.15))
HALL = {"low": (-5.0, -5.0), "high": (5.5, 5.0)}


def stairwell(*steps):
    """An opening in the floor from (1.5, -0.6) to (2.7, 0.6)."""
    round_it = [
        ((-2.5, -2), (1.5, 2.2)),
        ((2.7, -2), (3, 2.2)),
        ((1.5, -2), (2.7, -0.6)),
        ((1.5, 0.6), (2.7, 2.2)),
    ]
    slabs = [((*a, -3), (*b, 0)) for a, b in round_it]
    edges = np.linspace(1.5, 2.7, len(steps) + 1)
    slabs += [((edges[n], -0.6, -3), (edges[n + 1], 0.6, z)) for n, z in enumerate(steps)]
    return room(floor=False) + boxes(*slabs, label=Label.FLOOR)


def ramp(slope):
    """Level up to x = 1.5 and from x = 5.5 on, with a slope between."""
    profile = [(-3, 0), (1.5, 0), (5.5, 4 * slope), (12, 4 * slope)]
    quads = [[(a, -4, za), (b, -4, zb), (b, 4, zb), (a, 4, za)] for (a, za), (b, zb) in pairwise(profile)]
    triangles = np.float32(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)
    scene = Scene(triangles, np.ones(6, np.uint8), np.full((6, 3), 99, np.uint8))
    return scene, lambda x: np.interp(x, *zip(*profile, strict=True))


@pytest.mark.parametrize("height", [0.25, 0.6, 1.4])
@pytest.mark.parametrize("floor_z", [-1.28, -0.35, -0.1, 0.0, 0.2, 0.7, 12.0])
def test_the_floor_is_found_wherever_it_is(floor_z, height):
    robot = Robot(room(BOX), height=height)
    robot.world_from_true = level_pose([0, 0, floor_z], 0)
    robot.turn(-1, 0).look(-1, 0)
    assert robot.canvas.floor_z == pytest.approx(floor_z, abs=0.02)
    obstacles = robot.obstacles()
    assert within(obstacles, *BOX, margin=0.06).any()
    assert (within(obstacles, *BOX, margin=0.06) | (off_the_walls(obstacles) < 0.06)).all()


def test_a_floor_never_seen_is_at_the_base_or_at_zero_or_under_all_that_was_seen():
    assert Robot(room()).look(2.4).canvas.floor_z == 0
    robot = Robot(room())
    robot.world_from_true = level_pose([0, 0, 3], 0)
    assert robot.look(2.4, base_pose=level_pose([2.4, 0, 3], 0)).canvas.floor_z == pytest.approx(3)
    held = Robot(room(), height=1.5)
    held.world_from_true = level_pose([0, 0, -1.5], 0)
    assert held.look(1.0).canvas.floor_z <= held.points()[:, 2].min() + 0.25


@pytest.mark.parametrize("near_edge", [2.4, 1.0], ids=["a counter", "a dais as large as a room"])
def test_a_level_surface_that_fills_the_first_view_is_not_kept_as_the_floor(near_edge):
    robot = Robot(room(((near_edge, -2, 0), (3.0, 2.2, 0.5))), height=1.4).look(1.3, times=10)
    assert robot.turn(0.3, 0).look(0.3).canvas.floor_z == pytest.approx(0, abs=0.02)
    assert robot.cell(2.7, 0) == OCCUPIED and robot.cell(-1, 0) == FREE


@pytest.mark.parametrize("height", [0.25, 0.6, 1.4])
@pytest.mark.parametrize("error_deg", [-2, 2])
def test_a_wrong_pitch_makes_no_obstacle(error_deg, height):
    robot = Robot(room(**HALL), DepthCamera(320, 240, noise=0.5), height)
    for yaw in (*TURN, *TURN):
        robot.look(0, 0, yaw, pose=optical_pose((0, 0, height), yaw, math.radians(error_deg)))
    assert off_the_walls(robot.obstacles(), **HALL).max() < 0.2
    assert (robot.cells((-4, 1), (4, 4)) == FREE).mean() > 0.99
    assert robot.canvas.floor_z == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("odometry", ["3d with base", "3d", "planar"])
@pytest.mark.parametrize("slope", [-1 / 12, 1 / 12])
def test_a_ramp_is_floor_all_the_way(slope, odometry):
    scene, ground_z = ramp(slope)
    robot, false = Robot(scene, DepthCamera(128, 96, max_range=4.0)), 0
    for x in np.arange(-2, 7.5, 0.1):
        pitch = math.atan((ground_z(x + 0.15) - ground_z(x - 0.15)) / 0.3)
        robot.height = ground_z(x) + 0.6
        changes = {
            "3d with base": {"base_pose": level_pose([x, 0, ground_z(x)], 0)},
            "3d": {},
            "planar": {"pose": optical_pose((x, 0, 0.6), 0)},
        }
        robot.look(x, 0, 0, pitch, **changes[odometry])
        false = max(false, len(robot.obstacles()))
    assert false == 0
    assert robot.canvas.floor_z == pytest.approx(0 if odometry == "planar" else 4 * slope, abs=0.05)


@pytest.mark.parametrize("height", [0.25, 0.6, 1.4])
@pytest.mark.parametrize("steps", [(-0.18, -0.36, -0.54, -0.72), (-2.5,), (-0.15,)])
def test_a_drop_is_an_obstacle(steps, height):
    robot = Robot(stairwell(*steps), height=height)
    for x in np.arange(-2, 0.9, 0.2):
        robot.look(x)
    assert robot.canvas.floor_z == pytest.approx(0, abs=0.02)
    assert (robot.cells((1.6, -0.5), (2.4, 0.5)) == OCCUPIED).all()
    assert (robot.cells((0, -0.5), (1.4, 0.5)) == FREE).all()


@pytest.mark.parametrize("camera_range", [4.0, math.inf])
def test_a_drop_with_no_bottom_in_range_is_never_free(camera_range):
    mezzanine = boxes(((-9, -9, -0.2), (1.5, 9, 0)), ((-50, -50, -9), (50, 50, -8)), label=Label.FLOOR)
    robot = Robot(mezzanine, DepthCamera(128, 96, max_range=camera_range))
    for x in np.arange(-4, 1.3, 0.2):
        robot.look(x)
    assert (robot.cells((1.6, -0.5), (4, 0.5)) != FREE).all()
    assert (robot.cells((0, -0.5), (1.3, 0.5)) == FREE).all()


def test_a_first_view_from_the_head_of_the_stairs_does_not_lower_the_floor():
    robot = Robot(stairwell(-0.5)).look(0.2, times=20)
    assert robot.canvas.floor_z == pytest.approx(0, abs=0.02) and robot.cell(1.8, 0) == OCCUPIED


def test_a_drop_that_is_covered_over_is_cleared():
    robot = Robot(stairwell(-1.0)).look()
    assert robot.cell(1.8, 0) == OCCUPIED
    robot.scene = room()
    assert robot.look().cell(1.8, 0) == FREE


def test_a_platform_is_an_obstacle_and_a_rug_is_not():
    platform, rug = ((1.5, -2, 0), (3, -0.3, 0.12)), ((1.5, 0.3, 0), (2.5, 1.2, 0.02))
    robot = Robot(room(platform, rug)).look(times=3)
    assert (robot.cells((1.6, -1), (2.4, -0.4)) == OCCUPIED).mean() > 0.95
    assert (robot.cells(*rug) == FREE).all()


@pytest.mark.parametrize("height", [0.25, 0.6, 1.0])
def test_a_drop_that_gives_no_reading_is_never_free(height):
    robot = Robot(stairwell(-2.5), height=height)
    whole_floor = Robot(room(), height=height)
    for x in np.arange(-2, 0.9, 0.2):
        depth = robot.frame(x).depth
        robot.look(x, depth=np.where(depth > whole_floor.frame(x).depth + 0.01, 0, depth))
    assert (robot.cells((1.65, -0.5), (2.5, 0.5)) != FREE).all()
    assert (robot.cells((0, -0.5), (1.3, 0.5)) == FREE).all()


def test_a_floor_that_gives_no_reading_anywhere_may_be_a_drop():
    robot = Robot(room())
    frame = robot.frame()
    robot.look(depth=np.where(frame.labels == Label.FLOOR, 0, frame.depth))
    assert (robot.cells((0.5, -0.2), (2.8, 0.2)) != FREE).all()


def test_a_sloping_seat_beyond_hidden_floor_is_no_ramp():
    corners = np.float32([(2.2, -1, 0.2), (2.9, -1, 0.28), (2.9, 1, 0.28), (2.2, 1, 0.2)])
    seat = Scene(corners[[[0, 1, 2], [0, 2, 3]]], np.full(2, 6, np.uint8), np.full((2, 3), 99, np.uint8))
    robot = Robot(room(((0.6, -1, 0), (0.65, 1, 0.3)), ((2.18, -1, 0), (2.2, 1, 0.2))) + seat).look(-0.6)
    assert (robot.cells((2.3, -0.5), (2.8, 0.5)) != FREE).all()


@pytest.mark.parametrize("lower_z", [0.0, 0.7])
def test_with_no_base_a_turn_shows_that_the_robot_is_on_a_stage(lower_z):
    robot = Robot(room(((-5, -5, 0), (0.5, 5, 0.4)), **HALL), height=1.0)
    robot.world_from_true = level_pose([0, 0, lower_z], 0)
    assert robot.turn().turn().canvas.floor_z == pytest.approx(lower_z + 0.4, abs=0.02)
    assert (robot.cells((0.7, -1), (4, 1)) != FREE).all() and robot.cell(-2, 0) == FREE
