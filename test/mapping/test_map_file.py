import json
import os
from pathlib import Path

import numpy as np
import pytest
from mapping_drives import UTM, Drive, Hall, ride, shift
from mapping_rooms import PERSON, Robot, off_the_walls, room
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from im2pano3d_ros import InputError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, resampled
from im2pano3d_ros.geometry.poses import level_pose

BEHIND = (-2, 0)


@pytest.fixture
def saved(tmp_path):
    robot = Robot(room())
    robot.map_from_world = np.eye(4)
    robot.turn().mapper.save(tmp_path / "maps" / "home.map")
    return tmp_path / "maps" / "home.map"


def rebooted(saved, scene=None):
    robot = Robot(scene or room())
    robot.world_from_true = level_pose([3, 1, 0], 1.0)
    robot.mapper.load(saved)
    return robot


def test_a_loaded_map_counts_once_the_robot_is_localised_and_depth_agrees(saved):
    robot = rebooted(saved, room(PERSON))
    assert robot.mapper.snapshot() is None
    known = len(robot.look().observed())
    assert len(robot.look(times=3).observed()) == known
    robot.map_from_world = np.linalg.inv(robot.world_from_true)
    robot.look(depth=np.zeros((96, 128), np.float32))
    assert robot.cell(*BEHIND) == UNKNOWN
    robot.look()
    assert robot.cell(*BEHIND) == FREE and robot.cell(-2.52, 0) == robot.cell(1.52, 0) == OCCUPIED


@pytest.mark.parametrize("error", [(0.6, 0.5, 0), (-0.7, 0.5, 0), (0, 0, 0.5)])
def test_a_wrong_localisation_does_not_bring_the_map_in(saved, error):
    robot = rebooted(saved)
    robot.map_from_world = level_pose([*error[:2], 0], error[2]) @ np.linalg.inv(robot.world_from_true)
    assert robot.look(times=5).cell(*BEHIND) == UNKNOWN
    robot.map_from_world = np.linalg.inv(robot.world_from_true)
    assert robot.look().cell(*BEHIND) == FREE
    assert off_the_walls(robot.obstacles()).max() < 0.08


@pytest.mark.parametrize("high", [(1.8, 2.2), (5.0, 4.0)])
def test_another_building_does_not_bring_the_map_in(saved, high):
    robot = rebooted(saved, room(high=high))
    robot.map_from_world = np.linalg.inv(robot.world_from_true)
    assert robot.look(times=5).cell(*BEHIND) == UNKNOWN


def test_what_has_left_since_the_save_is_cleared(tmp_path):
    robot = Robot(room(PERSON)).turn()
    robot.mapper.save(tmp_path / "map")
    robot = Robot(room())
    robot.mapper.load(tmp_path / "map")
    robot.look(map_from_world=np.eye(4), times=2)
    assert robot.cell(*BEHIND) == robot.cell(1.52, 0) == FREE


def test_a_map_that_waits_is_not_saved_over(saved):
    content, robot = saved.read_bytes(), rebooted(saved)
    robot.mapper.save(saved)
    assert saved.read_bytes() == content
    with pytest.raises(InputError, match="would lose it"):
        robot.look().mapper.save(saved)
    with pytest.raises(InputError, match="no map to save"):
        Robot(room()).mapper.save(saved)
    assert saved.read_bytes() == content


@pytest.mark.parametrize("content", ["map", "text"])
def test_a_file_that_this_run_has_not_taken_in_is_not_saved_over(saved, content):
    if content == "text":
        saved.write_text("image: map.pgm")
    before = saved.read_bytes()
    with pytest.raises(InputError, match="would lose it"):
        Robot(room()).look().mapper.save(saved)
    assert saved.read_bytes() == before


def test_a_run_saves_over_its_own_file_until_it_is_reset(tmp_path):
    robot, path = Robot(room()), tmp_path / "map"
    path.touch()
    robot.look().mapper.save(path)
    robot.turn().mapper.save(path)
    robot.mapper.reset()
    with pytest.raises(InputError, match="has not loaded"):
        robot.look().mapper.save(path)


