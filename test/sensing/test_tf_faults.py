"""Frames, TF timing and time."""

import copy
from dataclasses import replace

import camera_rig as rig
import numpy as np
import pytest
from camera_rig import START
from tf_events import SMALL, fixed, later, localising

from im2pano3d_ros.sensing.assembler import Restart


def restarts(run):
    return [index for index, item in enumerate(run.items) if isinstance(item, Restart)]


def test_a_frame_has_the_base_and_the_localisers_latest_correction(sense):
    correction = rig.pose((3, 1, 0), yaw=1)
    slow = [(START - 0.9, "/tf", rig.tf(rig.transform(START - 0.9, "map", "odom", correction)))]
    frame = sense(rig.robot() + slow + rig.depth_stream()).frames[-1]
    assert frame.stamp == pytest.approx(START + 0.3)
    assert frame.pose == pytest.approx(rig.optical_at(frame.stamp))
    assert frame.base_pose == pytest.approx(rig.base_at(frame.stamp))
    assert frame.map_from_world == pytest.approx(correction)
    assert sense(rig.robot() + slow + rig.depth_stream(), map_frame="none").frames[0].map_from_world is None


def test_depth_stamped_with_a_body_frame(sense):
    events = rig.robot() + rig.depth_stream(frame="camera_link") + rig.color_stream(frame="camera_link")
    run = sense(events)
    rig.assert_room(run.frames, color_within=1)
    assert "camera_link" in run.said
    assert "camera_axes" in run.said
    assert not sense(events, camera_axes="body").said
    assert rig.wall_error(sense(events, camera_axes="optical").frames[0]) > 0.5


@pytest.mark.parametrize("pitch", [-0.8, 0, 1.57])
def test_an_optical_frame_is_not_mistaken_for_a_body_frame_whatever_its_name(sense, pitch):
    mount = rig.pose((0, 0, 1), pitch=pitch) @ rig.LINK_FROM_OPTICAL
    events = rig.odometry() + fixed("base_link", "camera_link", mount)
    rig.assert_room(sense(events + rig.depth_stream(frame="camera_link", mount=mount)).frames)


@pytest.mark.parametrize(
    ("prefix", "frame"),
    [
        ("robot1/", rig.OPTICAL),
        ("robot1/", f"robot1/{rig.OPTICAL}"),
        ("", f"robot1/{rig.OPTICAL}"),
        ("/", rig.OPTICAL),
        ("", f"/{rig.OPTICAL}"),
    ],
)
def test_prefixes_and_ros1_slashes(sense, prefix, frame):
    rig.assert_room(sense(rig.robot(prefix=prefix) + rig.depth_stream(frame=frame)).frames)


def test_two_robots_in_one_tree_stay_apart(sense):
    other = rig.robot(prefix="b/") + fixed("map", "b/odom", rig.pose((9, 9, 0)))
    events = rig.robot(prefix="a/") + fixed("map", "a/odom", rig.pose((1, 0, 0))) + other
    frames = sense(events + rig.depth_stream(frame=f"a/{rig.OPTICAL}")).frames
    rig.assert_room(frames)
    assert frames[0].map_from_world[0, 3] == 1
    ambiguous = sense(events + rig.depth_stream())
    assert not ambiguous.frames
    assert f"a/{rig.OPTICAL}" in ambiguous.said


def test_a_missing_link_is_named(sense):
    run = sense(rig.odometry() + fixed("camera_link", rig.OPTICAL) + rig.depth_stream())
    assert run.dropped == {"tf_missing": 4}
    assert "no link from odom to camera_link" in run.said


@pytest.mark.parametrize("frame", ["", "turtlebot/base/rgbd_sensor"])
def test_an_unknown_camera_frame_has_an_override(sense, frame):
    events = rig.robot() + rig.depth_stream(frame=frame) + rig.color_stream(frame=frame)
    assert "camera_frame" in sense(events).said
    rig.assert_room(sense(events, camera_frame=rig.OPTICAL).frames, color_within=1)


@pytest.mark.parametrize(
    ("name", "found"), [("odom_combined", True), ("world", True), ("map", True), ("camera_init", False)]
)
def test_other_names_for_the_fixed_frame(sense, name, found):
    events = rig.robot() + rig.depth_stream()
    for _, topic, message in events:
        if topic == "/tf":
            message.transforms[0].header.frame_id = name
    run = sense(events)
    assert bool(run.frames) == found
    assert found or "odom_frame" in run.said
    frames = sense(events, odom_frame=name).frames
    rig.assert_room(frames)
    assert (frames[0].map_from_world is not None) == (name == "map")


@pytest.mark.parametrize(("period", "delay"), [(1.0, 0), (0.02, 1.0), (1.0, 1.0)])
def test_slow_or_late_tf_gives_the_pose_at_the_depths_stamp(sense, period, delay):
    times = rig.stamps(30, 1 / 30)
    run = sense(rig.robot(period=period, delay=delay) + rig.depth_stream(times) + rig.color_stream(times))
    rig.assert_room(run.frames, 30, color_within=1)
    assert not run.said


