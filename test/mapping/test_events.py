"""Whatever the localiser and odometry do, once they are right again so is the grid, and none of it is lost."""

import math
from dataclasses import replace

import numpy as np
import pytest
from mapping_drives import CAMERA, UTM, Drive, Hall, ride, shift
from mapping_rooms import boxes

from im2pano3d_ros import FrameError
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN
from im2pano3d_ros.mapping import fusion
from im2pano3d_ros.mapping.grid import building


def any_error(drive, rng, least_m=1.0, most_m=5.0):
    """A wrong pose, which is turned about the robot."""
    way, turn = rng.uniform(0, math.tau), rng.choice([0, rng.uniform(-math.pi, math.pi)])
    offset = rng.uniform(least_m, most_m) * np.array([math.cos(way), math.sin(way)])
    return shift(*offset) @ drive.base @ shift(yaw=turn) @ np.linalg.inv(drive.base)


def wander(drive, rng):
    return drive.to(drive.x + rng.uniform(1, 4) * (1 if drive.x < 6 else -1))


def false_loop_closure(drive, rng):
    drive.localise(any_error(drive, rng, 0.3))
    wander(drive, rng).localise()


def false_loop_closure_in_steps(drive, rng):
    offset = rng.uniform(-3, 3, 2)
    for share in 0.3, 0.6, 1.0, 0.7, 0.4, 0.1, 0.0:
        drive.localise(shift(*offset * share))


def kidnapping(drive, rng):
    drive.carry((drive.x + rng.uniform(3, 9)) % 12, drive.yaw + rng.choice([math.pi, rng.uniform(0.6, 5.6)]))
    wander(drive.wait(0.6), rng).localise()


def kidnapping_with_the_lens_covered(drive, rng):
    drive.wait(1, depth=np.zeros((56, 80), np.float32))
    kidnapping(drive, rng)


def kidnapping_that_the_localiser_notices_first(drive, rng):
    drive.carry((drive.x + rng.uniform(3, 9)) % 12, drive.yaw + rng.uniform(0.6, 5.6)).error = np.eye(4)
    if rng.random() < 0.5:
        drive.wait(1, depth=np.zeros((56, 80), np.float32))
    drive.wait(0.5)


def carrying_by_hand(drive, rng):
    start, end = drive.x, (drive.x + 6) % 12
    for share in np.linspace(0, 1, drive.rate_hz):
        drive.carry(start + share * (end - start), drive.yaw + 4 / drive.rate_hz).wait(0)
    drive.wait(1).turn().localise()


def wild_odometry(drive, rng):
    wild = any_error(drive, rng) @ drive.world_from_true
    for _ in range(rng.integers(1, 4)):
        frame = drive.frame()
        change = drive.world_from_true @ wild @ np.linalg.inv(drive.world_from_true @ drive.world_from_true)
        drive.mapper.add(replace(frame, pose=change @ frame.pose, base_pose=change @ frame.base_pose))
    drive.wait(0.2)


def far_jump(drive, rng):
    for error in shift(*rng.uniform(-6000, 6000, 2)), np.eye(4):
        drive.error = error
        with pytest.raises(FrameError, match="jumped"):
            drive.wait(0)
        assert max(drive.wait(0.2).snapshot.grid.cells.shape) < 1500


def odometry_restart(drive, rng):
    """The localiser takes a moment to make up for it."""
    old, drive.world_from_true = drive.world_from_true, np.linalg.inv(drive.base)
    drive.error = np.linalg.inv(old) @ drive.world_from_true
    drive.wait(rng.uniform(0, 1)).localise()


def clock_step(drive, rng):
    drive.stamp += rng.choice([-100, -1, -0.3, 50])
    drive.wait(0.2)


def door(drive, rng):
    """It slides across the whole hall in front of the robot, and back."""
    drive.to(drive.x + 0.1)
    for share in np.sin(np.linspace(0, math.pi, 2 * drive.rate_hz)):
        drive.scene = drive.hall.scene + boxes(
            ((drive.x + 1.3, -3, 0), (drive.x + 1.35, 6 * share - 2.99, 2.5))
        )
        drive.wait(0)
    drive.scene = drive.hall.scene
    drive.wait(0.3)


EVENTS = [
    false_loop_closure,
    false_loop_closure_in_steps,
    kidnapping,
    kidnapping_with_the_lens_covered,
    kidnapping_that_the_localiser_notices_first,
    carrying_by_hand,
    wild_odometry,
    far_jump,
    odometry_restart,
    clock_step,
    door,
]


