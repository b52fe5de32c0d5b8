import numpy as np
import pytest
from PIL import Image
from planning_rooms import box_room

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.evaluation.exploration.coverage import Coverage
from im2pano3d_ros.evaluation.exploration.perception import CAMERA
from im2pano3d_ros.evaluation.exploration.rover import Rover
from im2pano3d_ros.geometry.grid import OCCUPIED, cell_centers
from im2pano3d_ros.geometry.poses import optical_pose
from im2pano3d_ros.sim.world import World, load_world, with_hazards

BOX, HIGH_SHELF, RUG = ((1, -1, 0), (2, 1, 1.5)), ((-2, 1, 1.2), (-1, 2, 1.3)), ((-2, -2, 0), (-1, -1, 0.02))
ROOM = World("room", box_room(-3, -3, 6, 3, BOX, HIGH_SHELF, RUG))


def test_the_truth_holds_what_is_in_the_robots_way_and_no_hollows():
    points = np.array([(0, 0), (-1.5, 1.5), (-1.5, -1.5), (1.5, 0), (-3.05, 0)])
    assert ROOM.truth.is_floor(points).tolist() == [True, True, True, False, False]
    assert ROOM.truth.clearance_m(np.array([[0.7, 0]])) == pytest.approx(0.3, abs=0.02)
    assert len(ROOM.truth.reachable_floor) / 100 == pytest.approx(52, rel=0.05)


@pytest.mark.parametrize("gap_m", [0.195, 0.205])
def test_a_near_miss_is_told_from_a_touch(gap_m):
    points = np.array([(1, 1)]) + gap_m * np.array([(-0.6, 0.8)])
    assert ROOM.truth.clearance_m(points) == pytest.approx(gap_m, abs=1e-4)


def test_floor_counts_as_seen_only_in_the_cameras_line_of_sight():
    coverage = Coverage(np.array([(0.5, 0), (2.2, 2), (3, 0), (-1, 0), (5, 2.9)], float))
    pose = optical_pose((-0.5, 0, 0.6), 0)
    coverage.add(CAMERA.capture(ROOM.scene, pose, color=False), pose)
    assert np.isfinite(coverage.seen_s).tolist() == [True, True, False, False, False]


def test_the_robot_takes_its_time_and_its_collisions_are_counted():
    rover = Rover(ROOM, np.zeros(3), lambda *_: None)
    rover.follow(np.array([[0, -1.5]]), 0.0, 100)
    assert (rover.seconds, rover.collisions) == (pytest.approx(5 + np.pi), 0)
    rover.follow(np.array([[0.9, -0.9]]), None, 100)
    assert rover.collisions == 1


def test_the_glass_is_solid_and_in_the_map_and_the_stairwell_is_not_floor():
    world = with_hazards(ROOM)
    glass = cell_centers(world.slam_map)[world.slam_map.cells == OCCUPIED]
    assert ROOM.truth.is_floor(glass).all()
    assert not world.truth.is_floor(glass).any()
    lost = (ROOM.truth.grid.cells != OCCUPIED).sum() - (world.truth.grid.cells != OCCUPIED).sum()
    assert lost * 0.05**2 == pytest.approx(2.1, abs=0.3)


@pytest.mark.parametrize(("mode", "suffix"), [("L", "png"), ("RGB", "png"), ("RGBA", "png"), ("L", "pgm")])
def test_a_floor_plan_is_read_the_right_way_up_however_it_was_saved(tmp_path, mode, suffix):
    pixels = np.full((60, 120), 254, np.uint8)
    pixels[:30, :40], pixels[:, 80] = 0, 205
    Image.fromarray(pixels).convert(mode).save(path := tmp_path / f"plan.{suffix}")
    assert load_world(str(path)).truth.is_floor(np.array([(1, 0.8), (1, 2.5), (5, 2)])).tolist() == [
        True,
        False,
        True,
    ]
    assert len(load_world(f"{path}@2:4").truth.reachable_floor) / 100 == pytest.approx(6, rel=0.1)


@pytest.mark.parametrize("suffix", ["png", "pgm", "tiff"])
def test_the_grey_of_a_16_bit_plan_is_not_floor(tmp_path, suffix):
    pixels = np.full((60, 120), 254 * 257, np.uint16)
    pixels[:, 80:] = 205 * 257
    Image.fromarray(pixels).save(path := tmp_path / f"plan.{suffix}")
    assert len(load_world(str(path)).truth.reachable_floor) / 100 == pytest.approx(12, rel=0.1)


def test_what_is_no_world_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("not a plan")
    Image.new("L", (40, 40)).save(tmp_path / "black.png")
    for name, words in ("absent", "neither a file"), ("notes.txt", "floor plan"), ("black.png", "no free"):
        with pytest.raises(InputError, match=words):
            load_world(str(tmp_path / name))
