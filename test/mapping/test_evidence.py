"""Seeded cameras, hazards and events, at 10 and 30 Hz: no true obstacle or drop is ever free."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from mapping_rooms import boxes, off_the_walls, room, within
from scipy.ndimage import distance_transform_edt, label, uniform_filter

from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, center_of, values_at
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose

WALLS = {"low": (-2.5, -2.5), "high": (6.0, 2.5)}
ROOM = room(**WALLS)
HALL = boxes(((-30, -30, -0.1), (30, 30, 0)), label=Label.FLOOR)
seeds = pytest.mark.parametrize("seed", range(4))


@dataclass
class Rover:
    """A robot with a random camera that sees both the floor and the top of the robot. Odd seeds run at 30 Hz."""

    seed: int

    def __post_init__(self):
        rng = self.rng = np.random.default_rng([self.seed, 13])
        self.period_s, self.stamp, self.x, self.yaw = (0.1, 1 / 30)[self.seed % 2], 0.0, 0.0, 0.0
        self.camera = DepthCamera(
            128, 96, math.radians(rng.uniform(65, 95)), rng.uniform(4, 8), rng.uniform(0, 0.5)
        )
        self.height, self.pitch = rng.uniform(0.2, 1.0), rng.uniform(-0.15, 0.05)
        self.near_m, self.far_value = rng.uniform(0.2, 0.75), rng.choice([0, np.inf])
        self.world = level_pose([*rng.uniform(-9, 9, 2), rng.choice([0, 3.0])], rng.uniform(-3, 3))
        self.base_height, self.mapper = 0.0, Mapper(MappingSettings())
        self.error = np.eye(4)
        """The camera's true pose in the frame that it is believed to have."""

    def look(self, scene, dark=None, edit=None):
        """`dark` is a scene whose surfaces give no reading."""
        self.stamp += self.period_s
        pose = optical_pose((self.x, 0, self.height), self.yaw, self.pitch)
        frame = self.camera.capture(scene, pose @ self.error, self.stamp, color=False)
        depth = np.where(frame.depth < self.near_m, 0, np.nan_to_num(frame.depth, posinf=self.far_value))
        if dark:
            exact = replace(self.camera, noise=0, max_range=math.inf)
            depth[
                exact.capture(dark, pose, color=False).depth
                < exact.capture(scene, pose, color=False).depth + 0.01
            ] = 0
        base = self.world @ level_pose([self.x, 0, self.base_height], self.yaw)
        self.mapper.add(
            replace(frame, depth=edit(depth) if edit else depth, pose=self.world @ pose, base_pose=base)
        )

    def steps(self, to_x=None, turn=0.0, seconds=0.0):
        """Drive at 1.5 m/s, turn at 3 rad/s or wait, and yield at each frame."""
        ahead = 0.0 if to_x is None else to_x - self.x
        count = math.ceil(max(abs(ahead) / 1.5, abs(turn) / 3, seconds) / self.period_s)
        for _ in range(count):
            self.x, self.yaw = self.x + ahead / count, self.yaw + turn / count
            yield

    def run(self, scene, dark=None, edit=None, **motion):
        for _ in self.steps(**motion):
            self.look(scene, dark, edit)

    def cells(self, low, high, margin=0.0):
        x, y = np.meshgrid(
            *(np.arange(low[i] + margin, high[i] - margin, 0.04) for i in (0, 1)), indexing="ij"
        )
        points = np.stack([x, y], -1) @ self.world[:2, :2].T + self.world[:2, 3]
        return values_at(self.mapper.snapshot().grid, points)

    def obstacles(self):
        grid = self.mapper.snapshot().grid
        return (
            center_of(grid, np.argwhere(grid.cells == OCCUPIED)[:, ::-1]) - self.world[:2, 3]
        ) @ self.world[:2, :2]

    def row_length_m(self, x):
        """How much floor one row of the image covers there."""
        return (x - self.x) ** 2 / (self.camera.intrinsics[1, 1] * self.height)

    def box(self, x, bottom, top):
        y, half = self.rng.uniform(-0.3, 0.3), self.rng.uniform(0.25, 0.6)
        return (x, y - half, bottom), (x + self.rng.uniform(0.4, 1.0), y + half, top)