def check_event(event, seed, rate_hz):
    rng = np.random.default_rng(seed)
    drive = Drive(Hall(seed), rate_hz, jitter_m=rng.choice([0, 0.01]))
    drive.map_from_true = UTM if rng.random() < 0.5 else np.eye(4)
    known = drive.turn().to(rng.uniform(5, 11)).known()
    event(drive, rng)
    assert drive.false_share() < 0.02 and drive.kept_share(known) > 0.95


def check_events(seed, rate_hz):
    rng = np.random.default_rng(seed)
    drive = Drive(Hall(seed), rate_hz, jitter_m=rng.choice([0, 0.01]))
    known = drive.turn().to(8).known()
    for event in rng.choice(EVENTS, 4):
        event(wander(drive, rng), rng)
        assert drive.false_share() < 0.03 and drive.kept_share(known) > 0.9, event.__name__


def check_wrong_start(seed, rate_hz):
    rng = np.random.default_rng(seed)
    drive = Drive(Hall(seed), rate_hz, jitter_m=rng.choice([0, 0.02]))
    drive.error = error = any_error(drive, rng, 1.5)
    drive.turn().to(rng.uniform(2, 10))
    if rng.random() < 0.5:
        drive.localise(shift(*0.3 * error[:2, 3]))
    assert drive.localise().false_share(0.15) < 0.02 and not drive.is_unknown(-1.8, 0)


@pytest.mark.parametrize("event", EVENTS)
def test_an_event_leaves_the_grid_true_and_whole(event):
    seed = EVENTS.index(event)
    check_event(event, seed, rate_hz=30 if seed % 2 else 10)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "rate_hz"), [(0, 10), (1, 10), (2, 30)])
def test_so_do_several_in_a_row_while_submaps_are_merged(seed, rate_hz, monkeypatch):
    monkeypatch.setattr(building, "MOVABLE", 30)
    monkeypatch.setattr(building, "_MERGED_AT_ONCE", 5)
    monkeypatch.setattr(building, "_SUBMAPS_A_PLACE", 0)
    check_events(seed, rate_hz)


@pytest.mark.parametrize(("seed", "rate_hz"), [(0, 10), (1, 10), (2, 30)])
def test_a_wrong_initial_pose_that_is_put_right_takes_the_grid_with_it(seed, rate_hz):
    check_wrong_start(seed, rate_hz)


@pytest.mark.parametrize("error", [shift(0.4, 0.2), shift(0, 4), shift(yaw=0.05)])
def test_a_correction_that_is_taken_back_leaves_the_cells_and_anchors_as_they_were(error):
    drive, blind = Drive(Hall(0)).to(10), np.zeros((56, 80), np.float32)
    before = drive.wait(0.2, depth=blind).snapshot
    drive.error = error
    assert not np.allclose(drive.wait(8, depth=blind).snapshot.trail[-1], before.trail[-1], atol=0.1)
    drive.error = np.eye(4)
    after = drive.wait(0, depth=blind).snapshot
    assert np.allclose(after.anchors.now_from_then[: len(before.anchors.versions)], np.eye(4))
    known = before.near(6).grid.cells != UNKNOWN
    assert np.count_nonzero(after.near(6).grid.cells[known] != before.near(6).grid.cells[known]) < 10


def test_what_is_noted_follows_its_own_submap_although_the_clock_steps_back():
    drive = Drive(Hall(0), 30).turn().to(6)
    first, drive.stamp = drive.snapshot, -50.0
    lost = drive.carry(10, math.pi).wait(1).snapshot
    now = drive.localise().snapshot
    noted = np.array([first.base_position, lost.base_position, now.base_position])
    moved = now.anchors.relocate(noted, np.array([first.version, lost.version, now.version]))
    assert np.allclose(moved, [(6, 0), (10, 0), (10, 0)], atol=0.02)
    assert np.abs(now.trail[:, 1]).max() < 0.02 and np.diff(now.trail[:40, 0]).max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(("rate_hz", "every"), [(10, 3), (30, 1)])
def test_wheels_that_spin_while_the_localiser_holds_the_robot_leave_the_map_in_place(rate_hz, every):
    drive, step = Drive(Hall(0), rate_hz, jitter_m=0.005), shift(0.8 / rate_hz)
    known = drive.turn().to(10).known()
    for frame in range(3 * rate_hz + 1):
        drive.world_from_true = drive.world_from_true @ step
        drive.error = drive.error @ step if frame % every else np.eye(4)
        drive.wait(0)
    assert drive.wait(0.5).false_share(0.2) < 0.02 and drive.kept_share(known) > 0.85


def test_with_no_localiser_the_map_follows_odometry_that_restarts():
    drive = Drive(Hall(1))
    drive.error = None
    known = drive.turn().to(10).turn(2.0).known()
    drive.world_from_true = np.linalg.inv(drive.base)
    assert drive.wait(1).turn().false_share() < 0.02 and drive.kept_share(known) > 0.95


