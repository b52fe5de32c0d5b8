"""One run of exploration."""

import math
from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.evaluation.exploration.coverage import Coverage
from im2pano3d_ros.evaluation.exploration.driving import SimulatedNavigator
from im2pano3d_ros.evaluation.exploration.policies import POLICIES
from im2pano3d_ros.evaluation.exploration.rover import Rover
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.sim.world import World

DECISION_S = 2.0
"""Every policy is asked this often, and on arrival. The clock stands still while it thinks."""
_LIMIT_S_PER_M2 = 10.0


@dataclass(frozen=True)
class Conditions:
    coverage: float = 0.9
    """The run ends when this share of the reachable floor has been seen."""
    drift: float = 0.0
    camera_yaw: float = 0.0


@dataclass(frozen=True, eq=False)
class Trial:
    seconds: float
    ending: str
    """covered, gave up (the policy had no view left) or timed out."""
    collisions: int
    trail: np.ndarray
    """(N, 2) the true path."""
    seen_s: np.ndarray
    """When each point of the reachable floor was first seen; infinite if never."""


def explore(
    extrapolator: Extrapolator, world: World, start: np.ndarray, policy: str, conditions: Conditions
) -> Trial:
    extrapolator.reset()
    extrapolator.set_slam_map(world.slam_map)
    choose, coverage = POLICIES[policy](extrapolator, world), Coverage(world.truth.reachable_floor)

    def on_frame(frame: Frame, true_pose: np.ndarray) -> None:
        extrapolator.add(frame)
        coverage.add(frame, true_pose)

    rover = Rover(world, start, on_frame, conditions.camera_yaw, conditions.drift)
    navigator = SimulatedNavigator(extrapolator.config)
    limit_s = 60 + _LIMIT_S_PER_M2 * len(coverage.floor) * 0.1**2
    while coverage.share < conditions.coverage:
        snapshot = extrapolator.snapshot()
        view = choose(snapshot) if snapshot and rover.seconds < limit_s else None
        if snapshot is None or view is None:
            ending = "gave up" if rover.seconds < limit_s else "timed out"
            return Trial(rover.seconds, ending, rover.collisions, np.array(rover.trail), coverage.seen_s)
        rover.follow(navigator.route(snapshot, view.position), view.yaw, DECISION_S)
    seconds = np.sort(coverage.seen_s)[math.ceil(conditions.coverage * len(coverage.floor)) - 1]
    return Trial(float(seconds), "covered", rover.collisions, np.array(rover.trail), coverage.seen_s)
