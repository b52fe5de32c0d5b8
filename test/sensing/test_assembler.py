"""Queues, threads and the diagnosis."""

import threading

import camera_rig as rig
import numpy as np
import pytest
from camera_rig import START

from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.sensing import camera_queue, limits
from im2pano3d_ros.sensing.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, TF_MESSAGE, camera_topics
from im2pano3d_ros.settings.presets import PRESETS
from im2pano3d_ros.settings.sensing import SensingSettings

SMALL = rig.Lens(16, 12, 12)


def blocking(run, published=None):
    return " ".join(problem.text for problem in run.assembler.diagnose(published or {}) if problem.blocking)


def test_a_stalled_consumer_holds_a_bounded_queue_and_every_image_is_accounted_for(bench):
    run = bench().play(rig.robot(4) + rig.depth_stream(rig.stamps(300, 1 / 90), SMALL), taking=False)
    assert run.assembler.counts().dropped == {"overrun": 300 - camera_queue.MAX_WAITING}
    counts = run.wait(0).assembler.counts()
    assert counts.received == counts.assembled + counts.dropped["overrun"] == 300


def test_a_slow_consumer_stays_near_the_newest_image(bench):
    run, ages = bench(color_topic="none", labels_topic="none"), []
    events = rig.in_order(rig.robot(4, period=0.01) + rig.depth_stream(rig.stamps(360, 1 / 90), SMALL))
    for tick in START + np.arange(0.1, 4, 0.04):
        run.play([event for event in events if tick - (0.04 if ages else 9) < event[0] <= tick], taking=False)
        ages.append(tick - run.assembler.take().stamp)
    assert max(ages) < 0.35


def test_a_full_queue_does_not_starve_a_camera_whose_tf_is_late(bench, monkeypatch):
    monkeypatch.setattr(camera_queue, "MAX_WAITING", 12)
    run = bench().play(rig.robot(4, delay=1) + rig.depth_stream(rig.stamps(360, 1 / 90), SMALL))
    assert np.diff([frame.stamp for frame in run.items]).max() < 0.35
    assert len(run.items) > 30


def test_take_wakes_when_another_thread_delivers(bench):
    run = bench(color_topic="none", labels_topic="none")
    feeder = threading.Timer(0.05, run.play, (rig.robot(0) + rig.depth_stream([START]), False))
    feeder.start()
    rig.assert_room([run.assembler.take(timeout_s=60)], 1)
    feeder.join()


def test_a_frame_that_fusion_refuses_is_counted(bench):
    run = bench().play(rig.robot() + rig.depth_stream())
    run.assembler.reject(FrameError("pose", "too far"))
    assert run.assembler.counts() == (4, 3, {"pose": 1})


def test_settings_change_while_running(bench):
    run = bench().play(rig.robot() + rig.depth_stream([START]))
    run.assembler.configure(SensingSettings(depth_scale=0.002), 10)
    first, second = run.play(rig.depth_stream([START])).wait(0.2).items
    assert second.depth == pytest.approx(2 * first.depth)


@pytest.mark.parametrize("offset", [-1.0, -0.2, 1.0])
def test_a_live_change_of_the_stamp_offset_loses_nothing(bench, offset):
    events = rig.robot(4, since=-2) + rig.depth_stream(rig.stamps(20), SMALL)
    run = bench().play([event for event in events if event[0] < START + 0.95])
    run.assembler.configure(SensingSettings(stamp_offset=offset), 6)
    run.play([event for event in events if event[0] >= START + 0.95])
    assert [item.stamp for item in run.items[10:]] == pytest.approx(rig.stamps(20)[10:] + offset)
    assert not run.warnings


def test_lost_messages_are_counted_and_reported(bench):
    run = bench().play(rig.robot() + rig.depth_stream())
    run.assembler.count_lost(rig.DEPTH, 3)
    assert run.assembler.counts() == (4, 4, {"lost_in_transport": 3})
    assert "large_messages" in run.assembler.diagnose({})[0].text


def test_the_latest_transform_can_be_looked_up(bench):
    run = bench().play(rig.robot())
    assert run.assembler.lookup("/base_link", "camera_link") == pytest.approx(rig.BASE_FROM_LINK)
    assert run.assembler.lookup("map", "odom") is None


def test_frames_past_the_limit_are_refused_and_the_known_ones_go_on(bench):
    crowd = rig.tf(*(rig.transform(0, "odom", f"tag{n}", np.eye(4)) for n in range(limits.MAX_TF_FRAMES)))
    run = bench().play([*rig.robot(), (START, "/tf_static", crowd), *rig.depth_stream()])
    rig.assert_room(run.items)
    assert len(run.warnings) == 1
    assert str(limits.MAX_TF_FRAMES) in run.warnings[0]


