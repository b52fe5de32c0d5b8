"""One run of an errand: explore a building, find a class in it, or drive to a goal in unmapped space."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from im2pano3d_ros.evaluation.exploration.driving import SimulatedNavigator
from im2pano3d_ros.evaluation.exploration.navfn import INSCRIBED, apply_mask, cheapest_path, costmap
from im2pano3d_ros.evaluation.exploration.perception import Perception
from im2pano3d_ros.evaluation.exploration.policies import floor_plan_source, view_policy
from im2pano3d_ros.evaluation.exploration.rover import Rover
from im2pano3d_ros.geometry.grid import FREE, UNKNOWN, cell_of, crop, resampled, values_at
from im2pano3d_ros.geometry.poses import bearing, wrap
from im2pano3d_ros.planning.costmap_mask import costmap_mask
from im2pano3d_ros.planning.occupancy import predict_occupancy
from im2pano3d_ros.planning.views.attempts import is_at
from im2pano3d_ros.sim.world import CONFIG

DECISION_S = 2.0
"""Every policy is asked this often, and on arrival. The clock stands still while it thinks."""
FINISHED = "finished"

_LIMIT_S, _LIMIT_S_PER_M2 = 60.0, 10.0
_ARRIVED_M = 0.4
_OUTDOOR_CELLS = 40
"""The costmap reaches this far past the building, or its edge would tell the planner where the outer walls are."""
_BLIND_TURN_RAD = 0.6


@dataclass(frozen=True, eq=False)
class Trial:
    seconds: float
    ending: str
    """finished, gave up (the policy had no view or path left) or timed out."""
    collisions: int
    trail: np.ndarray
    """(N, 2) the true path."""
    seen_s: np.ndarray
    """When each point of the reachable floor was first seen; infinite if never."""
    goals: int = 0
    preempted: int = 0
    """How many goals were replaced before the robot got there."""


def explore(perception: Perception, rover: Rover, policy: str, coverage: float = 0.9) -> Trial:
    """Until a share of the reachable floor has been seen."""
    needed = math.ceil(coverage * len(perception.world.truth.reachable_floor))
    return _follow_views(perception, rover, policy, lambda: _nth(perception.floor_seen_s, needed))


def find(perception: Perception, rover: Rover, policy: str) -> Trial:
    """Until the class that is sought is in sight."""
    return _follow_views(perception, rover, policy, lambda: perception.found_s)


def drive(perception: Perception, rover: Rover, policy: str, goal: np.ndarray) -> Trial:
    """Replanning on NavFn's costs, with the mask that the policy's floor plan gives."""
    floor_plan, truth = floor_plan_source(policy, perception), perception.world.truth.grid
    layout = crop(truth, np.full(2, -_OUTDOOR_CELLS), np.array(truth.cells.shape[::-1]) + _OUTDOOR_CELLS)
    while math.dist(rover.position, goal) > _ARRIVED_M:
        snapshot = perception.snapshot()
        known = replace(layout, cells=resampled(snapshot.grid, layout, UNKNOWN))
        cost = costmap(known, CONFIG.robot_radius, CONFIG.mask_inflation_radius)
        if plan := floor_plan(snapshot):
            cost = apply_mask(
                cost, costmap_mask(predict_occupancy(snapshot, plan), known, CONFIG.mask_inflation_radius)
            )
        # Standing in for Nav2's recoveries: the robot may leave an inflation that has grown over it.
        column, row = cell_of(known, rover.position)
        near = cost[row - 2 : row + 3, column - 2 : column + 3]
        near[near == INSCRIBED] = INSCRIBED - 1
        corners = cheapest_path(known, cost, rover.position, goal)[6::6][:3]
        if not len(corners) or _is_late(perception, rover):
            return _ended(perception, rover, math.inf)
        heading = float(bearing(corners[0] - rover.position))
        # It looks before it drives, as a controller would stop at what the turn brings into view.
        if abs(wrap(heading - rover.yaw)) > _BLIND_TURN_RAD:
            rover.follow(corners[:0], heading, math.inf)
            corners = corners[:1] if values_at(known, corners[0]) == FREE else corners[:0]
        rover.follow(corners, None, DECISION_S)
    return _ended(perception, rover, rover.seconds)


def _follow_views(
    perception: Perception, rover: Rover, policy: str, finished_s: Callable[[], float]
) -> Trial:
    choose, navigator = view_policy(policy, perception), SimulatedNavigator(CONFIG)
    last, goals, preempted = None, 0, 0
    while (seconds := finished_s()) == math.inf and not _is_late(perception, rover):
        snapshot = perception.snapshot()
        if (view := choose(snapshot)) is None:
            break
        if not (last and is_at(view.position, view.yaw, last.position, last.yaw)):
            goals += 1
            preempted += bool(last and not is_at(rover.position, rover.yaw, last.position, last.yaw))
        rover.follow(navigator.route(snapshot, view.position), view.yaw, DECISION_S)
        last = view
    return replace(_ended(perception, rover, seconds), goals=goals, preempted=preempted)


def _nth(seen_s: np.ndarray, count: int) -> float:
    return float(np.partition(seen_s, count - 1)[count - 1]) if count <= len(seen_s) else math.inf


def _is_late(perception: Perception, rover: Rover) -> bool:
    return rover.seconds > _LIMIT_S + _LIMIT_S_PER_M2 * len(perception.world.truth.reachable_floor) * 0.1**2


def _ended(perception: Perception, rover: Rover, finished_s: float) -> Trial:
    ending = FINISHED if finished_s < math.inf else "timed out" if _is_late(perception, rover) else "gave up"
    seconds = min(finished_s, rover.seconds)
    return Trial(seconds, ending, rover.collisions, np.array(rover.trail), perception.floor_seen_s)