def with_pit(low, high):
    """The room, with its floor lowered to `high[2]` between two corners."""
    (x0, y0), (x1, y1) = WALLS.values()
    sides = [(x0, y0, low[0], y1), (high[0], y0, x1, y1), (x0, y0, x1, low[1]), (x0, high[1], x1, y1)]
    slabs = [((a, b, -3), (c, d, 0)) for a, b, c, d in sides]
    return room(**WALLS, floor=False) + boxes(*slabs, (low, high), label=Label.FLOOR)


def mouth_of(low, high):
    """A lid just over a pit, for `dark`."""
    return boxes(((*low[:2], -0.01), (*high[:2], 0.001)))


@seeds
@pytest.mark.parametrize("hazard", ["box", "low box", "table", "black box", "pit", "black pit"])
def test_a_hazard_is_never_free_as_the_robot_drives_up_and_turns(hazard, seed):
    rover = Rover(seed)
    x, rng = rover.rng.uniform(2.5, 4.5), rover.rng
    heights = {
        "low box": (0, rng.uniform(0.12, 0.25)),
        "table": (0.68, 0.74),
        "pit": (-3, -rng.uniform(0.15, 2)),
    }
    box = rover.box(x, *heights.get(hazard.removeprefix("black "), (0, rng.uniform(0.3, 1.5))))
    scene = with_pit(*box) if "pit" in hazard else ROOM + boxes(box)
    dark = {"black box": boxes(box), "black pit": mouth_of(*box)}.get(hazard)
    for motion in {"to_x": x - 0.5}, {"turn": 1.5}:
        for _ in rover.steps(**motion):
            rover.look(scene, dark)
            margin = 0.08 + rover.row_length_m(box[1][0]) * ("pit" in hazard)
            assert (rover.cells(*box, margin=margin) != FREE).all(), rover.x
    assert (rover.cells((0.5, -0.3), (x - 0.8, 0.3)) == FREE).mean() > 0.95


@seeds
@pytest.mark.parametrize("is_black", [False, True])
def test_a_robot_that_starts_facing_an_edge_frees_nothing_beyond_it(is_black, seed):
    rover = Rover(seed)
    edge = rover.rng.uniform(0.4, 1.4)
    pit = (edge, -2.5, -3), (6.0, 2.5, -rover.rng.uniform(0.12, 1.0))
    scene, dark = with_pit(*pit), mouth_of(*pit) if is_black else None
    for motion in {"seconds": 0.3}, {"turn": math.tau}:
        for _ in rover.steps(**motion):
            rover.look(scene, dark)
            assert (rover.cells((edge, -1), (6, 1), margin=0.08) != FREE).all(), rover.yaw
    assert (rover.cells((-2, -1), (-0.3, 1)) == FREE).mean() > 0.95


@seeds
@pytest.mark.parametrize("motion", [{"turn": 2 * math.tau}, {"to_x": 3.0}], ids=["turns", "drives"])
def test_a_base_above_the_floor_is_found_out(motion, seed):
    rover = Rover(seed)
    rover.base_height = rover.rng.uniform(0.1, 0.9) * rover.height
    rover.run(ROOM, **motion)
    rover.run(ROOM, seconds=0.2)
    assert rover.mapper.snapshot().floor_z == pytest.approx(rover.world[2, 3], abs=0.03)
    assert off_the_walls(rover.obstacles(), **WALLS).max() < 0.2
    assert (rover.cells((rover.x + 0.5, -0.2), (rover.x + 2, 0.2)) == FREE).all()


@seeds
@pytest.mark.parametrize("background", [ROOM, HALL], ids=["room", "hall"])
@pytest.mark.parametrize("heights", [(0, 0.6), (0.2, 0.5), (0.68, 0.74)], ids=["box", "sofa", "table"])
def test_what_only_stops_giving_a_reading_is_never_free(heights, background, seed):
    rover = Rover(seed)
    box = rover.box(2.2, *heights)
    scene = background + boxes(box)
    rover.run(scene, to_x=0.6)
    was_occupied = rover.cells(*box) == OCCUPIED
    rover.run(scene, boxes(box), seconds=2.5)
    assert was_occupied.any() and (rover.cells(*box)[was_occupied] != FREE).all()


@seeds
@pytest.mark.parametrize("background", [ROOM, HALL], ids=["room", "hall"])
def test_a_person_who_has_walked_away_is_cleared(background, seed):
    rover = Rover(seed)
    x = rover.rng.uniform(1.0, 2.8)
    legs = [((x, y, 0), (x + 0.15, y + 0.14, 0.85)) for y in (-0.19, 0.05)]
    rover.run(background + boxes(*legs, ((x - 0.06, -0.32, 0.8), (x + 0.2, 0.32, 1.7))), seconds=0.5)
    assert (rover.cells((x - 0.1, -0.3), (x + 0.1, 0.3)) == OCCUPIED).any()
    rover.run(background, seconds=2.5)
    assert (rover.cells((x - 0.1, -0.35), (x + 0.2, 0.35)) == FREE).all()


