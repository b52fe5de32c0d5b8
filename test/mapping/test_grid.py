import math

import numpy as np
import pytest
from mapping_rooms import PERSON, Robot, off_the_walls, room, within

from im2pano3d_ros import InputError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_of
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.grid import building
from im2pano3d_ros.sim.camera import DepthCamera

CORRIDOR = room(low=(-2.0, -1.0), high=(130.0, 1.0))


@pytest.mark.parametrize("camera", [DepthCamera(80, 60), DepthCamera(640, 480, noise=1)])
@pytest.mark.parametrize("height", [0.25, 0.6, 1.0])
def test_a_turn_frees_the_room_and_closes_its_walls(camera, height):
    robot = Robot(room(), camera, height).turn()
    assert (robot.cells((-2.35, -1.85), (2.85, 2.05)) == FREE).all()
    assert (robot.cells((2.94, -1.9), (3.1, 2.1)) == OCCUPIED).any(axis=0).all()
    assert off_the_walls(robot.obstacles()).max() < 0.06
    assert within(robot.observed(), (-2.5, -2), (3, 2.2), margin=0.1).all()


def test_one_frame_observes_its_wedge_up_to_what_blocks_it():
    robot = Robot(room(PERSON)).look()
    assert [robot.cell(*at) for at in [(0.5, 0), (1.52, 0), (2.5, 0), (2, 1.5), (0.5, 1), (-1, 0)]] == [
        FREE, OCCUPIED, UNKNOWN, FREE, UNKNOWN, UNKNOWN,
    ]  # fmt: skip


def test_floor_seen_is_where_the_floor_itself_was_in_sight():
    snapshot = Robot(room()).look().mapper.snapshot()
    columns, rows = cell_of(snapshot.grid, np.array([(0, 0), (0.5, 0), (2, 0), (-1, 0)])).T
    assert snapshot.floor_seen[rows, columns].tolist() == [True, False, True, False]


@pytest.mark.parametrize(("robot_height", "expected"), [(0.5, FREE), (1.0, OCCUPIED)])
def test_a_table_top_is_an_obstacle_only_for_a_robot_that_reaches_it(robot_height, expected):
    robot = Robot(room(((1.5, -0.5, 0.72), (2.3, 0.5, 0.75))), height=0.3, robot_height=robot_height)
    assert (robot.look(times=5).cells((1.6, -0.4), (2.2, 0.4)) == expected).all()


def test_rays_over_a_low_box_do_not_clear_it():
    box = ((1.5, -0.2, 0), (1.8, 0.2, 0.2))
    robot = Robot(room(box)).look().look(1.2, times=30)
    assert robot.cell(1.52, 0) == robot.cell(1.7, 0) == OCCUPIED


def test_a_counter_whose_top_is_out_of_sight_is_not_free():
    robot = Robot(room(((1.5, -1, 0), (2.5, 1, 0.7)))).look()
    assert (robot.cells((1.6, -0.9), (2.5, 0.9)) == UNKNOWN).all()


@pytest.mark.parametrize("heights", [(0, 0.2), (0.93, 0.98)], ids=["a step", "a table top"])
def test_rays_that_pass_a_near_thing_whose_rim_is_out_of_view_do_not_free_it(heights):
    robot = Robot(room(((0.35, -1, heights[0]), (1.6, 1, heights[1]))), DepthCamera(96, 56)).look()
    assert (robot.cells((0.36, -0.2), (1.2, 0.2)) != FREE).all()


def test_the_robots_own_parts_are_filtered():
    mast = ((0.12, 0.02, 0), (0.16, 0.08, 0.9))
    robot = Robot(room(mast)).look(-0.1, base_pose=np.eye(4), times=2)
    assert not within(robot.points(), *mast, margin=0.1).any()
    assert off_the_walls(robot.obstacles()).max() < 0.06