def test_with_no_localiser_a_grid_that_was_set_aside_comes_back():
    drive = Drive(Hall(2))
    drive.error = None
    known = drive.turn().to(9).known()
    assert drive.carry(2, 2.0).wait(1).turn().false_share() < 0.02
    drive.carry(9, 0.0).world_from_true = np.eye(4)
    assert drive.wait(1).turn().false_share() < 0.02 and drive.kept_share(known) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize(("told_by", "rate_hz"), [("odometry", 10), ("odometry", 30), ("localiser", 10)])
def test_each_storey_keeps_its_grid(told_by, rate_hz):
    halls, numbers, known = [Hall(3, 6), Hall(4, 6, z=2.8), Hall(5, 6, z=-4.0)], {}, {}
    drive = Drive(halls[0], rate_hz)
    for hall in *halls, *halls[:2]:
        if known:
            ride(drive, hall, told_by)
        if hall in known:
            assert (
                drive.turn().to(3).to(0).turn(math.pi).kept_share(known[hall]) > 0.95
                and drive.snapshot.storey == numbers[hall]
            )
        else:
            known[hall], numbers[hall] = drive.to(4).to(0).turn(math.pi).known(), drive.snapshot.storey
        assert drive.false_share() < 0.02 and drive.snapshot.floor_z == pytest.approx(hall.z, abs=0.05)
    assert len(set(numbers.values())) == 3


def test_a_lift_that_nothing_reports_is_told_by_the_walls():
    below, above = Hall(3, 6), Hall(4, 1, z=3.0)
    drive = Drive(below)
    known = drive.to(4).to(0).turn(math.pi).known()
    assert ride(drive, above, "neither").turn().to(2).to(0).turn(math.pi).false_share() < 0.03
    assert ride(drive, below, "neither").turn().to(3).to(0).kept_share(known) > 0.95


def test_a_long_ramp_stays_in_one_grid():
    drive, slope = Drive(Hall(0)), 1 / 12
    tilt = np.array([[1, 0, 0], [0, 1, 0], [slope, 0, 1]])
    scene = Hall(0, 40).scene
    drive.scene = replace(scene, triangles=(scene.triangles @ tilt.T).astype(scene.triangles.dtype))
    snapshot = drive.move(12, x=36, z=36 * slope).snapshot
    free = drive.points(FREE)
    assert snapshot.epoch == 0 and np.histogram(free[np.abs(free[:, 1]) < 0.5, 0], 34, (2, 36))[0].min() > 380


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_a_new_estimate_of_the_floor_keeps_what_still_holds(rate_hz, monkeypatch):
    """The floor is too black to read at first, for longer than views are kept, and the base's frame is above it."""
    monkeypatch.setattr(fusion, "_EARLY_VIEWS", 4)
    drive, level = Drive(Hall(0), rate_hz), Drive(Hall(0), rate_hz)
    for drive.x in np.arange(0, 9, 2 / rate_hz):
        frame = drive.frame()
        is_black = (frame.pose[2, 3] + frame.depth * rays_z(frame) < 0.02) & (drive.x < 6)
        frame = replace(frame, depth=np.where(is_black, 0, frame.depth))
        level.mapper.add(frame)
        drive.mapper.add(replace(frame, base_pose=frame.base_pose @ shift(z=0.2)))
        assert drive.x > 6 - 1e-6 or drive.snapshot.floor_z > 0.15
    assert abs(drive.snapshot.floor_z) < 0.03 and drive.snapshot.epoch == 0
    assert drive.kept_share(level.known()) > 0.9 and drive.false_share() < 0.02


@pytest.mark.parametrize("base_z", [0.1, 0.3])
def test_what_was_seen_before_a_base_proved_to_be_above_the_floor_is_judged_again(base_z):
    drive, level = Drive(Hall(0)), Drive(Hall(0))
    drive.world_from_true = shift(z=-base_z)
    for drive.yaw in np.arange(0, math.tau, 0.25):
        frame = drive.frame()
        drive.mapper.add(replace(frame, base_pose=frame.base_pose @ shift(z=base_z)))
    assert drive.kept_share(level.turn().known()) > 0.97 and drive.false_share() < 0.02


def rays_z(frame):
    rows, columns = np.indices(frame.depth.shape)
    return (
        np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(frame.intrinsics).T @ frame.pose[2, :3]
    )


def test_distant_floor_at_the_foot_of_a_wall_is_no_obstacle(monkeypatch):
    monkeypatch.setattr("mapping_drives.CAMERA", replace(CAMERA, max_range=20.0))
    hall = Hall(1)
    drive = Drive(hall).turn().to(8).to(4.2)
    assert hall.clearance(drive.points(100)).max() < 0.15