@pytest.mark.parametrize(("skew", "words"), [(15, "15.0 s ahead of"), (-15, "15.0 s behind")])
def test_a_camera_on_another_clock_is_reported_and_cured_by_the_offset(sense, skew, words):
    events = rig.robot(4, since=-16, period=0.04) + rig.depth_stream(skew=skew)
    run = sense(events)
    assert run.dropped == {"clock_offset": 4}
    assert words in run.said
    assert f"stamp_offset to {-skew:.1f}" in run.said
    rig.assert_room(sense(events, stamp_offset=-skew).frames)


def test_images_that_are_slow_to_arrive_are_used_and_reported(sense):
    run = sense(rig.robot(5) + later(rig.depth_stream(), 4))
    rig.assert_room(run.frames)
    assert "4.0 s behind" in run.said


def test_no_pose_is_made_up_across_an_outage(sense):
    run = sense(
        rig.robot(0.3) + rig.odometry(6, since=5) + rig.depth_stream(START + np.array([0, 1, 4.5, 5.5]))
    )
    rig.assert_room(run.frames, 2)
    assert sum(run.dropped.values()) == 2


@pytest.mark.parametrize("wild", [np.nan, 1e9])
def test_a_wild_transform_is_ignored(sense, wild):
    events = rig.robot()
    events[7][2].transforms[0].transform.translation.x = wild
    run = sense(events + rig.depth_stream())
    rig.assert_room(run.frames)
    assert "Ignored TF odom -> base_link" in run.said


@pytest.mark.parametrize("skew", [-START, -3, 1e9])
def test_one_wild_stamp_costs_one_frame_and_not_the_map(sense, skew):
    run = sense(rig.robot(since=-4) + rig.depth_stream() + rig.depth_stream([START + 0.15], skew=skew))
    rig.assert_room(run.frames)
    assert not restarts(run)


def test_one_wild_tf_stamp_does_not_cost_the_map(sense):
    wild = [(START + 0.42, "/tf", rig.tf(rig.transform(2e9, "odom", "base_link", rig.pose((5, 5, 0)))))]
    run = sense(rig.robot(2) + wild + rig.depth_stream(rig.stamps(20)))
    assert len(run.frames) >= 18
    rig.assert_room(run.frames, len(run.frames))
    assert not restarts(run)


@pytest.mark.parametrize("tf_delay", [0, 0.3])
def test_a_bag_that_loops_restarts_and_goes_on(sense, tf_delay):
    lap = rig.odometry(2, delay=tf_delay) + rig.depth_stream(rig.stamps(20))
    run = sense(rig.static_tf() + lap + later(lap, 3))
    assert restarts(run) == [20]
    assert "jumped back" in run.items[20].reason
    assert len(run.frames) >= 38
    rig.assert_room(run.frames, len(run.frames))


def test_another_robots_clock_does_not_disturb_this_one(sense):
    erratic = [
        (START + n / 50, "/tf", rig.tf(rig.transform(START - 5 * (n % 3), "odom", "other", np.eye(4))))
        for n in range(50)
    ]
    rig.assert_room(sense(rig.robot(delay=0.2) + rig.depth_stream(rig.stamps(4) + 0.2) + erratic).frames)


def test_a_localiser_that_restarts_keeps_the_map_and_its_last_correction(sense):
    def correction(at, ahead):
        return (
            START + at,
            "/tf",
            rig.tf(rig.transform(START + at + ahead, "map", "odom", rig.pose((3, 0, 0)))),
        )

    corrections = [correction(-0.1, 2), correction(0.33, 0), correction(0.43, 0)]
    run = sense(rig.robot() + corrections + rig.depth_stream(rig.stamps(10)))
    assert [frame.map_from_world[0, 3] for frame in run.frames] == [3] * 10
    assert not restarts(run)


def test_images_with_no_frame_id_take_that_of_their_info(sense):
    events = rig.depth_stream(
        encode=lambda depth, head: rig.image(depth, "32FC1", replace(head, frame_id=""))
    )
    rig.assert_room(sense(rig.robot() + events).frames)


def test_images_with_no_stamp_are_named(sense):
    events = rig.depth_stream(encode=lambda depth, head: rig.image(depth, "32FC1", rig.header(0)))
    assert "its stamp is 0" in sense(rig.robot() + events).said


def test_a_simulation_whose_clock_stands_at_zero(sense):
    still = rig.tf(rig.transform(0, "odom", "base_link", rig.base_at(START)))
    images = [*rig.depth_stream([START], skew=-START), (START, "/tf", still)]
    rig.assert_room(sense(rig.static_tf() + images + later(images, 0.1)).frames, 2)


def test_tf_at_a_kilohertz(sense):
    rig.assert_room(sense(rig.robot(0.3, period=0.001) + rig.depth_stream()).frames)