def test_a_healthy_depth_only_camera_has_no_problems(bench):
    assert bench().wait(2).assembler.diagnose({}) == []
    assert bench().play(rig.robot(5) + rig.depth_stream(rig.stamps(10, 0.5))).assembler.diagnose({}) == []


@pytest.mark.parametrize(
    ("published", "words"),
    [
        ({}, "Nothing publishes /depth/image. Start"),
        (
            {"/cam/depth/image_raw": IMAGE, "/depth/imu": "sensor_msgs/msg/Imu"},
            "similar topics: /cam/depth/image_raw.",
        ),
        ({"/depth/image/compressedDepth": COMPRESSED_IMAGE}, "Set depth_transport to compressedDepth"),
        ({"/oak/stereo/image_raw": IMAGE}, "Set camera to oak"),
        ({"/depth/image": IMAGE}, "has a publisher, but nothing has arrived"),
        ({"/depth/image": "sensor_msgs/msg/LaserScan"}, "carries sensor_msgs/msg/LaserScan"),
    ],
)
def test_a_silent_depth_topic_is_explained(bench, published, words):
    assert words in blocking(bench().wait(3), published)


@pytest.mark.parametrize(
    ("events", "published", "words"),
    [
        (
            lambda depth: rig.robot(4) + depth[1::2],
            {"/cam/camera_info": CAMERA_INFO},
            "similar topics: /cam/camera_info",
        ),
        (
            lambda depth: depth,
            {"/robot1/tf": TF_MESSAGE},
            "-r /tf:=/robot1/tf -r /tf_static:=/robot1/tf_static",
        ),
        (lambda depth: depth, {"/vio": "nav_msgs/msg/Odometry"}, "set pose_topic to one of /vio"),
        (lambda depth: rig.static_tf() + depth, {}, "no link from odom to base_link"),
        (lambda depth: rig.robot(-0.2) + depth, {}, "TF odom -> base_link has been silent"),
        (lambda depth: rig.robot(4) + rig.depth_stream(rig.stamps(40), SMALL, skew=15), {}, "15.0 s ahead"),
        (lambda depth: rig.robot(4) + depth[:4], {}, "/depth/image has been silent for 4 s"),
    ],
)
def test_why_nothing_comes_out_is_known_within_five_seconds(bench, events, published, words):
    assert words in blocking(bench().play(events(rig.depth_stream(rig.stamps(40), SMALL))), published)


def test_the_cause_is_known_while_images_still_wait(bench):
    run = bench(tf_timeout=8).play(rig.static_tf() + rig.depth_stream(rig.stamps(35), SMALL))
    assert "no link from odom" in blocking(run)


def test_colour_that_stops_is_reported_but_blocks_nothing(bench):
    run = bench().play(rig.robot(4) + rig.depth_stream(rig.stamps(9, 0.5)) + rig.color_stream([START]))
    (problem,) = run.assembler.diagnose({})
    assert rig.COLOR in problem.text
    assert not problem.blocking


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_finds_its_drivers_topics(sense, name):
    depth, color = f"/{PRESETS[name].depth}", f"/{PRESETS[name].color}"
    events = rig.depth_stream(topics=(depth, depth.rsplit("/", 1)[0] + "/camera_info"))
    events += rig.color_stream(topics=(color, color.rsplit("/", 1)[0] + "/camera_info"))
    rig.assert_room(sense(rig.robot() + events, camera=name).frames, color_within=1)


def test_topics_follow_the_namespace_remappings_and_transports():
    def topics(remaps, **settings):
        (camera,) = camera_topics(SensingSettings(**settings), lambda name: remaps.get(name, f"/a/{name}"))
        return camera

    assert topics({}, camera="oak", depth_transport="compressedDepth").types() == {
        "/a/oak/stereo/image_raw/compressedDepth": COMPRESSED_IMAGE,
        "/a/oak/stereo/camera_info": CAMERA_INFO,
        "/a/oak/rgb/image_raw": IMAGE,
        "/a/oak/rgb/camera_info": CAMERA_INFO,
        "/a/labels/image": IMAGE,
    }
    assert topics({"depth/image": "/cam/d"}).depth_info == "/cam/camera_info"
    assert topics({"depth/image": "/cam/d", "depth/camera_info": "/info"}).depth_info == "/info"
    with pytest.raises(InputError, match="'color_topic' has 1 entries for 2"):
        topics({}, depth_topic="a, b", color_topic="c")