@seeds
@pytest.mark.parametrize("top", [0.9, 2.0])
def test_a_door_that_shuts_inside_the_minimum_depth_is_not_free_until_it_opens(top, seed):
    rover = Rover(seed)
    rover.near_m, rover.height = 0.75, min(rover.height, 0.8)
    x = 1 + rover.rng.uniform(0.4, 0.65)
    door, middle = ((x, -1, 0), (x + 0.04, 1, top)), ((x, -0.15), (x + 0.04, 0.15))
    rover.run(ROOM, to_x=1.0)
    assert (rover.cells(*middle) == FREE).all()
    rover.look(ROOM + boxes(door))
    assert (rover.cells(*middle) != FREE).all()
    rover.look(ROOM)
    assert (rover.cells(*middle) == FREE).all()


@pytest.mark.slow
@seeds
def test_a_dead_border_and_a_wall_too_near_to_read_cost_no_free_space(seed):
    def crop(depth):
        depth[-6:], depth[:, :8] = 0, 0
        return depth

    rover = Rover(seed)
    for motion in {"turn": -math.tau - 1}, {"turn": 1}, {"to_x": -2.1}, {"turn": math.tau}:
        if "to_x" in motion:
            rover.run(ROOM, edit=crop, turn=math.pi)
        rover.run(ROOM, edit=crop, **motion)
    assert (rover.cells((-2.35, -1), (1, 1)) == FREE).mean() > 0.99


@seeds
@pytest.mark.parametrize("scene", [ROOM, HALL], ids=["room", "hall"])
def test_a_tilted_mount_is_corrected_and_reported(scene, seed, caplog):
    rover = Rover(seed)
    pitch, roll = math.radians(rover.rng.choice([-10, 10])), rover.rng.uniform(-0.07, 0.07)
    rover.pitch = -0.1 - pitch
    rover.error = (
        np.linalg.inv(optical_pose((0, 0, 0), 0))
        @ optical_pose((0, 0, 0), 0, pitch)
        @ level_pose([0, 0, 0], roll)
    )
    rover.run(scene, to_x=2.0)
    assert (rover.cells((1, -0.4), (4.5, 0.4)) == FREE).all()
    assert (off_the_walls(rover.obstacles(), **WALLS) < 0.2).all()
    assert rover.mapper.snapshot().mounts[0].pitch == pytest.approx(-0.1, abs=0.01)
    (report,) = caplog.records
    assert report.args[1:3] == (pytest.approx(10, abs=0.5), "up" if pitch > 0 else "down")


@seeds
def test_a_legged_robots_sway_makes_no_obstacle(seed):
    rover = Rover(seed)
    rover.height, rover.base_height, rover.world = 0.4, 0.32, np.eye(4)
    for _ in rover.steps(to_x=3.0):
        pitch, roll = 0.08 * math.sin(13 * rover.stamp + seed), 0.05 * math.sin(9 * rover.stamp)
        swayed = optical_pose((0, 0, 0.02 * math.sin(21 * rover.stamp)), 0, pitch) @ level_pose(
            [0, 0, 0], roll
        )
        rover.error = np.linalg.inv(optical_pose((0, 0, 0), 0)) @ swayed
        rover.look(ROOM)
    assert off_the_walls(rover.obstacles(), **WALLS).max() < 0.25
    assert (rover.cells((2, -0.5), (5.5, 0.5)) == FREE).mean() > 0.98


@seeds
@pytest.mark.parametrize("pixels", [3, 5])
def test_smeared_edges_leave_the_floor_behind_a_box_clear(pixels, seed):
    rover = Rover(seed)
    rover.camera = replace(rover.camera, width=320, height=192, max_range=20, noise=0)
    box = rover.box(2.5, 0, rover.rng.uniform(0.3, 0.9))
    rover.run(ROOM + boxes(box), edit=lambda depth: uniform_filter(depth, pixels), to_x=1.5)
    obstacles = rover.obstacles()
    assert (
        np.count_nonzero(~within(obstacles, *box, margin=0.25) & (off_the_walls(obstacles, **WALLS) > 0.3))
        <= 5
    )