def test_several_cameras_each_keep_their_own_lens_and_mount(sense):
    rear = rig.pose((-0.2, 0, 0.5), yaw=3) @ rig.LINK_FROM_OPTICAL
    second = rig.depth_stream(
        rig.stamps() + 0.04,
        rig.Lens(80, 40, 60),
        "rear",
        topics=("/rear/depth", "/rear/camera_info"),
        mount=rear,
    )
    events = rig.robot() + fixed("base_link", "rear", rear) + rig.depth_stream() + rig.color_stream() + second
    run = sense(events, depth_topic="/depth/image, /rear/depth", color_topic="/color/image, none")
    rig.assert_room(run.frames, 8)
    assert {(frame.camera, frame.color is None) for frame in run.frames} == {
        (rig.DEPTH, False),
        ("/rear/depth", True),
    }
    assert not restarts(run)


def clock_set_back(events, at, seconds):
    """Every stamp from a moment on is earlier. Messages arrive as before."""
    events = copy.deepcopy(events)
    heads = {id(each.header): each.header for _, _, m in events for each in getattr(m, "transforms", [m])}
    for head in heads.values():
        if (stamp := head.stamp.sec + head.stamp.nanosec / 1e9) >= START + at:
            head.stamp = rig.header(stamp - seconds).stamp
    return events


@pytest.mark.parametrize(
    ("seconds", "period", "tf_delay"), [(1, 0.1, 0), (0.7, 1 / 30, 0.3), (3, 0.1, 0.3), (900, 1 / 30, 0)]
)
def test_a_clock_that_is_set_back_keeps_the_map_and_the_correction(sense, seconds, period, tf_delay):
    times = rig.stamps(round(3 / period), period)
    localiser = [(START, "/tf", rig.tf(rig.transform(START, "map", "odom", rig.pose((3, 0, 0)))))]
    events = rig.robot(3, delay=tf_delay) + localiser + rig.depth_stream(times, SMALL)
    run = sense(clock_set_back(events, 2.01, seconds))
    assert not restarts(run)
    assert len(run.frames) >= len(times) - 3 - tf_delay / period
    rig.assert_room(run.frames, len(run.frames))
    assert {frame.map_from_world[0, 3] for frame in run.frames} == {3}
    assert "stamp_offset" not in run.said
    assert "the map is kept" in run.said or seconds < 1


def test_a_bag_that_ends_where_it_began_still_restarts(sense, monkeypatch):
    monkeypatch.setattr(rig, "base_at", lambda stamp: rig.pose(yaw=np.sin((stamp - START) * np.pi / 2)))
    lap = rig.odometry(2) + rig.depth_stream(rig.stamps(20), SMALL)
    assert restarts(sense(rig.static_tf() + lap + later(lap, 2.5))) == [20]


@pytest.mark.parametrize("repeats_its_last_stamp", [False, True])
def test_a_localiser_that_has_died_is_named(sense, repeats_its_last_stamp):
    events = rig.robot(8, period=0.25) + rig.depth_stream(rig.stamps(8, 1), SMALL)
    assert not sense(events + localising(8, period=0.5)).said
    alive = localising(1, period=0.5)
    repeats = [later(alive[-1:], n)[0] for n in range(1, 8)] if repeats_its_last_stamp else []
    run = sense(events + alive + repeats)
    assert "The localiser has stopped: TF map -> odom" in run.said
    assert [frame.map_from_world[0, 3] for frame in run.frames] == [3] * 8


def test_a_frame_named_optical_with_body_axes_is_named_and_corrected(sense):
    events = rig.odometry() + fixed("base_link", rig.OPTICAL, rig.BASE_FROM_LINK)
    run = sense(events + rig.depth_stream() + rig.color_stream())
    rig.assert_room(run.frames, color_within=1)
    assert f"{rig.OPTICAL} has z up" in run.said


def test_a_camera_that_really_looks_at_the_ceiling_is_believed(sense):
    mount = rig.pose((0, 0, 0.4))
    run = sense(rig.odometry() + fixed("base_link", rig.OPTICAL, mount) + rig.depth_stream(mount=mount))
    rig.assert_room(run.frames)
    assert not run.said


def test_axes_that_depth_cannot_tell_are_asked_for(sense):
    mount = rig.pose((1.9, 0, 1))
    events = rig.odometry() + fixed("base_link", rig.OPTICAL, mount)
    events += rig.depth_stream(mount=mount @ rig.LINK_FROM_OPTICAL)
    run = sense(events)
    if run.frames:  # Replay can look ahead, and tells by the motion.
        rig.assert_room(run.frames)
    else:
        assert "set camera_axes to body" in run.said
    rig.assert_room(sense(events, camera_axes="body").frames)


def test_a_map_in_utm_keeps_its_millimetres(sense):
    utm = (691_234.567, 9_876_543.21, 310.0)
    frames = sense(rig.robot() + localising(1, utm) + rig.depth_stream()).frames
    assert frames[-1].map_from_world[:3, 3] == pytest.approx(utm, abs=1e-6, rel=0)


def test_a_footprint_below_base_link_is_the_base(sense):
    events = rig.robot() + fixed("base_link", "base_footprint", rig.pose((0, 0, -0.1))) + rig.depth_stream()
    assert sense(events).frames[0].base_pose[2, 3] == pytest.approx(-0.1)
