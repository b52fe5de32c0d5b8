"""Depth that is invalid, and things that leave."""

import math

import numpy as np
import pytest
from mapping_rooms import PERSON, Robot, boxes, off_the_walls, room, within

from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, cell_centers
from im2pano3d_ros.sim.camera import DepthCamera

NO_READING = [0.0, np.nan, -np.inf, -1.0, 65.535]
OPEN_FLOOR = boxes(((-30, -30, -0.1), (30, 30, 0)), label=Label.FLOOR)


@pytest.mark.parametrize("max_range", [6.0, math.inf])
@pytest.mark.parametrize("value", NO_READING)
def test_frames_with_no_valid_pixel_free_nothing_and_forget_only_what_is_too_near_to_read(value, max_range):
    robot = Robot(room(PERSON), max_range=max_range).look()
    cells, range_m = robot.grid.cells, robot.canvas.range_m
    robot.look(times=30, depth=np.full((96, 128), value, np.float32))
    changed = robot.grid.cells != cells
    assert (cells[changed] == FREE).all() and (robot.grid.cells[changed] == UNKNOWN).all()
    assert cell_centers(robot.grid)[changed][:, 0].max() < 0.8
    assert np.array_equal(robot.canvas.range_m, range_m)


def test_a_first_frame_with_no_valid_pixel_observes_only_where_the_robot_stands():
    robot = Robot(room()).look(depth=np.zeros((96, 128), np.float32))
    assert not robot.canvas.observed.any()
    assert np.linalg.norm(robot.observed(), axis=1).max() <= 0.2


def test_depth_in_millimetres_is_not_taken_for_open_space():
    robot = Robot(room())
    robot.look(depth=robot.frame().depth * 1000)
    assert robot.cell(1, 0) == UNKNOWN


@pytest.mark.parametrize("camera", [DepthCamera(128, 96), DepthCamera(640, 480)])
@pytest.mark.parametrize("value", [*NO_READING, np.inf])
def test_invalid_patches_make_no_wall_and_clear_no_floor(value, camera):
    robot = Robot(room(), camera).look()
    floor_points = np.count_nonzero(robot.points()[:, 2] < 0.02)
    depth = robot.frame().depth
    depth[int(0.7 * len(depth)) :, : depth.shape[1] // 2] = value
    depth[np.random.default_rng(0).random(depth.shape) < 0.03] = value
    robot.look(times=25, depth=depth)
    assert off_the_walls(robot.obstacles()).max() < 0.06
    assert np.count_nonzero(robot.points()[:, 2] < 0.02) > 0.98 * floor_points
    assert (robot.cells((3.1, -1), (5, 1)) == UNKNOWN).all()


@pytest.mark.parametrize("camera", [DepthCamera(128, 96), DepthCamera(320, 240), DepthCamera(640, 480)])
def test_flying_pixels_make_no_obstacle(camera):
    robot = Robot(room(PERSON), camera)
    depth = robot.frame().depth
    left, right = depth[:, :-2], depth[:, 2:]
    edge = (np.abs(left - right) > 0.3) & (depth[:, 1:-1] > np.minimum(left, right) + 0.2)
    share = np.random.default_rng(0).uniform(0.15, 0.85, edge.shape)
    depth[:, 1:-1][edge] = (share * left + (1 - share) * right)[edge]
    obstacles = robot.look(depth=depth).obstacles()
    assert (within(obstacles, *PERSON, margin=0.1) | (off_the_walls(obstacles) < 0.25)).all()


def test_nothing_in_range_frees_space_only_as_far_as_the_camera_reaches():
    robot = Robot(room(high=(5, 2.2)), DepthCamera(128, 96, max_range=4.0)).look()
    assert robot.cell(3.6, 0) == FREE and robot.cell(4.5, 0) == robot.cell(5.5, 0) == UNKNOWN
    assert robot.mapper.snapshot().mounts[0].max_range == pytest.approx(4.0, abs=0.1)


def test_depth_beyond_max_range_frees_space_up_to_it_and_marks_nothing():
    robot = Robot(room(), max_range=2.0).look()
    assert robot.cell(1.8, 0) == FREE and robot.cell(2.2, 0) == UNKNOWN
    assert robot.points()[:, 0].max() < 2.1


@pytest.mark.parametrize("height", [0.25, 0.6, 1.4])
@pytest.mark.parametrize("background", [room(), OPEN_FLOOR], ids=["wall", "nothing"])
def test_a_person_who_leaves_is_cleared_at_once(background, height):
    robot = Robot(background + boxes(PERSON), height=height).look(-1, times=20)
    assert robot.cell(1.52, 0) == OCCUPIED
    robot.scene = background
    robot.look(-1)
    assert (robot.cells(*PERSON) == FREE).all()
    assert not within(robot.points(), (1.4, -0.4, 0.08), (1.9, 0.4, 2)).any()


def test_a_low_thing_with_only_floor_behind_it_is_cleared():
    shoe = ((1.5, -0.2, 0), (1.7, 0.2, 0.09))
    robot = Robot(room(shoe), height=1.0).look(pitch=-0.4)
    assert robot.cell(1.6, 0) == OCCUPIED
    robot.scene = room()
    assert (robot.look(pitch=-0.4).cells(*shoe) == FREE).all()


def test_a_person_ages_out_where_the_camera_reports_nothing_in_range_as_zero():
    robot = Robot(OPEN_FLOOR + boxes(PERSON), DepthCamera(128, 96, max_range=4.0)).look()
    robot.scene = OPEN_FLOOR
    depth = np.nan_to_num(robot.frame().depth, posinf=0)
    assert robot.look(times=5, depth=depth).cell(1.52, 0) == OCCUPIED
    assert (robot.look(times=20, depth=depth).cells(*PERSON) == FREE).all()
    assert robot.points()[:, 2].max() < 0.08


def test_a_wall_does_not_age_out_when_it_is_too_far_to_measure():
    robot = Robot(room()).look(1.5)
    depth = robot.frame(-2).depth
    assert robot.look(-2, times=30, depth=np.where(depth < 4, depth, 0)).cell(3.02, 0) == OCCUPIED


def test_a_thin_table_is_not_cleared_at_once_by_a_coarse_view_that_misses_it():
    table = ((2.0, -0.4, 0.24), (2.6, 0.4, 0.25))
    robot = Robot(room(table), DepthCamera(64, 48)).look(1.2, times=4)
    robot.scene = room()
    assert (robot.look(-2, times=3).cells((2.05, -0.3), (2.3, 0.3)) == OCCUPIED).mean() > 0.8
    assert (robot.look(-2, times=25).cells(*table) != OCCUPIED).all()


def test_speckle_is_mostly_dropped():
    robot = Robot(room())
    depth = robot.frame().depth
    depth[20:50, 60:64] *= np.random.default_rng(0).uniform(0.3, 0.9, (30, 4))
    points = robot.look(depth=depth).points()
    assert within(points, (0.5, -1, 0.2), (2.6, 1, 2.3)).mean() < 0.005
