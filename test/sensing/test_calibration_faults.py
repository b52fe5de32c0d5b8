"""Camera info, and colour and labels that are apart from depth."""

import re
from dataclasses import replace

import camera_rig as rig
import numpy as np
import pytest
from camera_rig import Lens

from im2pano3d_ros.sensing.images.camera_model import CameraModel
from im2pano3d_ros.sensing.images.registration import register


def with_info(events, make_info):
    return [(t, topic, make_info(m.header) if topic.endswith("camera_info") else m) for t, topic, m in events]


def without(events, unwanted):
    return [event for event in events if event[1] != unwanted]


def test_missing_info_is_named(sense):
    run = sense(rig.robot() + without(rig.depth_stream(), rig.DEPTH_INFO))
    assert not run.frames
    assert "camera_info" in run.said


@pytest.mark.parametrize("sent_at", [-0.9, 0.25])
def test_info_that_is_sent_once_is_enough(sense, sent_at):
    once = [(rig.START + sent_at, rig.DEPTH_INFO, Lens().info())]
    rig.assert_room(sense(rig.robot() + without(rig.depth_stream(), rig.DEPTH_INFO) + once).frames)


def region(*values):
    return rig.make("sensor_msgs/RegionOfInterest", *values, False)


@pytest.mark.parametrize(
    "info",
    [
        lambda head: Lens(128, 96, 100).info(head),
        lambda head: Lens(128, 48, 100).info(
            head, binning_x=2, k=np.array([100, 0, 63.5, 0, 50, 23.5, 0, 0, 1]), p=np.zeros(12)
        ),
        lambda head: Lens(100, 80, 50).info(head, roi=region(18, 16, 48, 64)),
        lambda head: Lens(200, 160, 100).info(head, roi=region(36, 32, 96, 128), binning_x=2, binning_y=2),
        lambda head: Lens().info(head, width=0, height=0),
        lambda head: Lens().info(head, k=np.zeros(9)),
        lambda head: Lens().info(head, p=np.zeros(12), d=np.zeros(0), distortion_model=""),
    ],
    ids=["rescaled", "binned", "region", "binned region", "no size", "only P", "only K"],
)
def test_info_that_can_be_told_gives_the_same_room(sense, info):
    rig.assert_room(sense(rig.robot() + with_info(rig.depth_stream(), info)).frames)


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (lambda head: Lens().info(head, k=np.zeros(9), p=np.zeros(12)), "uncalibrated"),
        (lambda head: Lens().info(head, k=np.full(9, np.nan), p=np.full(12, np.inf)), "uncalibrated"),
        (lambda head: Lens().info(head, k=np.eye(3).ravel(), p=np.eye(3, 4).ravel()), "camera_info_mismatch"),
        (lambda head: Lens(128, 72, 100).info(head), "camera_info_mismatch"),
        (lambda head: Lens(640, 480, 500).info(head, width=64, height=48), "camera_info_mismatch"),
        (lambda head: Lens(32, 24, 25).info(head, width=64, height=48), "camera_info_mismatch"),
        (lambda head: Lens(112, 84, 88).info(head, width=64, height=48), "camera_info_mismatch"),
        (lambda head: Lens(k1=0.1).info(head, distortion_model="double_sphere"), "distortion"),
    ],
)
def test_info_that_cannot_be_told_is_refused(sense, info, cause):
    run = sense(rig.robot() + with_info(rig.depth_stream(), info))
    assert run.dropped == {cause: 4}
    assert not run.frames


def test_intrinsics_of_another_size_are_named_and_can_be_replaced(sense):
    events = rig.depth_stream() + rig.color_stream()
    wrong = rig.robot() + with_info(events, lambda head: Lens(32, 24, 25).info(head, width=64, height=48))
    assert "that of a 32 x 24 image" in sense(wrong).said
    rig.assert_room(sense(wrong, intrinsics="50 50 31.5 23.5").frames, color_within=1)


@pytest.mark.parametrize("lens", [Lens(160, 120, 125, k1=-0.18), Lens(160, 120, 110, k1=0.05, fisheye=True)])
def test_distortion_is_undone_in_depth_and_colour(sense, lens):
    events = rig.robot() + rig.depth_stream(lens=lens) + rig.color_stream(lens=lens)
    rig.assert_room(sense(events).frames, within_m=0.015, color_within=1)
    assert rig.wall_error(sense(events, depth_lens="rectified").frames[0]) > 0.05


@pytest.mark.parametrize(
    ("name", "sent"), [("image_rect_raw", Lens()), ("image", Lens()), ("image_raw", Lens(focal=60))]
)
def test_p_describes_rectified_images_and_k_raw_ones(sense, name, sent):
    topic = f"/depth/{name}"
    stream = rig.depth_stream(lens=sent, topics=(topic, rig.DEPTH_INFO))
    stream = with_info(stream, lambda head: Lens().info(head, k=Lens(focal=60).k.ravel()))
    rig.assert_room(sense(rig.robot() + stream, depth_topic=topic).frames)