def test_a_map_of_format_1_opens_whole():
    """Release 0.2.0 saved it after `Robot(room(PERSON)).turn()`, and gave `grid.npz` as its grid."""
    folder, robot = Path(__file__).with_name("format_1"), Robot(room(PERSON))
    robot.mapper.load(folder / "room.map")
    robot.look(map_from_world=np.eye(4))
    with np.load(folder / "grid.npz") as file:
        then = Grid(file["cells"], file["origin"], 0.05)
    known = then.cells != UNKNOWN
    assert (
        known.sum() > 8000
        and np.mean(resampled(robot.grid, then, UNKNOWN)[known] == then.cells[known]) > 0.995
    )


@pytest.mark.slow
def test_storeys_and_their_extras_outlive_runs_that_do_not_visit_them(tmp_path):
    halls, path, known = [Hall(3, 6), Hall(4, 6, z=3.0)], tmp_path / "map", []
    drive = Drive(halls[0])
    drive.map_from_true = UTM
    for hall in halls:
        known.append((ride(drive, hall, "odometry") if known else drive).to(6).to(0).turn(np.pi).known())
    drive.mapper.save(path, lambda snapshot: {"height": np.array(halls[snapshot.storey > 0].z)})
    for number, z in (0, 0.0), (1, -3.0), (0, 0.0):  # Upstairs, a 2D localiser starts at z = 0.
        drive = Drive(halls[number])
        drive.map_from_true = shift(z=z) @ UTM
        drive.mapper.load(path)
        assert drive.turn().kept_share(known[number]) > 0.99 and drive.false_share() < 0.05
        assert drive.snapshot.saved_arrays == {"height": halls[number].z}
        drive.mapper.save(path)


@pytest.mark.parametrize("error", [shift(0.5, 1.5), shift(0, 0, 2.0), shift(25, 0)])
def test_a_localiser_that_goes_wrong_does_not_spoil_the_loaded_map(tmp_path, error):
    first, drive, path = Drive(Hall(1)), Drive(Hall(1)), tmp_path / "map"
    known = first.turn().to(12).known()
    first.mapper.save(path)
    drive.mapper.load(path)
    drive.to(3).localise(error).turn().to(6).localise().mapper.save(path)
    again = Drive(Hall(1))
    again.mapper.load(path)
    for each in drive, again.turn():
        assert each.kept_share(known) > 0.98 and each.false_share() < 0.02


def test_a_save_that_fails_midway_leaves_the_last_good_file(saved, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    content, robot = saved.read_bytes(), rebooted(saved, room(PERSON))
    robot.look(map_from_world=np.linalg.inv(robot.world_from_true))
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match=r"home\.map: No space"):
        robot.mapper.save(saved)
    assert saved.read_bytes() == content and list(saved.parent.iterdir()) == [saved]


def from_a_newer_release(path):
    with safe_open(path, "np") as file:
        ((key, text),) = file.metadata().items()
    save_file(load_file(path), path, {key: json.dumps(json.loads(text) | {"format_version": 99})})


def with_one_bit_flipped(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 16
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (from_a_newer_release, "newer release"),
        (with_one_bit_flipped, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_text("image: map.pgm\nresolution: 0.05\n"), "not a saved map"),
        (lambda path: save_file({"weights": np.ones(3)}, path), "not a saved map"),
        (lambda path: path.unlink(), "no map file"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_the_running_map_stays(saved, damage, message):
    damage(saved)
    robot = Robot(room()).look()
    before = robot.mapper.snapshot()
    with pytest.raises(InputError, match=message) as error:
        robot.mapper.load(saved)
    assert str(saved) in str(error.value) and robot.mapper.snapshot() is before
    assert robot.look(map_from_world=np.eye(4)).cell(*BEHIND) == UNKNOWN


def test_a_map_for_a_robot_of_another_height_is_refused(saved):
    with pytest.raises(InputError, match=r"robot_height 1, and it is now 1\.5"):
        Robot(room(), robot_height=1.5).mapper.load(saved)