def test_mounts_and_the_base_come_from_the_frames():
    robot, base = Robot(room()), level_pose([0.5, 0.2, 0], math.pi / 2)
    robot.look(0.5, 0.3, math.pi / 2, -0.2, base_pose=base, camera="front")
    snapshot = robot.look(0.4, 0.2, math.pi, base_pose=base, camera="left").mapper.snapshot()
    front, left = snapshot.mounts
    assert np.allclose([*snapshot.base_position, snapshot.base_yaw], (0.5, 0.2, math.pi / 2))
    assert np.allclose([*front.position, front.yaw, front.pitch], (0.1, 0, 0.6, 0, -0.2), atol=0.01)
    assert np.allclose([*left.position, left.yaw, left.pitch], (0, 0.1, 0.6, math.pi / 2, 0), atol=0.01)
    assert np.degrees([front.horizontal_fov, front.vertical_fov]) == pytest.approx((87, 70.9), abs=0.1)
    assert robot.cell(0.5, 1.5) == robot.cell(-1.5, 0.2) == FREE


def test_with_no_base_pose_the_first_camera_stands_for_the_base_until_it_stops():
    robot = Robot(room())
    for _ in range(3):
        robot.look(camera="front").look(yaw=math.pi, camera="back")
    snapshot = robot.mapper.snapshot()
    assert snapshot.base_yaw == 0 and [abs(mount.yaw) for mount in snapshot.mounts] == pytest.approx(
        [0, math.pi]
    )
    robot.stamp += 40
    snapshot = robot.look(1, 0, math.pi, camera="back").mapper.snapshot()
    assert snapshot.base_position[0] == 1 and len(snapshot.mounts) == 1


@pytest.mark.parametrize("resolution", [0.02, 0.05, 0.12])
def test_an_obstacle_in_the_slam_map_overrides_the_camera(resolution):
    robot = Robot(room()).look()
    cells = np.zeros((round(2.4 / resolution), 40), np.int8)
    cells[:, 0] = OCCUPIED
    robot.mapper.set_slam_map(Grid(cells, np.array([2.0, -1.2]), resolution))
    assert (robot.look(times=3).cells((2.01, -1.1), (2.02, 1.1)) == OCCUPIED).all()
    assert robot.cell(3.02, 0) == OCCUPIED, "nor does the other map's free space clear the camera's obstacle"
    robot.mapper.set_slam_map(None)
    assert robot.cell(2.01, 0) == FREE


@pytest.mark.parametrize(("origin", "resolution"), [((0, 0), 0.0), ((0, math.nan), 0.05), ((0, 0), 1e6)])
def test_a_malformed_slam_map_is_refused(origin, resolution):
    with pytest.raises(InputError):
        Robot(room()).mapper.set_slam_map(Grid(np.full((4, 4), OCCUPIED), np.array(origin), resolution))


def test_the_grid_covers_the_whole_run_and_grows_in_large_steps(monkeypatch):
    monkeypatch.setattr(building, "MOVABLE", 5)
    monkeypatch.setattr(building, "_MERGED_AT_ONCE", 7)
    monkeypatch.setattr(building, "_SUBMAPS_A_PLACE", 0)
    robot = Robot(CORRIDOR, DepthCamera(64, 48))
    shapes = {robot.look(x).grid.cells.shape for x in np.arange(0, 60, 1.0)}
    assert len(shapes) <= 6
    robot.map_from_world = level_pose([0, 3, 0], 0)
    robot.look(60)
    assert (robot.cells((1, 2.2), (60, 3.8)) == FREE).all()
    assert (robot.cells((2, 3.95), (60, 4.1)) == OCCUPIED).any(axis=1).all()


def test_past_the_limit_the_far_end_is_left_out_but_kept():
    robot = Robot(CORRIDOR, DepthCamera(64, 48), max_map_size=50)
    for x in np.arange(0, 120, 2.0):
        robot.look(x)
    assert max(robot.grid.cells.shape) * 0.05 <= 50
    assert robot.cell(10, 0) == UNKNOWN and robot.cell(100, 0) == robot.cell(122, 0) == FREE
    for x in np.arange(118, 12, -4.0):
        robot.look(x, depth=np.zeros((48, 64), np.float32))
    assert robot.cell(10, 0.5) == FREE and robot.cell(10, 1.02) == OCCUPIED
