"""Cameras, transports, TF and time, as they reach the node over DDS."""

import array
import dataclasses
import io

import numpy as np
import PIL.Image
import pytest
import ros_rig
from nav_msgs.msg import Odometry
from ros_rig import HIGH, LOW, ROBOT, Rig, far_wall_is_occupied, start_node, view
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from tf2_msgs.msg import TFMessage

from im2pano3d_ros.ros.common.subscription import qos
from im2pano3d_ros.ros.convert.backends import make_backend
from im2pano3d_ros.ros.convert.messages import make_header, planar_pose
from im2pano3d_ros.ros.convert.obstacles import XYZ
from im2pano3d_ros.ros.demo.driver import CameraDriver, transform
from im2pano3d_ros.ros.demo.harness import Listener, namespace_arguments

pytestmark = pytest.mark.slow

GRIDS = ("occupancy/observed", "occupancy/predicted")


def remap(**topics):
    return [word for old, new in topics.items() for word in ("-r", f"{old.replace('__', '/')}:={new}")]


def test_frames_arrive_from_a_camera_that_restarts_with_another_reliability(stack):
    rig = Rig(stack, topics=GRIDS, reliable=False)
    start_node(stack)
    for reliable in True, False, True:
        rig.show(view())
        rig.driver.close()
        rig.driver = CameraDriver(rig.node, reliable=reliable)
    rig.show(view())
    offers = lambda: rig.node.get_subscriptions_info_by_topic("/depth/image")  # noqa: E731
    rig.wait(lambda: [each.qos_profile.reliability.name for each in offers()] == ["RELIABLE"])


def test_forcing_reliable_on_a_best_effort_camera_is_reported(stack):
    start_node(stack, reliability="reliable")
    Rig(stack, topics=(), reliable=False).wait_for_problem("/depth/image is published best effort")


def test_a_preset_finds_its_driver_and_a_latched_camera_info(stack):
    topics = remap(
        depth__image="camera/camera/depth/image_rect_raw",
        depth__camera_info="unused",
        color__image="camera/camera/color/image_raw",
        color__camera_info="camera/camera/color/camera_info",
    )
    rig = Rig(stack, *topics, topics=GRIDS)
    once = rig.node.create_publisher(CameraInfo, "camera/camera/depth/camera_info", qos(1, latched=True))
    once.publish(CameraInfo(width=320, height=240, k=view().intrinsics.ravel()))
    start_node(stack, camera="realsense")
    rig.show(view())
    assert far_wall_is_occupied(rig.latest["occupancy/predicted"])


def test_compressed_transports_follow_a_remapped_topic(stack):
    rig = Rig(stack, *remap(depth__camera_info="cam/camera_info"), topics=(*GRIDS, "cloud/observed"))
    depth = rig.node.create_publisher(CompressedImage, "cam/depth/compressedDepth", qos(5))
    color = rig.node.create_publisher(CompressedImage, "color/rgb/compressed", qos(5))

    def encode(pixels, kind, text, prefix=b""):
        stream = io.BytesIO()
        PIL.Image.fromarray(pixels).save(stream, kind)
        header = make_header("camera_optical_frame", rig.stamp_ns)
        return CompressedImage(header=header, format=text, data=array.array("B", prefix + stream.getvalue()))

    def send(frame):
        rig.send(frame)
        color.publish(encode(frame.color, "JPEG", "rgb8; jpeg compressed bgr8"))
        depth.publish(
            encode((frame.depth * 1000).astype(np.uint16), "PNG", "16UC1; compressedDepth png", bytes(12))
        )

    topics = remap(depth__image="cam/depth", color__image="color/rgb")
    start_node(stack, *topics, depth_transport="compressedDepth", color_transport="compressed")
    rig.show(view(), "cloud/observed", send)
    assert np.median(ros_rig.distance_to_walls(ros_rig.points_of(rig.latest["cloud/observed"]))) < 0.02
    rig.repeat(lambda: send(view()), lambda: ros_rig.cloud_of(rig.latest["cloud/observed"])["rgb"].any())


def test_two_cameras_fill_one_map(stack):
    start_node(stack, depth_topic="front/depth/image,rear/depth/image")
    rig = Rig(stack, topics=GRIDS, camera=False)
    rig.driver, rear = CameraDriver(rig.node, "front/"), CameraDriver(rig.node, "rear/")

    def send():
        rig.send(view())
        rear.publish(view(0.0, np.pi), rig.stamp_ns, transforms=False)

    def sees_both_walls():
        grid = rig.latest.get("occupancy/observed")
        back = [(LOW[0] + dx, ROBOT[1]) for dx in (-0.05, 0, 0.05)]
        return grid and far_wall_is_occupied(grid) and (ros_rig.cells_at(grid, back) == 100).any()

    rig.repeat(send, sees_both_walls)
    rig.repeat(
        lambda: rig.send(view()), lambda: "from /rear/depth/image again" in " ".join(rig.listener.problems)
    )
    late = Listener(rig.node, ["obstacles"])
    for _ in range(3):
        rig.show(view())
    assert not late.latest  # Nav2 must not drive with a blind side.
    rig.repeat(send, lambda: late.latest)


