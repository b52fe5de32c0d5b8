import numpy as np
import pytest

from im2pano3d_ros.classes import Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.render import render, render_panorama
from im2pano3d_ros.sim.scene import Scene, SceneBuilder


def box_room():
    builder = SceneBuilder()
    builder.box((-2, -3, 0), (4, 1, 2.5), Label.WALL)
    return builder.build()


def cast(triangles, origin, directions):
    """Each ray against every triangle, by solving for the barycentric coordinates."""
    nearest = np.full(len(directions), np.inf)
    for a, b, c in triangles.astype(float):
        systems = np.stack(np.broadcast_arrays(b - a, c - a, -directions), axis=2)
        u, v, t = np.linalg.solve(systems, np.broadcast_to(origin - a, directions.shape)[..., None])[..., 0].T
        nearest = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), np.minimum(nearest, t), nearest)
    return nearest


@pytest.mark.parametrize("seed", range(5))
def test_depth_agrees_with_ray_casting_even_for_triangles_behind_the_camera(seed):
    rng = np.random.default_rng(seed)
    triangles = (rng.normal(0, 2, (70, 1, 3)) + rng.normal(0, 1.2, (70, 3, 3))).astype(np.float32)
    scene = Scene(triangles, np.zeros(70, np.uint8), np.ones((70, 3), np.uint8))
    pose, camera = optical_pose(rng.normal(0, 0.5, 3), *rng.uniform(-1, 1, 2)), DepthCamera(40, 30)
    pixels = np.stack([*np.meshgrid(np.arange(40), np.arange(30)), np.ones((30, 40))], axis=2).reshape(-1, 3)
    expected = cast(triangles, pose[:3, 3], pixels @ np.linalg.inv(camera.intrinsics).T @ pose[:3, :3].T)
    depth, _ = render(scene, pose, camera.intrinsics, (30, 40))
    assert np.isclose(depth.ravel(), expected, rtol=1e-3).mean() > 0.995


def test_skipping_hidden_chunks_changes_no_pixel():
    house, camera = generate_house(1, "office", lived_in=True), DepthCamera(80, 60)
    scene = house.scene
    # In shuffled order every chunk spans the building, so none can be skipped.
    order = np.random.default_rng(0).permutation(len(scene.triangles))
    shuffled = Scene(scene.triangles[order], scene.face_class[order], scene.face_color[order])
    for yaw, xy in enumerate(house.standing_places(np.random.default_rng(0), 8)):
        view = optical_pose((*xy, 1.2), yaw, -0.2), camera.intrinsics, (60, 80)
        assert np.array_equal(render(scene, *view)[0], render(shuffled, *view)[0])


@pytest.mark.parametrize("yaw", [0, 0.7])
def test_a_panorama_of_a_box_lies_on_its_walls(yaw):
    canvas = render_panorama(box_room(), np.array([0, 0, 1.0]), 64, yaw)
    rays = canvas.rays @ skybox.rotation(yaw).T
    expected = (np.where(rays > 0, [4, 1, 1.5], [-2, -3, -1]) / rays).min(axis=2)
    assert np.allclose(canvas.range_m, expected, rtol=1e-3)
    assert set(np.round(canvas.plane_distance.astype(float), 2).ravel()) == {1, 1.5, 2, 3, 4}


def test_the_camera_marks_range_and_repeats_its_noise():
    camera, pose = DepthCamera(64, 48, max_range=3, noise=1), optical_pose((0, 0, 1), 0)
    first, again, later = (camera.capture(box_room(), pose, stamp).depth for stamp in (1.0, 1.0, 1.1))
    assert np.isposinf(first[20:24, 30:34]).mean() > 0.8
    assert np.array_equal(first, again) and not np.array_equal(first, later)


def test_a_file_that_is_no_world_is_refused_by_name(tmp_path):
    np.savez(tmp_path / "other.npz", vertices=np.zeros((3, 3)))
    with pytest.raises(InputError, match=r"other\.npz is not a world"):
        Scene.load(tmp_path / "other.npz")
