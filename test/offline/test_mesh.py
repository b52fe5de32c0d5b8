"""The whole run's mesh, against the simulated room that it was made from."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from mapping_rooms import PERSON, RED, TURN, room
from scipy.spatial import KDTree

from im2pano3d_ros import Extrapolator, InputError
from im2pano3d_ros.classes import PERSON as PERSON_LABEL
from im2pano3d_ros.classes import Label
from im2pano3d_ros.display.meshes import NO_COLOR
from im2pano3d_ros.geometry.poses import inverse, level_pose
from im2pano3d_ros.offline.mesh import builder
from im2pano3d_ros.offline.mesh.keyframes import Keyframes, back_project
from im2pano3d_ros.offline.outputs import write_mesh
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.working_day import BASE_FROM_OPTICAL, Odometry

open3d = pytest.importorskip("open3d", exc_type=ImportError)
pytestmark = pytest.mark.slow

CAMERA = DepthCamera(160, 120, noise=1)
BOX = ((1.0, 1.0, 0), (1.6, 1.8, 0.7))
ROOM = room(BOX)


@pytest.fixture(scope="module")
def shared_networks():
    return Extrapolator()


@pytest.fixture
def mesh_of(tmp_path, shared_networks):
    def make(frames, **options):
        write_mesh(tmp_path / "mesh.ply", frames, shared_networks.with_empty_maps(), **options)
        assert [file.name for file in tmp_path.iterdir()] == ["mesh.ply"]
        return open3d.io.read_triangle_mesh(str(tmp_path / "mesh.ply"))

    return make


def looking_round(scene=ROOM, x=0.0, start_s=0.0, **options):
    poses = (optical_pose((x, 0, 1.2), yaw, -0.3) for yaw in TURN)
    return [CAMERA.capture(scene, pose, start_s + 0.2 * step, **options) for step, pose in enumerate(poses)]


def off_the_truth(points, scene=ROOM):
    truth, corners = open3d.t.geometry.RaycastingScene(1), scene.triangles.reshape(-1, 3).astype(np.float32)
    truth.add_triangles(corners, np.arange(len(corners), dtype=np.uint32).reshape(-1, 3))
    return truth.compute_distance(np.asarray(points, np.float32)).numpy()


def measured_points(frames, stride):
    clouds = [
        back_project(each.depth, each.intrinsics, each.pose, stride).reshape(3, -1).T for each in frames
    ]
    depths = np.concatenate([each.depth[::stride, ::stride].ravel() for each in frames])
    return np.concatenate(clouds)[(depths > 0) & (depths < 6)]


def share_near(points, others):
    return (KDTree(others).query(points, distance_upper_bound=0.05)[0] < 0.05).mean()


@pytest.mark.parametrize("resolution", [0.025, 0.01])
def test_it_lies_on_the_room_covers_what_was_seen_and_has_its_colours(mesh_of, resolution):
    """At the finer resolution, the room takes more than one tile."""
    frames = looking_round()[:: 1 if resolution > 0.02 else 6]
    mesh = mesh_of(frames, resolution=resolution)
    points, colors = np.asarray(mesh.vertices), 255 * np.asarray(mesh.vertex_colors)
    assert (off_the_truth(points) < 0.05).mean() > 0.98
    assert share_near(measured_points(frames, 3), points) > 0.93
    on_box = (abs(points - np.mean(BOX, axis=0) - (0, 0, 0.1)) < (0.33, 0.43, 0.3)).all(axis=1)
    red, green, _ = np.median(colors[on_box], axis=0)
    assert red / green == pytest.approx(RED[0] / RED[1], rel=0.15)
    normals = np.asarray(mesh.compute_vertex_normals().vertex_normals)
    assert np.median(normals[abs(points[:, 2]) < 0.02, 2]) > 0.8


def test_it_follows_a_localiser_that_arrives_late_and_puts_it_far_from_the_origin(mesh_of):
    map_from_world = level_pose(np.array([4650.3, 8247.7, 410.0]), 1.0)
    frames = looking_round(color=False)
    frames[6:] = [replace(each, map_from_world=map_from_world) for each in frames[6:]]
    mesh = mesh_of(frames)
    points = np.asarray(mesh.transform(inverse(map_from_world)).vertices)
    assert (off_the_truth(points) < 0.05).mean() > 0.98
    assert share_near(measured_points(frames, 3), points) > 0.93
    assert (np.rint(255 * np.asarray(mesh.vertex_colors)) == NO_COLOR).all()


def test_a_loop_closure_straightens_all_that_came_before_it(mesh_of):
    scene = room(((-1.5, -0.5, 0), (1.5, 0.5, 2)), low=(-4.5, -3.5), high=(4.5, 3.5))
    angles = np.linspace(0, math.tau, 70)
    bases = [
        level_pose(np.array([3 * np.cos(each), 2 * np.sin(each), 0]), each + math.pi / 2) for each in angles
    ]
    odometry, frames = Odometry(bases[0], drift=0.015, loop_m=math.inf), []
    for step, base in enumerate([*bases, *[bases[-1]] * 15]):
        odometry.move_to(base)
        if step == len(bases):
            odometry.close_loop()
        frames.append(odometry.report(CAMERA.capture(scene, base @ BASE_FROM_OPTICAL, step / 2)))

    def share_right(count):
        return (off_the_truth(mesh_of(frames[:count], resolution=0.05).vertices, scene) < 0.1).mean()

    assert share_right(len(bases)) < 0.9
    assert share_right(len(frames)) > 0.98


def test_what_came_before_a_restart_is_left_out(mesh_of):
    elsewhere = looking_round(room(low=(-1, -1), high=(1, 1)))[:3]
    frames = [*elsewhere, *(replace(each, restarts=1) for each in looking_round()[5:8])]
    assert (off_the_truth(mesh_of(frames, resolution=0.05).vertices) < 0.05).mean() > 0.98


def test_a_person_who_is_labelled_or_who_leaves_is_not_in_it(mesh_of):
    def is_there(frames):
        return (off_the_truth(mesh_of(frames, resolution=0.05).vertices) > 0.15).mean() > 0.001

    present = looking_round(room(BOX, PERSON), labels=True)
    labelled = [
        replace(each, labels=np.where(each.labels == Label.OBJS, PERSON_LABEL, each.labels))
        for each in present
    ]
    assert is_there(present)
    assert not is_there(labelled)
    assert not is_there(
        [*present, *(each for x in (-0.4, -0.7) for each in looking_round(x=x, start_s=30 - 99 * x))]
    )


def test_a_long_run_in_one_room_keeps_no_more_than_a_short_one(tmp_path, shared_networks):
    extrapolator, frames = shared_networks.with_empty_maps(), looking_round()[:3]
    keyframes, kept = Keyframes(tmp_path, extrapolator.config), []
    extrapolator.add(frames[0])
    tracemalloc.start()
    for step in range(180):
        keyframes.add(frames[step % 3], extrapolator.snapshot(), 0.0)
        kept.append((len(list(tmp_path.iterdir())), tracemalloc.get_traced_memory()[0]))
    tracemalloc.stop()
    assert kept[-1][0] == kept[89][0] <= 18
    assert kept[-1][1] - kept[89][1] < 200_000


def test_the_reports_copy_is_coarsened_and_the_file_is_not(tmp_path, shared_networks, monkeypatch):
    monkeypatch.setattr(builder, "_MOST_PREVIEW_FACES", 5000)
    extrapolator = shared_networks.with_empty_maps()
    keyframes = Keyframes(tmp_path, extrapolator.config)
    for frame in looking_round()[::3]:
        keyframes.add(extrapolator.add(frame), extrapolator.snapshot(), frame.stamp)
    preview = builder.write_surface(tmp_path / "mesh.ply", keyframes.all(), 0.04)
    assert (
        1000
        < len(preview.mesh.faces)
        <= 5000
        < len(open3d.io.read_triangle_mesh(str(tmp_path / "mesh.ply")).triangles)
    )
    ahead, behind = (preview.first_seen_s[side * preview.mesh.vertices[:, 0] > 2.4] for side in (1, -1))
    assert (np.median(ahead), np.median(behind)) == pytest.approx((0, 1.2))


@pytest.mark.parametrize("pixel", [(60, 80), (61, 81)])
def test_depth_that_is_too_sparse_for_a_surface_gives_an_empty_mesh(mesh_of, pixel):
    frame, depth = looking_round()[0], np.zeros((120, 160), np.float32)
    depth[pixel] = 0.9
    assert not mesh_of([replace(frame, depth=depth)]).has_triangles()


def test_no_frames_is_an_error_and_leaves_the_old_file(tmp_path, shared_networks):
    (tmp_path / "mesh.ply").write_text("old")
    with pytest.raises(InputError, match="at least one frame"):
        write_mesh(tmp_path / "mesh.ply", [], shared_networks.with_empty_maps())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_on_a_real_walk_it_agrees_with_what_was_measured(mesh_of, shared_data):
    with Recording(shared_data / "lounge") as recording:
        frames = [frame for frame, _ in zip(recording.frames(), range(60), strict=False)]
    points, measured = np.asarray(mesh_of(frames).vertices), measured_points(frames, 6)
    assert share_near(points[::5], measured) > 0.95
    assert share_near(measured[::10], points) > 0.9
