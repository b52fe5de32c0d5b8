import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.classes import Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_centers, values_at
from im2pano3d_ros.geometry.poses import level_pose, optical_pose
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.networks.floor_plan import inputs
from im2pano3d_ros.networks.floor_plan.predictor import FloorPlanPredictor, LastRun
from im2pano3d_ros.networks.floor_plan.sightings import TALL, SightingMemory, Sightings
from im2pano3d_ros.networks.floor_plan.window import Window, wall_yaw
from im2pano3d_ros.networks.runtime.checkpoint import bundled
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.scene import SceneBuilder

quick = settings(max_examples=25, deadline=None, derandomize=True)


def turn(yaw):
    return level_pose(np.zeros(3), yaw)[:2, :2]


def corridor_grid(yaw, center=(0, 0), resolution=0.05):
    """A corridor 1.6 m wide, seen for 3 m each way."""
    side = round(10 / resolution)
    grid = Grid(np.full((side, side), UNKNOWN, np.int8), np.array(center) - 5.0, resolution)
    along, across = np.moveaxis(np.abs((cell_centers(grid) - center) @ turn(yaw)), -1, 0)
    grid.cells[(along < 3) & (across < 0.8 + 1.2 * resolution)] = OCCUPIED
    grid.cells[(along < 3) & (across < 0.8)] = FREE
    return grid


class GridOnly:
    def __init__(self, grid):
        self.grid = grid

    def near(self, center, radius_m):
        return self


@pytest.fixture(scope="module")
def seen():
    """One frame of a wall at x = 3, with a low box in front of it at x = 2."""
    builder = SceneBuilder()
    builder.box((-4, -4, -0.1), (4, 4, 0), Label.FLOOR)
    builder.box((3, -4, 0), (3.1, 4, 2.6), Label.WALL)
    builder.box((2, 0.3, 0), (2.5, 1.3, 0.5), Label.BED)
    extrapolator = Extrapolator()
    extrapolator.add(DepthCamera(96, 64).capture(builder.build(), optical_pose((0, 0, 0.9), 0), labels=True))
    return extrapolator.snapshot(), extrapolator.predict(), extrapolator.complete()


@pytest.fixture(scope="module")
def predictor():
    return FloorPlanPredictor(Config(half_precision=False), 1.0)


@quick
@given(st.floats(-math.pi, math.pi))
def test_the_window_turns_to_the_walls(yaw):
    miss = (wall_yaw(corridor_grid(yaw), np.zeros(2)) - yaw + math.pi / 4) % (math.pi / 2) - math.pi / 4
    assert abs(miss) < math.radians(1)


def test_a_grid_with_no_obstacles_is_not_turned():
    assert wall_yaw(Grid(np.zeros((9, 9), np.int8), np.zeros(2), 0.05), np.zeros(2)) == 0
    assert wall_yaw(corridor_grid(0.3), np.array([-500.0, 500])) == 0


@quick
@given(st.floats(-math.pi, math.pi), st.sampled_from([0.025, 0.05, 0.1, 0.2]))
def test_the_image_keeps_the_free_area_at_any_yaw_and_resolution(yaw, resolution):
    grid = corridor_grid(0.2, resolution=resolution)
    image = inputs.encode(Window.around(np.zeros(2), yaw, 48), grid, Sightings())
    assert image[..., 0].sum() / 255 * 0.2**2 == pytest.approx(
        (grid.cells == FREE).sum() * resolution**2, rel=0.06
    )


@pytest.mark.parametrize(
    ("yaw", "center", "resolution"),
    [(0, (0, 0), 0.05), (0.6, (3.3, -7.1), 0.025), (2.0, (0, 0), 0.1), (-1.1, (5e5, 5.4e6), 0.05)],
)
def test_a_corridor_goes_on_between_its_walls(seen, predictor, yaw, center, resolution):
    building = GridOnly(corridor_grid(yaw, center, resolution))
    plan = predictor(replace(seen[0], base_position=np.array(center, float), building=building))

    def at(raster, *points):
        return values_at(plan.grid(raster), center + np.array(points) @ turn(yaw).T)

    assert at(plan.floor, (3.5, 0), (-3.5, 0)).min() > 0.75
    assert at(plan.floor, (1, 0.92), (-1, -0.92)).max() < 0.5
    assert at(plan.error, (0, 0)) < 0.05 < at(plan.error, (0, 2.5))
    assert at(plan.room_type.argmax(axis=2), (0, 0)) == 5