def test_two_robots_with_the_same_frame_names_stay_apart(stack):
    rigs = {
        yaw: Rig(stack, *namespace_arguments(name), topics=GRIDS) for yaw, name in [(0.0, "/a"), (3.1, "/b")]
    }
    for name in "/a", "/b":
        start_node(stack, *namespace_arguments(name))
    for _ in range(2):
        for yaw, rig in rigs.items():
            rig.show(view(yaw), "occupancy/observed")
    ahead, behind = (HIGH[0] - 1, ROBOT[1]), (LOW[0] + 0.5, ROBOT[1])
    assert ros_rig.cells_at(rigs[0.0].latest["occupancy/observed"], [ahead, behind]).tolist() == [0, -1]
    assert ros_rig.cells_at(rigs[3.1].latest["occupancy/observed"], [ahead, behind]).tolist() == [-1, 0]
    rigs[0.0].wait(lambda: rigs[0.0].listener.statuses)
    assert rigs[0.0].listener.statuses["input"].name == "a/im2pano3d: input"


def test_a_cameras_own_tf_static_does_not_take_the_node_off_tf(stack):
    rig = Rig(
        stack, *remap(depth__image="camera/depth", depth__camera_info="camera/camera_info"), topics=GRIDS
    )
    stray = rig.node.create_publisher(TFMessage, "/camera/tf_static", qos(1, latched=True))
    stray.publish(TFMessage(transforms=[transform("camera_link", "camera_imu", np.eye(4), 0)]))
    start_node(stack, depth_topic="/camera/depth")
    rig.show(view())
    assert far_wall_is_occupied(rig.latest["occupancy/predicted"])


def test_a_point_cloud_and_an_odometry_topic_stand_in_for_depth_and_tf(stack):
    start_node(stack, depth_topic="points", pose_topic="odom")
    rig = Rig(stack, *remap(depth__image="unused"), topics=GRIDS)
    points, poses = (
        rig.node.create_publisher(*each, qos(5)) for each in ((PointCloud2, "points"), (Odometry, "odom"))
    )
    rows, columns = np.indices(view().depth.shape)
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(view().intrinsics).T
    cloud = (rays * view().depth[..., None]).astype("<f4").view(XYZ)[..., 0]

    def send(frame):
        rig.send(frame, transforms=False)
        odometry = Odometry(header=make_header("odom", rig.stamp_ns), child_frame_id="base_link")
        odometry.pose.pose = planar_pose(ROBOT, 0.0)
        poses.publish(odometry)
        points.publish(
            make_backend("portable").array_to_cloud(cloud, make_header("camera_optical_frame", rig.stamp_ns))
        )

    rig.show(view(), send=send)
    assert far_wall_is_occupied(rig.latest["occupancy/predicted"])


def test_a_bad_frame_is_dropped_counted_and_logged_and_the_node_goes_on(stack, caplog):
    start_node(stack)
    rig = Rig(stack, topics=GRIDS)
    rig.show(view())
    rig.send(view())
    header = make_header("camera_optical_frame", rig.stamp_ns + 1)
    short = Image(
        header=header, height=240, width=320, step=640, encoding="16UC1", data=array.array("B", bytes(9))
    )
    rig.driver.publishers["depth/image"].publish(short)
    rig.repeat(lambda: rig.send(view()), lambda: "9 bytes" in caplog.text)
    rig.show(view(1.0))
    rig.wait(lambda: any(name.startswith("dropped: ") for name in rig.listener.values))


def test_silence_is_explained_in_diagnostics_and_the_log(stack, caplog):
    start_node(stack, use_sim_time=True)
    rig = Rig(stack, *remap(depth__image="kinect/depth/image_raw"), topics=())
    rig.wait_for_problem("Nothing publishes /depth/image", "/kinect/depth/image_raw", "/clock")
    assert "Nothing publishes /depth/image" in caplog.text
    assert "nothing has come on /clock" in caplog.text
    assert rig.listener.statuses["input"].level == rig.listener.statuses["input"].ERROR


@pytest.mark.parametrize(
    ("tf_lag_s", "words"), [(None, ("odom", "base_link")), (15, ("15.", "stamp_offset"))]
)
def test_a_missing_link_or_a_clock_offset_is_named(stack, tf_lag_s, words):
    start_node(stack, odom_frame="odom")
    rig = Rig(stack, topics=())

    def send():
        rig.send(view(), transforms=False)
        if tf_lag_s:
            link = transform("odom", "base_link", view().base_pose, rig.stamp_ns - tf_lag_s * 10**9)
            rig.driver.publishers["/tf"].publish(TFMessage(transforms=[link]))

    rig.repeat(send, lambda: all(word in " ".join(rig.listener.problems) for word in words))


def test_a_looping_bag_starts_a_new_map_under_simulated_time(stack):
    start_node(stack, use_sim_time=True)
    rig = Rig(stack, topics=GRIDS)
    clock = rig.node.create_publisher(Clock, "/clock", qos(1))

    def send(frame):
        for tick in range(100):  # A clock at 1 kHz.
            clock.publish(Clock(clock=make_header("", rig.stamp_ns + tick * 1_000_000).stamp))
        rig.send(frame)

    rig.stamp_ns += 3600 * 10**9
    rig.show(view(), "occupancy/observed", send)
    assert far_wall_is_occupied(rig.latest["occupancy/observed"])
    rig.stamp_ns = ros_rig.EPOCH_NS
    rig.show(view(3.1), "occupancy/observed", send)
    assert not far_wall_is_occupied(rig.latest["occupancy/observed"])


def test_outputs_are_in_the_map_frame_where_there_is_one(stack):
    start_node(stack)
    rig = Rig(stack, topics=(*GRIDS, "cloud/observed"))
    shift = np.eye(4)
    shift[:2, 3] = 10, -5
    rig.show(dataclasses.replace(view(), map_from_world=shift), "cloud/observed")
    cloud = rig.latest["cloud/observed"]
    assert cloud.header.frame_id == "map"
    assert np.median(ros_rig.distance_to_walls(ros_rig.points_of(cloud) - shift[:3, 3])) < 0.02
