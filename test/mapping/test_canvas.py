import math
from dataclasses import replace

import numpy as np
import pytest
from mapping_rooms import PERSON, RED, Robot, boxes, room, within

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.local import local_map, voxels
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.render import render_panorama

FACE = DepthCamera(160, 256, math.pi / 2)
DIVIDER = ((1.0, -2.0, 0), (1.1, 1.0, 2.5))


def footprint(frame, margin=0.0):
    x, y, z = np.moveaxis(skybox.rays() @ frame.pose[:3, :3], -1, 0)
    half_height, half_width = np.array(frame.depth.shape) / 2 / frame.intrinsics[0, 0] * (1 + margin)
    return (np.abs(x) < half_width * z) & (np.abs(y) < half_height * z)


def angles_deg(a, b):
    return np.degrees(np.arccos(np.clip((a * b).sum(axis=-1), -1, 1)))


@pytest.mark.parametrize("camera", [FACE, DepthCamera(640, 480), DepthCamera(1280, 720), DepthCamera(64, 48)])
@pytest.mark.parametrize("size", [0.6, 3.0, 25.0])
def test_one_frame_fills_its_footprint_and_no_more(camera, size):
    scene = room(low=(-size, -size), high=(size, 1.3 * size))
    robot = Robot(scene, camera, height=1.4, max_range=math.inf)
    frame = robot.frame(yaw=0.3)
    robot.mapper.add(frame)
    canvas, truth = robot.canvas, render_panorama(scene, frame.pose[:3, 3])
    assert canvas.observed[footprint(frame, -0.03)].mean() > 0.999
    assert (
        canvas.observed[~footprint(frame, 0.06)].sum()
        < (0.003 if camera.width > 64 else 0.02) * canvas.observed.sum()
    )
    assert np.median(np.abs(canvas.range_m - truth.range_m)[canvas.observed]) < 0.01
    assert np.median(angles_deg(canvas.normals, truth.normals)[canvas.observed]) < 1


def test_a_turn_gives_the_colours_labels_and_planes_of_the_room():
    robot = Robot(room(PERSON)).turn()
    canvas, truth = robot.canvas, render_panorama(robot.scene, robot.canvas.center)
    seen = canvas.observed
    assert seen[90:166].all()
    assert (canvas.labels == truth.labels)[seen].mean() > 0.97
    assert np.median(np.abs(canvas.colors.astype(int) - truth.colors)[seen]) <= 2
    assert np.median(np.abs(canvas.plane_distance - truth.plane_distance)[seen]) < 0.01
    assert np.allclose(np.linalg.norm(canvas.normals[seen], axis=1), 1, atol=1e-4)
    assert (canvas.plane_distance[seen] > 0).all()
    assert not canvas.colors[~seen].any() and not canvas.normals[~seen].any()
    assert (canvas.labels[~seen] == UNLABELLED).all()


def test_colour_and_labels_are_optional_and_outlast_frames_without_them():
    robot = Robot(room(PERSON)).look(color=None, labels=None)
    assert robot.canvas.observed.any() and not robot.canvas.colors.any()
    assert (robot.canvas.labels == UNLABELLED).all()
    robot.look().look(times=3, color=None, labels=None)
    assert robot.canvas.colors[128, 80].argmax() == np.argmax(RED)
    assert robot.canvas.labels[128, 80] == Label.OBJS


def test_one_wrong_label_image_is_outvoted():
    robot = Robot(room()).look(times=3).look(labels=np.full((96, 128), Label.TV, np.uint8))
    assert robot.canvas.labels[120, 80] == Label.WALL


def test_normals_are_smooth_under_stereo_noise():
    robot = Robot(room(), DepthCamera(640, 480, noise=2.0)).look()
    canvas, truth = robot.canvas, render_panorama(robot.scene, robot.canvas.center)
    assert np.median(angles_deg(canvas.normals, truth.normals)[canvas.observed]) < 2
    assert np.median(np.abs(canvas.range_m - truth.range_m)[canvas.observed]) < 0.015


def test_a_far_noisy_view_does_not_spoil_a_close_one():
    robot = Robot(room(), DepthCamera(128, 96, noise=1.0)).look(1.8, times=3).look(-2.0, times=10)
    close = robot.mapper.canvas_from(np.array([1.8, 0, 0.6]))
    assert np.median(np.abs(close.plane_distance[110:140, 40:120] - 1.2)) < 0.02


