from dataclasses import replace

import numpy as np
import pytest
from mapping_rooms import room
from PIL import Image
from scipy.spatial.transform import Rotation

from im2pano3d_ros import Config, Extrapolator, FrameError, PanoramaFrame
from im2pano3d_ros.classes import PERSON, UNLABELLED, Label
from im2pano3d_ros.cli import main
from im2pano3d_ros.geometry import equirectangular, skybox
from im2pano3d_ros.labelling.surround import Surroundings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.render import render_panorama

SCENE, CENTER = room(((1.5, 0.5, 0), (2.0, 1.5, 0.9))), np.array([0.2, -0.1, 1.4])
TRUTH = render_panorama(SCENE, CENTER)
CAMERA = DepthCamera(160, 120)


def photograph(yaw=0.0, roll=0.0):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("ZX", (yaw, roll)).as_matrix(), CENTER
    rays = equirectangular.rays_of(256) @ pose[:3, :3].T
    color, labels = (equirectangular.skybox_along(image, rays) for image in (TRUTH.colors, TRUTH.labels))
    return PanoramaFrame(color, pose, labels=labels)


def miss_m(prediction):
    return abs(np.linalg.norm(prediction.points - CENTER, axis=2) - TRUTH.range_m).mean()


@pytest.fixture(scope="module")
def shared():
    return Extrapolator()


@pytest.fixture
def extrapolator(shared):
    shared.reset()
    return shared


def test_a_skybox_read_along_its_own_rays_is_itself():
    image = np.arange(64 * 160).reshape(64, 160)
    assert np.array_equal(equirectangular.skybox_along(image, skybox.rays(64)), image)


@pytest.mark.parametrize(("yaw", "roll"), [(0, 0), (2.0, 0.3)])
def test_a_panorama_alone_gives_a_room_in_which_nothing_is_measured(extrapolator, yaw, roll):
    extrapolator.add(photograph(yaw, roll))
    assert extrapolator.snapshot() is extrapolator.snapshot()
    room = extrapolator.predict()
    assert np.allclose(room.center, CENTER)
    assert not room.observed.any()
    assert (room.labels == TRUTH.labels).mean() > 0.97
    assert abs(room.colors.astype(int) - TRUTH.colors).mean() < 3
    assert miss_m(room) < 0.35
    assert not extrapolator.complete().observed.any()


def test_without_labels_it_is_less_sure(extrapolator):
    extrapolator.add(photograph())
    labelled = extrapolator.predict()
    extrapolator.add(replace(photograph(), labels=None))
    room = extrapolator.predict()
    assert room.colors.all(axis=2).all()
    assert room.error.mean() > max(1.5 * labelled.error.mean(), 0.5 * miss_m(room))
    extrapolator.reset()
    assert extrapolator.snapshot() is None


def test_depth_from_below_is_redrawn_from_the_panorama_in_the_map_frame(extrapolator):
    correction = np.eye(4)
    correction[:3, :3], correction[0, 3] = skybox.rotation(np.pi / 2), 5
    frame = CAMERA.capture(SCENE, optical_pose((0.4, -0.1, 0.6), 0.3), color=False)
    extrapolator.add(photograph(1.0))
    extrapolator.add(replace(frame, map_from_world=correction))
    room, turned = extrapolator.predict(), np.roll(TRUTH.labels, -160, axis=1)
    assert np.allclose(room.center, correction[:3] @ (*CENTER, 1))
    assert 0.05 < room.observed.mean() < 0.25
    assert (room.labels == turned).mean() > 0.97


def test_a_panorama_is_dropped_once_the_robot_has_left(extrapolator):
    extrapolator.add(photograph())
    extrapolator.add(CAMERA.capture(SCENE, optical_pose((-1.5, 0, 0.6), 0), color=False))
    assert not extrapolator.predict().colors.any()


def test_a_labeller_sees_level_faces_and_its_people_are_left_out():
    def labeller(frame, floor_z):
        return np.where(frame.color[..., 2] < 40, PERSON, Label.WALL).astype(np.uint8)

    surroundings = Surroundings(Config(), labeller, None)
    surroundings.add(replace(photograph(0.7), labels=None))
    canvas, dark = surroundings.over(None).canvas, TRUTH.colors[..., 2] < 40
    assert ((canvas.labels == UNLABELLED) == dark).mean() > 0.98
    assert not canvas.colors[canvas.labels == UNLABELLED].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"color": np.zeros((48, 64, 3), np.uint8)}, "whole sphere"),
        ({"color": np.zeros((256, 512, 3))}, "uint8"),
        ({"color": np.broadcast_to(np.uint8(1), (10000, 20000, 3))}, "limit is 16384"),
        ({"labels": np.zeros((8, 16), np.uint8)}, "the panorama's shape"),
        ({"pose": np.ones((4, 4))}, "rotation"),
        ({"stamp": float("nan")}, "stamp"),
    ],
)
def test_a_bad_panorama_changes_nothing(extrapolator, changes, message):
    with pytest.raises(FrameError, match=message):
        extrapolator.add(replace(photograph(), **changes))
    assert extrapolator.snapshot() is None


@pytest.mark.slow
def test_the_command_writes_what_replay_does(tmp_path, capsys):
    frame = CAMERA.capture(SCENE, optical_pose(CENTER - (0, 0, 0.3), np.radians(40), np.radians(-15)))
    Image.fromarray(photograph().color).save(tmp_path / "room.jpg")
    Image.fromarray(photograph().labels).save(tmp_path / "labels.png")
    Image.fromarray((1000 * frame.depth).astype(np.uint16)).save(tmp_path / "depth.png")
    command = ["panorama", tmp_path / "room.jpg", "--height", 1.4, "--out", tmp_path / "out"]
    command += ["--labels", tmp_path / "labels.png", "--depth", tmp_path / "depth.png"]
    assert main(list(map(str, command))) == 1
    assert "--intrinsics" in capsys.readouterr().err
    command += [
        "--intrinsics",
        *frame.intrinsics[[0, 1, 0, 1], [0, 1, 2, 2]],
        "--depth-pose",
        0,
        0,
        -0.3,
        40,
        -15,
    ]
    assert main(list(map(str, command))) == 0
    assert all((tmp_path / "out" / name).is_file() for name in ("report.html", "prediction.npz"))
    with np.load(tmp_path / "out/prediction.npz") as room:
        misses = abs(np.linalg.norm(room["points"] - room["center"], axis=2) - TRUTH.range_m)
        assert room["observed"].mean() > 0.05
        assert np.median(misses[room["observed"]]) < 0.02
