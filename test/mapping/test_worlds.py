"""The observed grid against the true plans of furnished interiors. Run with -s to see the figures."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from im2pano3d_ros.evaluation.exploration.navfn import cheapest_path, costmap
from im2pano3d_ros.geometry.grid import FREE, values_at
from im2pano3d_ros.geometry.poses import level_pose, wrap
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_ros.sim.truth import Truth
from im2pano3d_ros.sim.working_day import Odometry, false_share

CAMERA = DepthCamera(160, 96, max_range=4.0, noise=0.5)


@cache
def drive(path, height):
    """A round trip through six places, with a frame every 0.3 m or 0.4 rad."""
    scene = Scene.load(path)
    places = np.load(path)["free_xy"]
    truth = Truth(scene, 0.2, 1.0, places)
    cost, stops = costmap(truth.grid, 0.2, 0.6), places[:6]
    points = np.vstack([cheapest_path(truth.grid, cost, a, b)[::6] for a, b in pairwise([*stops, stops[0]])])
    bases, yaw = [], 0.0
    for here, there in pairwise(points):
        turn = wrap(math.atan2(*(there - here)[::-1]) - yaw)
        yaws = np.linspace(yaw, yaw + turn, int(abs(turn) / 0.4) + 2)[1:]
        bases, yaw = bases + [level_pose([*here, 0], each) for each in yaws], yaw + turn
    mount = optical_pose((0, 0, height), 0)
    frames = [CAMERA.capture(scene, base @ mount, 0.5 * n, color=False) for n, base in enumerate(bases)]
    return truth.grid, bases, frames


def mapped(bases, frames, drift):
    mapper, odometry = Mapper(MappingSettings()), Odometry(bases[0], drift)
    for base, frame in zip(bases, frames, strict=True):
        odometry.move_to(base)
        mapper.add(odometry.report(frame))
    odometry.close_loop()
    mapper.add(odometry.report(frames[-1]))
    return mapper.snapshot().grid


@pytest.mark.slow
@pytest.mark.parametrize("drift", [0.0, 0.02])
@pytest.mark.parametrize(
    ("world", "height"),
    [
        ("apartment", 0.6),
        ("bookstore", 0.6),
        ("family-house", 0.6),
        ("small-house", 0.6),
        ("apartment", 0.25),
    ],
)
def test_under_two_percent_of_observed_cells_are_false(shared_data, world, height, drift):
    truth, bases, frames = drive(shared_data / "worlds" / f"{world}.npz", height)
    grid = mapped(bases, frames, drift)
    shares = [false_share(grid, truth, tolerance) for tolerance in (0, 1, 2)]
    print(
        f"\n{world}, camera at {height} m, drift {drift}: false at 0, 1, 2 cells:",
        *map("{:.1%}".format, shares),
    )
    assert shares[2 if drift else 1] < 0.02
    assert np.mean(values_at(grid, np.array(bases)[:, :2, 3]) == FREE) > 0.98