def test_the_canvas_follows_into_the_next_room_where_the_back_of_a_wall_hides_the_last():
    robot = Robot(room(DIVIDER)).turn(0, -0.5)
    for x, y in (0, 1.6), (1, 1.6), (2, 1.6), (2, 0.5), (2, -0.5):
        robot.look(x, y)
    assert np.allclose(robot.canvas.center, (2, -0.5, 0.6))
    assert not robot.canvas.observed[100:140, 380:420].any()
    robot.turn(2, -0.5)
    assert np.allclose(robot.canvas.plane_distance[100:140, 380:420], 0.9, atol=0.01)


def test_the_viewpoint_is_steady_and_is_somewhere_that_the_camera_has_been():
    robot = Robot(room())
    for x in 0.0, 0.02, -0.02, 0.01, 0.2:
        robot.look(x)
    assert np.allclose(robot.canvas.center, (0.01, 0, 0.6))


def test_the_canvas_is_along_the_axes_of_the_map_frame():
    robot = Robot(room(PERSON))
    robot.map_from_world = level_pose(np.array([5.0, -3.0, 0.4]), 2.2)
    robot.world_from_true = np.linalg.inv(robot.map_from_world)
    canvas, truth = robot.turn().canvas, render_panorama(robot.scene, np.array([0, 0, 0.6]))
    assert np.allclose(canvas.center, truth.center) and abs(canvas.floor_z) < 0.01
    assert canvas.observed[90:166].all()
    assert np.quantile(np.abs(canvas.range_m - truth.range_m)[canvas.observed], 0.9) < 0.01
    assert np.median(angles_deg(canvas.normals, truth.normals)[canvas.observed]) < 1


def test_a_snapshot_is_not_changed_by_later_frames():
    robot = Robot(room(PERSON)).look()
    snapshot, same = robot.mapper.snapshot(), Robot(room(PERSON)).look()
    robot.scene = room()
    robot.turn()
    assert np.array_equal(snapshot.canvas.range_m, same.canvas.range_m)
    assert np.array_equal(snapshot.grid.cells, same.grid.cells)


@pytest.mark.parametrize("limit", [{"memory_time": 3.0}, {"memory_distance": 4.0}])
def test_the_canvas_forgets_and_the_grid_does_not(limit):
    robot = Robot(room(PERSON), **limit).look()
    for step in range(40):
        robot.look(-0.2 * (step % 2), 0, math.pi)
    assert not within(robot.points(), *PERSON, margin=0.1).any()
    assert within(robot.obstacles(), *PERSON, margin=0.1).any()


def test_a_full_local_map_drops_what_is_oldest(monkeypatch):
    monkeypatch.setattr(local_map, "CAPACITY", 2**14)
    robot = Robot(room(low=(-3.5, -3.5), high=(3.5, 3.5))).turn()
    assert voxels.fullness(robot.mapper._fusion.local.voxels) < 0.9
    assert robot.canvas.observed[110:150, 60:200].mean() > 0.95
    assert robot.canvas.observed[110:150, 520:600].mean() < 0.5


def test_a_thin_pole_is_neither_lost_nor_cleared_from_afar():
    pole = ((1.0, -0.01, 0), (1.02, 0.01, 1.5))
    robot = Robot(room() + boxes(pole), DepthCamera(640, 480)).look().look(-2.2, times=3)
    assert within(robot.obstacles(), *pole, margin=0.06).any()


@pytest.mark.slow
def test_the_canvas_matches_real_depth(shared_data):
    robot, errors = Robot(room()), []
    with Recording(shared_data / "lounge") as recording:
        for number, frame in zip(range(150), recording.frames(), strict=False):
            robot.mapper.add(frame)
            if number % 30 == 29:
                alone = Robot(room()).mapper
                alone.add(replace(frame, color=None))
                measured, fused = (each.canvas_from(frame.pose[:3, 3]) for each in (alone, robot.mapper))
                assert fused.observed[measured.observed].mean() > 0.97
                errors.append(np.median(np.abs(fused.range_m - measured.range_m)[measured.observed]))
    assert max(errors) < 0.03
    assert abs(robot.canvas.floor_z) < 0.04 and robot.mapper.snapshot().epoch == 0
