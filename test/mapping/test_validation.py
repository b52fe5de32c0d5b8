import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mapping_rooms import PERSON, Robot, room

from im2pano3d_ros import Frame, FrameError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.rig import MAX_CAMERAS
from im2pano3d_ros.sim.camera import optical_pose


def at(x):
    return optical_pose((x, 0, 0.6), 0)


BAD = [
    ("depth", {"depth": np.ones((96, 128), np.uint16)}),
    ("depth", {"depth": np.ones((96, 128, 3), np.float32)}),
    ("depth", {"depth": np.ones((0, 128), np.float32)}),
    ("depth", {"depth": None}),
    ("depth", {"depth": [[1.0], [1.0, 2.0]]}),
    ("image_size", {"depth": np.broadcast_to(np.float32(1), (50_000, 50_000))}),
    ("intrinsics", {"intrinsics": np.zeros((3, 3))}),
    ("intrinsics", {"intrinsics": np.eye(4)}),
    ("intrinsics", {"intrinsics": np.eye(3)}),
    ("intrinsics", {"intrinsics": np.array([[70, 0, 64], [0, 70, 48], [0, 0, 1]]).T}),
    ("pose", {"pose": np.full((4, 4), np.nan)}),
    ("pose", {"pose": at(1e9)}),
    ("pose", {"pose": at(1).T}),
    ("pose", {"pose": np.diag([1, 1, -1, 1])}),
    ("pose", {"pose": np.diag([2, 1, 0.5, 1])}),
    ("pose_jump", {"pose": at(900)}),
    ("pose_jump", {"map_from_world": level_pose([900, 0, 0], 0)}),
    ("base_pose", {"base_pose": level_pose([900, 0, 0], 0)}),
    ("map_from_world", {"map_from_world": at(0)}),
    ("stamp", {"stamp": math.nan}),
    ("stamp", {"stamp": "now"}),
    ("color", {"color": np.zeros((48, 64, 3), np.uint8)}),
    ("color", {"color": np.zeros((96, 128, 3), np.float32)}),
    ("labels", {"labels": np.full((96, 128), 300)}),
]


@pytest.mark.parametrize(("cause", "changes"), BAD)
def test_a_bad_frame_is_refused_by_cause_and_costs_nothing_more(cause, changes):
    robot, spared = (Robot(room(PERSON)).look(map_from_world=np.eye(4)) for _ in range(2))
    before = robot.mapper.snapshot()
    with pytest.raises(FrameError) as error:
        robot.look(**changes)
    assert error.value.cause == cause
    assert robot.mapper.snapshot() is before
    assert np.array_equal(robot.look(yaw=1).grid.cells, spared.look(yaw=1).grid.cells)
    assert np.array_equal(robot.canvas.range_m, spared.canvas.range_m)


def test_a_far_pose_is_believed_when_a_second_frame_agrees():
    robot = Robot(room()).look()
    robot.world_from_true = level_pose([5000, 0, 0], 0)
    with pytest.raises(FrameError):
        robot.look()
    assert robot.look().cell(5002, 0) == FREE
    assert robot.grid.cells.size < 1e6


def test_other_array_types_and_layouts_give_the_same_map():
    robot, other = Robot(room(PERSON)).look(), Robot(room(PERSON))
    frame = other.frame()
    flipped = frame.color[..., ::-1].copy()[..., ::-1]
    depth = np.asfortranarray(frame.depth.astype(">f8"))
    other.mapper.add(
        Frame(
            depth,
            frame.intrinsics.tolist(),
            frame.pose.tolist(),
            np.int64(1),
            flipped,
            frame.labels.astype(int),
        )
    )
    for name in "range_m", "colors", "labels":
        assert np.array_equal(getattr(robot.canvas, name), getattr(other.canvas, name))


def test_a_caller_may_reuse_its_arrays():
    robot = Robot(room())
    frame = robot.frame(map_from_world=np.eye(4))
    robot.mapper.add(frame)
    frame.pose[:], frame.depth[:], frame.map_from_world[:] = 0, 0, 0
    assert np.allclose(robot.canvas.center, (0, 0, 0.6)) and robot.canvas.observed.any()


def test_cameras_are_limited_in_number():
    robot = Robot(room())
    for number in range(MAX_CAMERAS):
        robot.look(camera=str(number))
    with pytest.raises(FrameError, match="limit"):
        robot.look(camera="another")


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    depths=st.lists(
        arrays(
            np.float32,
            st.tuples(st.integers(1, 70), st.integers(1, 70)),
            elements=st.floats(0.25, 8, width=32) | st.floats(width=32),
        ),
        min_size=1,
        max_size=4,
    ),
    focal=st.floats(3, 3000),
    seed=st.integers(0, 999),
    max_range=st.sampled_from([0.5, 6.0, math.inf]),
)
def test_any_depth_from_any_pose_gives_finite_outputs(depths, focal, seed, max_range):
    robot, rng = Robot(room(), max_range=max_range), np.random.default_rng(seed)
    for depth in depths:
        intrinsics = np.array([[focal, 0, depth.shape[1] / 2], [0, focal, depth.shape[0] / 2], [0, 0, 1]])
        frame = Frame(
            depth, intrinsics, optical_pose(rng.uniform(-3, 3, 3), *rng.uniform(-4, 4, 2)), rng.uniform(0, 9)
        )
        correction = level_pose(rng.uniform(-1, 1, 3), rng.uniform(-1, 1)) if rng.random() < 0.5 else None
        robot.mapper.add(replace(frame, map_from_world=correction))
    canvas = robot.canvas
    assert (
        np.isfinite(canvas.range_m).all()
        and np.isfinite(canvas.normals).all()
        and math.isfinite(canvas.floor_z)
    )
    assert np.isin(robot.grid.cells, (UNKNOWN, FREE, OCCUPIED)).all()