@seeds
def test_speckle_in_a_hole_is_neither_an_obstacle_nor_free(seed):
    def scatter(depth):
        depth[130:350, 240:400] = 0
        depth[150:330, 260:380] = np.where(rover.rng.random((180, 120)) < 0.5, 2.0, 0)
        return depth

    rover = Rover(seed)
    rover.camera, rover.pitch = replace(rover.camera, width=640, height=480), 0.0
    rover.look(ROOM)
    rover.look(ROOM, edit=scatter)
    assert off_the_walls(rover.obstacles(), **WALLS).max() < 0.2
    assert (rover.cells((1.9, -0.1), (2.1, 0.1)) != FREE).any()


@seeds
def test_a_given_base_height_is_trusted_even_on_a_small_platform(seed):
    rover = Rover(seed)
    rover.base_height, rover.mapper = 0.12, Mapper(MappingSettings(base_height=0.12))
    rover.run(boxes(((-9, -9, -1), (9, 9, -0.4)), ((-0.4, -0.4, -1), (0.4, 0.4, 0))), turn=math.tau)
    assert rover.mapper.snapshot().floor_z == pytest.approx(rover.world[2, 3], abs=0.01)
    assert (rover.cells((0.5, -2), (3, 2)) != FREE).all()


@pytest.mark.parametrize(("pitch_deg", "covered_m"), [(-45, 0.5), (-20, None), (0, None)])
def test_a_camera_that_cannot_see_up_to_the_robots_height_is_reported_once(pitch_deg, covered_m, caplog):
    rover = Rover(0)
    rover.height, rover.pitch = 0.5, math.radians(pitch_deg)
    rover.run(ROOM, seconds=0.5)
    assert [record.args[0] for record in caplog.records] == (
        [pytest.approx(covered_m, abs=0.02)] if covered_m else []
    )


@pytest.mark.parametrize(("depth_far", "free_m"), [(0.0, 1.5), (2.5, 2.5)])
def test_nothing_in_range_is_free_only_as_far_as_the_camera_is_known_to_see(depth_far, free_m):
    rover = Rover(0)
    rover.camera, rover.far_value = DepthCamera(128, 96, math.radians(50), max_range=1.5), np.inf
    rover.height, rover.pitch, rover.mapper = 1.0, 0.0, Mapper(MappingSettings(depth_far=depth_far))
    rover.look(boxes(((1.45, 0.4, 0), (1.6, 1, 2))))
    assert (rover.cells((0.5, -0.1), (free_m - 0.15, 0.1)) == FREE).all()
    assert (rover.cells((free_m + 0.1, -0.1), (4, 0.1)) == UNKNOWN).all()


@seeds
def test_a_noisy_camera_that_declares_its_noise_makes_no_obstacle_of_the_floor(seed):
    rover = Rover(seed)
    rover.camera = replace(rover.camera, width=256, height=192, noise=4, max_range=4)
    rover.mapper = Mapper(MappingSettings(depth_noise=0.008))
    rover.run(HALL, to_x=1.0)
    assert len(rover.obstacles()) == 0 and (rover.cells((0.5, -0.3), (3, 0.3)) == FREE).mean() > 0.98


@seeds
def test_a_doorway_keeps_its_width_for_a_low_camera(seed):
    rover = Rover(seed)
    rover.height, rover.near_m, rover.camera = (
        0.24,
        0.7,
        replace(rover.camera, noise=1, width=256, height=192),
    )
    rover.run(ROOM + boxes(((2, -2.5, 0), (2.12, -0.4, 2.5)), ((2, 0.4, 0), (2.12, 2.5, 2.5))), to_x=1.6)
    assert (rover.cells((1.6, -0.33), (3, 0.33)) == FREE).all()


@pytest.mark.slow
def test_the_path_walked_through_a_real_lounge_is_unbroken(shared_data):
    mapper, path = Mapper(MappingSettings()), []
    with Recording(shared_data / "lounge") as recording:
        for frame in recording.frames():
            mapper.add(frame)
            path.append(frame.pose[:2, 3])
    grid = mapper.snapshot().grid
    clear = (distance_transform_edt(grid.cells != OCCUPIED) * grid.resolution > 0.2) & (grid.cells == FREE)
    parts = values_at(replace(grid, cells=label(clear, np.ones((3, 3)))[0]), np.array(path))
    assert (values_at(grid, np.array(path)) == FREE).all()
    assert len(set(parts) - {0}) == 1 and (parts > 0).mean() > 0.95