@pytest.mark.parametrize("info_lag", [0, 0.03])
def test_info_that_changes_applies_from_its_stamp(sense, info_lag):
    times = rig.stamps(6)
    stream = rig.depth_stream(times[:3]) + rig.depth_stream(times[3:], Lens(focal=70))
    stream = [(t + info_lag * (topic == rig.DEPTH_INFO), topic, m) for t, topic, m in stream]
    rig.assert_room(sense(rig.robot(delay=0.5) + stream).frames, 6)


BESIDE = rig.pose((0.15, 0.02, 0), pitch=0.06)
BESIDE_TF = [(rig.START - 1, "/tf_static", rig.tf(rig.transform(0, rig.OPTICAL, "rgb_optical", BESIDE)))]


@pytest.mark.parametrize("lens", [Lens(), Lens(160, 90, 150), Lens(160, 120, 110, k1=-0.15)])
def test_colour_from_another_camera_is_registered_by_geometry(sense, lens):
    color = rig.color_stream(lens=lens, frame="rgb_optical", offset=BESIDE)
    rig.assert_room(sense(rig.robot() + BESIDE_TF + rig.depth_stream() + color).frames, color_within=1.2)


def test_colour_at_another_rate_follows_the_robots_motion(sense):
    color = rig.color_stream(rig.stamps(3, 0.2) - 0.07, Lens(128, 96, 100))
    rig.assert_room(sense(rig.robot() + rig.depth_stream() + color).frames, color_within=1)


def test_depth_goes_on_when_colour_stops(sense):
    frames = sense(
        rig.robot(3) + rig.depth_stream(rig.stamps(6, 0.5)) + rig.color_stream(rig.stamps(2, 0.5))
    ).frames
    rig.assert_room(frames, 6)
    assert [frame.color is not None for frame in frames] == [True] * 2 + [False] * 4


def test_aligned_colour_needs_no_info(sense):
    color = without(rig.color_stream(lens=Lens(128, 96, 100)), rig.COLOR_INFO)
    rig.assert_room(sense(rig.robot() + rig.depth_stream() + color).frames, color_within=1.2)


@pytest.mark.parametrize(("lacking", "words"), [(rig.COLOR_INFO, "color_info_topic"), (None, "rgb_optical")])
def test_colour_that_cannot_be_placed_is_left_out(sense, lacking, words):
    color = without(rig.color_stream(lens=Lens(focal=60), frame="rgb_optical"), lacking)
    run = sense(rig.robot() + rig.depth_stream() + color)
    assert [frame.color for frame in run.frames] == [None] * 4
    assert words in run.said


def test_a_surface_hidden_from_the_colour_camera_does_not_take_the_colour_in_front():
    model = CameraModel(64, 48, (50.0, 50.0, 31.5, 23.5))
    depth, color = np.full((48, 64), 5, np.float32), np.full((48, 64, 3), 50, np.uint8)
    depth[:, 30:40], color[:, 40:50] = 1, 200
    registered = register(color, model, depth, model, rig.pose((0.2, 0, 0)))[..., 0]
    assert (registered[depth == 1] == 200).all()
    assert (registered[depth == 5] != 200).all()
    assert (registered[:, :30] == 50).all()


def test_late_labels_are_waited_for_and_registered_like_colour(sense):
    def classes(color, head):
        return rig.image(np.where(color[..., 2] == 30, 1, 400).astype(np.uint16), "mono16", head)

    camera = {"lens": Lens(128, 96, 90), "frame": "rgb_optical", "offset": BESIDE, "times": rig.stamps(9)}
    labels = rig.color_stream(encode=classes, topics=("/labels/image", rig.COLOR_INFO), delay=0.3, **camera)
    events = rig.robot() + BESIDE_TF + rig.depth_stream(rig.stamps(9)) + rig.color_stream(**camera) + labels
    frame = sense(events).frames[-1]
    assert set(np.unique(frame.labels)) == {1, 255}
    assert ((frame.labels == 1) == (rig.points_of(frame)[..., 2] < 0.005)).mean() > 0.97


def test_colour_on_another_clock_is_reported(sense):
    color = [
        (t, topic, replace(m, header=rig.header(t + 40))) for t, topic, m in rig.color_stream(rig.stamps(40))
    ]
    run = sense(rig.robot(5) + rig.depth_stream(rig.stamps(9, 0.5)) + color)
    rig.assert_room(run.frames, 9)
    assert re.search(r"stamps are (39.9|40.0) s from", run.said)
