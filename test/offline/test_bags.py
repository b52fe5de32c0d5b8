"""Every way that a bag is stored, and finding the topics in one."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import camera_rig as rig
import numpy as np
import pytest
from camera_rig import START

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.readers.recorded import TYPES
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.settings.sensing import RecordingSettings

EVENTS = rig.in_order(rig.robot() + rig.depth_stream() + rig.color_stream())


def read(path, **settings):
    with Recording(path, RecordingSettings(**settings)) as recording:
        return list(recording.frames()), " ".join(recording.warnings())


def data_file(folder):
    return next(file for file in folder.iterdir() if file.name != "metadata.yaml")


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_ros2_bags_as_a_folder_or_one_file(tmp_path, storage, compression):
    folder = rig.write_bag(tmp_path / "bag", EVENTS, storage, compression).rename(
        tmp_path / "my #1 bag? é 100%"
    )
    for path in (folder, data_file(folder), folder / "metadata.yaml"):
        frames, warnings = read(path)
        rig.assert_room(frames, color_within=1)
        assert not warnings


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1_bags(tmp_path, compression):
    rig.assert_room(read(rig.write_ros1_bag(tmp_path / "old.bag", EVENTS, compression))[0], color_within=1)


def test_ros1s_old_tf_message(tmp_path):
    path = rig.write_ros1_bag(tmp_path / "old.bag", EVENTS, tf_type="tf/msg/tfMessage")
    rig.assert_room(read(path)[0])


def test_a_split_bag_is_read_in_order_of_time_and_a_gap_is_reported(tmp_path):
    (tmp_path / "split").mkdir()
    for number, piece in zip((8, 9, 10, 11), np.array_split(np.arange(len(EVENTS)), 4), strict=True):
        folder = rig.write_bag(tmp_path / f"piece{number}", [EVENTS[index] for index in piece])
        data_file(folder).rename(tmp_path / "split" / f"walk_{number}.mcap")
    rig.assert_room(read(tmp_path / "split")[0], color_within=1)
    (tmp_path / "split" / "walk_10.mcap").rename(tmp_path / "split" / "walk_12.mcap")
    (tmp_path / "split" / "walk_13.mcap").touch()
    frames, warnings = read(tmp_path / "split")
    assert len(frames) == 4
    assert "have a gap" in warnings
    assert "walk_13.mcap is damaged" in warnings


def test_lyricals_split_names_need_no_metadata(tmp_path):
    (tmp_path / "split").mkdir()
    for number, piece in zip((9, 10, 11), np.array_split(np.arange(len(EVENTS)), 3), strict=True):
        folder = rig.write_bag(tmp_path / f"piece{number}", [EVENTS[index] for index in piece])
        data_file(folder).rename(
            tmp_path / "split" / f"{number}_walk_2026_05_22-10_15_{7 + number // 11 * 30:02d}.mcap"
        )
    frames, warnings = read(tmp_path / "split")
    rig.assert_room(frames, color_within=1)
    assert not warnings


def test_damage_in_the_middle_repeats_no_message(tmp_path, long_walk):
    file = data_file(rig.write_bag(tmp_path / "walk", long_walk, "MCAP", "STORAGE"))
    content = bytearray(file.read_bytes())
    content[len(content) * 3 // 5 : len(content) * 4 // 5] = bytes(
        len(content) * 4 // 5 - len(content) * 3 // 5
    )
    file.write_bytes(content)
    frames, warnings = read(file)
    assert 5 < len(frames) == len({frame.stamp for frame in frames}) < 40
    assert "damaged" in warnings


@pytest.fixture(scope="module")
def long_walk():
    return rig.robot(4) + rig.depth_stream(rig.stamps(40), rig.Lens(240, 180, 190))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["MCAP", "MCAP STORAGE", "MCAP FILE", "SQLITE3", "ROS1"])
def test_a_bag_cut_short_is_read_as_far_as_it_goes(tmp_path, long_walk, kind):
    if kind == "ROS1":
        path = file = rig.write_ros1_bag(tmp_path / "walk.bag.active", long_walk)
    else:
        path = rig.write_bag(tmp_path / "walk", long_walk, *kind.split())
        file = data_file(path)
        (path / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    frames, warnings = read(path)
    assert 10 < len(frames) < 40
    rig.assert_room(frames, len(frames))
    assert "cut short" in warnings


def test_a_bag_shorter_than_one_chunk_survives_a_crash(tmp_path):
    file = data_file(rig.write_bag(tmp_path / "bag", EVENTS))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    frames, _ = read(file)
    rig.assert_room(frames, max(len(frames), 2))


def test_messages_left_in_sqlites_log_are_read_and_the_bag_is_not_touched(tmp_path):
    file = data_file(rig.write_bag(tmp_path / "bag", EVENTS, "SQLITE3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.execute("DELETE FROM messages")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    rig.assert_room(read(crashed)[0])
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_a_damaged_message_is_skipped(tmp_path):
    file = data_file(rig.write_bag(tmp_path / "bag", EVENTS, "SQLITE3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute(
            "UPDATE messages SET data = substr(data, 1, 90) WHERE timestamp = ?",
            [round((START + 0.12) * 1e9)],
        )
    frames, warnings = read(file)
    assert len(frames) == 3
    assert rig.DEPTH in warnings


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.mcap.zstd", "a.txt"])
@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n" * 9])
def test_a_file_that_is_no_bag_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


def test_a_folder_of_unrelated_bags_lists_them(tmp_path):
    for name in ("kitchen.bag", "hall.bag"):
        rig.write_ros1_bag(tmp_path / name, EVENTS)
    with pytest.raises(InputError, match=r"hall\.bag, kitchen\.bag"):
        read(tmp_path)


def test_static_tf_comes_first_wherever_it_lies(tmp_path):
    events = rig.odometry() + rig.depth_stream() + rig.static_tf(time=START + 60)
    with Recording(rig.write_bag(tmp_path / "bag", events)) as recording:
        messages = list(recording.messages())
        rig.assert_room(list(recording.frames()))
    assert messages[0].topic == "/tf_static"
    assert {each.topic: each.type for each in messages} == recording.types
    assert all(each.cdr == bytes(TYPES.serialize_cdr(each.message, each.type)) for each in messages)


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_memory_does_not_grow_with_the_bag(tmp_path, storage):
    lens = rig.Lens(320, 240, 250)
    pixels, times = rig.millimetres(lens.render(rig.optical_at(START))[0]), rig.stamps(200)
    images = [(t, rig.DEPTH, rig.image(pixels, "16UC1", rig.header(t))) for t in times]
    path = rig.write_bag(
        tmp_path / "bag", [*rig.robot(20, period=0.1), (START, rig.DEPTH_INFO, lens.info()), *images], storage
    )
    tracemalloc.start()
    with Recording(path) as recording:
        count = sum(1 for _ in recording.frames())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200
    assert peak < data_file(path).stat().st_size / 3


def camera(name, color="color/image_raw"):
    depth = rig.depth_stream(topics=(f"{name}/depth/image_rect_raw", f"{name}/depth/camera_info"))
    return depth + rig.color_stream(topics=(f"{name}/{color}", f"{name}/color/camera_info"))


def test_the_camera_is_found_among_other_images(tmp_path):
    others = rig.depth_stream(topics=("/cam/ir/image_raw", "/cam/ir/camera_info"))
    others += rig.color_stream(topics=("/cam/depth/colorized", "/unused/camera_info"))
    others += rig.color_stream(topics=("/webcam/image_raw", "/webcam/camera_info"))
    others += rig.depth_stream(
        topics=("/cam/depth/image_rect_raw/compressedDepth", "/unused/camera_info"),
        encode=lambda depth, head: rig.compressed_depth(depth, head=head),
    )
    with Recording(rig.write_bag(tmp_path / "bag", rig.robot() + camera("/cam") + others)) as recording:
        (found,) = recording.cameras
    assert (found.depth, found.color) == ("/cam/depth/image_rect_raw", "/cam/color/image_raw")


def test_several_cameras_are_listed_and_can_be_fused(tmp_path):
    path = rig.write_bag(tmp_path / "bag", rig.robot() + camera("/front") + camera("/rear"))
    with pytest.raises(InputError, match="depth_topic to one of: /front/depth/image_rect_raw, /rear/depth"):
        read(path)
    with pytest.raises(InputError, match=r"no such topic for '/side'.*one of: /front"):
        read(path, depth_topic="/side")
    with Recording(
        path, RecordingSettings(depth_topic="rear/depth/image_rect_raw,/front/depth/image_rect_raw")
    ) as both:
        assert [each.color for each in both.cameras] == ["/rear/color/image_raw", "/front/color/image_raw"]
        rig.assert_room(list(both.frames()), 8, color_within=1)


def test_ambiguous_colour_is_listed(tmp_path):
    second = rig.color_stream(topics=("/cam/left/image", "/cam/left/camera_info"))
    path = rig.write_bag(tmp_path / "bag", rig.robot() + camera("/cam") + second)
    with pytest.raises(InputError, match="/cam/color/image_raw, /cam/left/image, none"):
        read(path)
    assert read(path, color_topic="none")[0][0].color is None


@pytest.mark.slow
def test_tf_is_taken_from_the_cameras_namespace(tmp_path):
    elsewhere = [
        (t, "/b/tf", rig.tf(rig.transform(t, "odom", "base_link", rig.pose((9, 9, 0))))) for t in rig.stamps()
    ]
    own = [(time, f"/a{topic}", message) for time, topic, message in rig.robot()]
    rig.assert_room(read(rig.write_bag(tmp_path / "bag", own + elsewhere + camera("/a/cam")))[0])
    unclear = rig.write_bag(tmp_path / "unclear", own + elsewhere + camera("/cam"))
    with pytest.raises(InputError, match="tf_topic"):
        read(unclear)
    rig.assert_room(read(unclear, tf_topic="/a/tf /a/tf_static")[0])


def test_a_drivers_own_static_tf_does_not_hide_the_robots(tmp_path):
    ((time, _, both),) = rig.static_tf()
    mount, optical = (
        (time, topic, rig.tf(link))
        for topic, link in zip(("/tf_static", "/cam/tf_static"), both.transforms, strict=True)
    )
    rig.assert_room(
        read(rig.write_bag(tmp_path / "bag", [mount, optical, *rig.odometry(), *camera("/cam")]))[0]
    )


@pytest.mark.parametrize("static", [[], rig.static_tf()])
def test_a_bag_with_no_poses_says_so(tmp_path, static):
    with pytest.raises(InputError, match="has no poses"):
        read(rig.write_bag(tmp_path / "bag", static + rig.depth_stream()))


def test_the_realsense_sdks_bag_has_no_poses(shared_data):
    with pytest.raises(InputError, match="has no poses"):
        read(shared_data / "realsense")


@pytest.mark.slow
def test_the_lounge_has_its_floor_at_zero(shared_data):
    with Recording(shared_data / "lounge") as recording:
        frames = [frame for frame, _ in zip(recording.frames(), range(20), strict=False)]
    heights = np.concatenate([rig.points_of(frame)[frame.depth > 0][::50, 2] for frame in frames])
    assert np.median(heights[heights < 0.2]) == pytest.approx(0, abs=0.05)
    assert all(frame.color.shape == (360, 540, 3) for frame in frames)