def test_the_plan_covers_twelve_metres_with_chances_that_cannot_be_changed(seen, predictor):
    snapshot = replace(seen[0], building=GridOnly(corridor_grid(0.7)))
    plan = predictor(snapshot, *seen[1:])
    distance_m = np.linalg.norm(cell_centers(plan.grid(plan.floor)) - snapshot.base_position, axis=2)
    assert plan.covered[distance_m < 12].all() and (distance_m < 12).sum() * 0.04 > 0.99 * math.pi * 144
    assert (plan.floor + plan.wall + plan.furniture).max() < 1.001
    assert plan.room_type[plan.covered].sum(axis=1) == pytest.approx(1, abs=1e-3)
    for raster in plan.floor, plan.wall, plan.furniture, plan.door, plan.error, plan.classes, plan.room_type:
        assert raster.min() >= 0 and raster.max() <= 1 and not raster[~plan.covered].any()
        assert not raster.flags.writeable


def test_sightings_tell_a_wall_from_a_bed_and_do_not_pile_up(seen):
    memory = SightingMemory()
    points, bits = memory.update(*seen[:2])
    assert points[bits & TALL > 0, 0] == pytest.approx(3, abs=0.1)
    bed = points[bits & 1 << Label.BED > 0]
    assert len(bed) > 10 and np.abs(bed - [2.25, 0.8]).max() < 0.65
    assert len(memory.update(*seen[:2]).bits) == len(bits)


def test_sightings_follow_a_loop_closure_and_come_back_with_it(seen):
    snapshot, panorama, _ = seen
    memory, blind = SightingMemory(), replace(panorama, observed=np.zeros_like(panorama.observed))
    before = memory.update(snapshot, panorama).points
    moved = replace(snapshot, anchors=Anchors(now_from_then=level_pose(np.array([1, 2, 0]), 0.5)[None]))
    assert memory.update(moved, blind).points == pytest.approx(before @ turn(0.5).T + [1, 2])
    assert not len(memory.update(replace(snapshot, anchors=Anchors(in_grid=np.zeros(1, bool))), blind).bits)
    assert memory.update(snapshot, blind).points == pytest.approx(before)


@pytest.mark.parametrize("robot_height", [0.1, 1.0, 2.2, 3.0])
def test_the_panorama_and_the_volume_are_drawn_where_they_are(seen, robot_height):
    snapshot, panorama, volume = seen
    window = Window.around(np.zeros(2), 0.9, 80)
    image = inputs.encode(window, snapshot.grid, Sightings())
    inputs.add_panorama(image, window, panorama, snapshot.floor_z)
    inputs.add_volume(image, window, volume, robot_height)
    places = window.place_of(np.array([[1.5, -0.5], [4.5, -0.5], [2.1, 0.8], [-7.2, 0]])).astype(int)
    open_floor, behind_wall, bed, far = image[places[:, 1], places[:, 0]]
    assert open_floor[inputs.PANORAMA][2] > 200 > 50 > behind_wall[inputs.PANORAMA][2]
    assert bed[inputs.VOLUME][1] > 100 > open_floor[inputs.VOLUME][1]
    assert not far.any()


def test_a_volume_that_the_robot_has_left_behind_is_ignored(seen, predictor):
    snapshot, _, volume = seen
    far = replace(volume, origin=volume.origin + np.array([3, 0, 0]))
    assert np.array_equal(predictor(snapshot, None, far).floor, predictor(snapshot).floor)


def test_weights_for_another_job_are_refused():
    with pytest.raises(InputError, match="floor_plan weights are needed"):
        FloorPlanPredictor(Config(floor_plan_weights=str(bundled("completion"))), 1.0)


def test_the_network_is_spared_until_its_input_changes(seen, predictor):
    grid, last_run = corridor_grid(0), LastRun()
    snapshot = replace(seen[0], building=GridOnly(grid))
    first = predictor(snapshot, last_run=last_run)
    grid.cells[100, 160:162] = FREE
    assert predictor(snapshot, last_run=last_run) is first
    grid.cells[84:116, 160:180] = FREE
    assert predictor(snapshot, last_run=last_run) is not first


@pytest.mark.parametrize("dtype", [np.int8, np.int64, float])
def test_floor_that_only_the_slam_map_knows_is_predicted(seen, dtype):
    """The room behind the wall at x = 3 is free in that map, and the one behind the robot is walled off."""
    slam = Grid(np.full((80, 120), UNKNOWN, dtype), np.array([-4.0, -4.0]), 0.1)
    slam.cells[9:71, 29:111] = OCCUPIED
    slam.cells[10:70, 30:70] = slam.cells[10:70, 71:110] = slam.cells[12:20, 70] = FREE
    extrapolator = Extrapolator()
    extrapolator.set_slam_map(slam)
    plan = extrapolator.predict(seen[0]).floor_plan
    behind_wall, behind_robot = values_at(plan.grid(plan.floor), np.array([[5.0, 0], [-2.5, 0]]))
    assert behind_wall > 0.75 > 0.4 > behind_robot
