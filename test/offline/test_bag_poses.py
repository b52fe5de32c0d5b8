"""Bags of clouds, of poses on a topic, of visual SLAM's tilted world, and of more than one run."""

import camera_rig as rig
import numpy as np
import pytest
from camera_rig import START

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.settings.sensing import RecordingSettings

TIMES = rig.stamps(8, 0.2)


def read(path, events, **settings):
    path = path if path.exists() else rig.write_bag(path, events)
    with Recording(path, RecordingSettings(**settings), warn=lambda _: None) as recording:
        return list(recording.frames()), recording


def clouds(colored=True, organised=True, topic="/camera/points"):
    events, lens = [], rig.Lens(160, 120, 140)
    for stamp in rig.stamps():
        depth, color = lens.render(rig.optical_at(stamp))
        points = (rig.pinhole_rays(lens.k, depth.shape) * depth[..., None]).reshape(
            120 if organised else 1, -1, 3
        )
        events.append((stamp + 0.02, topic, rig.cloud(points, color if colored else None, rig.header(stamp))))
    return events


@pytest.mark.parametrize("colored", [True, False])
@pytest.mark.parametrize("organised", [True, False])
def test_a_bag_of_clouds_and_colour_images(tmp_path, colored, organised):
    a_map = [(START, "/cloud_map", rig.cloud(np.ones((5, 3)), head=rig.header(START, "map")))]
    events = rig.robot() + clouds(colored, organised) + rig.color_stream() + a_map
    frames, recording = read(tmp_path / "bag", events)
    rig.assert_room(frames, within_m=0.02, color_within=3)
    assert (recording.cameras[0].depth, bool(recording.cameras[0].color)) == ("/camera/points", not colored)


def test_depth_images_come_before_their_cloud_unless_it_is_named(tmp_path):
    events = rig.robot() + clouds() + rig.depth_stream()
    assert read(tmp_path / "bag", events)[1].cameras[0].depth == rig.DEPTH
    assert read(tmp_path / "bag", events, depth_topic="points")[0][0].depth.shape == (120, 160)


@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped"])
def test_poses_come_from_a_topic_where_tf_has_none(tmp_path, kind):
    wheels = [(t, "/tf", rig.tf(rig.transform(t, "base_link", "wheel", rig.pose(yaw=t)))) for t in TIMES]
    goal = rig.pose_stream("PoseStamped", pose_at=lambda _: rig.pose((5, 5, 0)), topic="/goal_pose")
    events = rig.static_tf() + wheels + goal + rig.pose_stream(kind) + rig.depth_stream()
    frames, recording = read(tmp_path / "bag", events)
    rig.assert_room(frames)
    assert "/odom" in recording.types


def test_tf_comes_before_a_topic_and_two_topics_are_listed(tmp_path):
    wrong = rig.pose_stream(pose_at=lambda _: rig.pose((5, 5, 0)), topic="/wheel/odom")
    rig.assert_room(read(tmp_path / "tf", rig.robot() + wrong + rig.depth_stream())[0])
    events = rig.static_tf() + wrong + rig.pose_stream() + rig.depth_stream()
    with pytest.raises(InputError, match="set pose_topic to one of: /odom, /wheel/odom"):
        read(tmp_path / "two", events)
    rig.assert_room(read(tmp_path / "two", events, pose_topic="odom")[0])


def assert_level(frames):
    assert len(frames) == len(TIMES)
    np.testing.assert_allclose([f.pose[2] for f in frames], [rig.optical_at(t)[2] for t in TIMES], atol=0.02)


def from_start(axes):
    """Poses of the camera with these axes, in a world that is its first pose."""
    return lambda stamp: np.linalg.inv(rig.optical_at(START) @ axes) @ rig.optical_at(stamp) @ axes


@pytest.mark.parametrize("mount", [[], rig.static_tf()], ids=["no TF", "a mount"])
@pytest.mark.parametrize("axes", [np.eye(4), rig.LINK_FROM_OPTICAL.T], ids=["optical", "body"])
def test_visual_slams_poses_on_a_topic_are_levelled(tmp_path, axes, mount):
    poses = rig.pose_stream("PoseStamped", pose_at=from_start(axes), until=2, topic="/slam/pose")
    frames, recording = read(tmp_path / "bag", mount + poses + rig.depth_stream(TIMES))
    assert_level(frames)
    assert recording.frame_id(False) == "odom_levelled"


def test_visual_slams_tf_is_levelled_with_its_map(tmp_path):
    pose_at, events = from_start(np.eye(4)), rig.depth_stream(TIMES)
    for t in TIMES:
        links = ("odom", rig.OPTICAL, pose_at(t)), ("map", "odom", rig.pose((1, 0, 0)))
        events.append((t, "/tf", rig.tf(*(rig.transform(t, *link) for link in links))))
    frames, _ = read(tmp_path / "bag", events)
    assert_level(frames)
    np.testing.assert_allclose(frames[-1].map_from_world[2], (0, 0, 1, 0), atol=0.01)


def test_a_robots_world_is_not_turned_to_fit_a_wrong_mount(tmp_path):
    mount = rig.pose((0.1, 0, 0.9), pitch=0.4) @ rig.LINK_FROM_OPTICAL
    frames, recording = read(tmp_path / "bag", rig.robot(2) + rig.depth_stream(TIMES, mount=mount))
    np.testing.assert_allclose(frames[0].pose, rig.optical_at(START), atol=1e-6)
    assert recording.frame_id(False) == "odom"


def test_nor_is_it_where_tf_has_no_base(tmp_path):
    def told(stamp):
        return rig.pose((stamp - START - 1, 0, 0.9)) @ rig.LINK_FROM_OPTICAL

    events, lens = [(START, rig.DEPTH_INFO, rig.Lens().info())], rig.Lens()
    for t in TIMES:
        depth = lens.render(rig.pose(told(t)[:3, 3], pitch=0.17) @ rig.LINK_FROM_OPTICAL)[0]
        events.append((t, "/tf", rig.tf(rig.transform(t, "odom", rig.OPTICAL, told(t)))))
        events.append((t + 0.01, rig.DEPTH, rig.image(depth, "32FC1", rig.header(t))))
    np.testing.assert_allclose(read(tmp_path / "bag", events)[0][-1].pose, told(TIMES[-1]), atol=1e-6)


@pytest.mark.slow
def test_the_documented_loop_does_not_fuse_two_runs(tmp_path):
    first = rig.robot(2) + rig.depth_stream(TIMES)
    elsewhere = [
        (t, "/tf", rig.tf(rig.transform(t, "odom", "base_link", rig.pose((20, 0, 0)) @ rig.base_at(t))))
        for t in rig.stamps(40, 0.05) - 0.2
    ]
    second = [(time + 3, topic, message) for time, topic, message in elsewhere + rig.depth_stream(TIMES)]
    frames, recording = read(tmp_path / "bag", first + second)
    extrapolator = Extrapolator()
    for frame in frames[::2]:
        extrapolator.add(frame)
    grid = extrapolator.snapshot().grid
    known_x = grid.origin[0] + grid.resolution * np.nonzero(grid.cells >= 0)[1]
    assert 15 < known_x.min() < known_x.max() < 25
    assert "start afresh" in " ".join(recording.warnings())
