"""The choice of the next view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.notes import Notes
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.planning.results import COMPLETE, CUT_OFF, NO_ROOM, UNREACHABLE, NextView
from im2pano3d_ros.planning.roadmap.reachable import Reachable
from im2pano3d_ros.planning.roadmap.routes import Routes
from im2pano3d_ros.planning.views.attempts import ARRIVED_M, is_at
from im2pano3d_ros.planning.views.cameras import YAWS, yaw_index
from im2pano3d_ros.planning.views.memory import Goal, Memory
from im2pano3d_ros.planning.views.offers import Situation
from im2pano3d_ros.planning.views.tour import first_of_tour
from im2pano3d_ros.settings.planning import PlanningSettings

_HORIZON_M = 50.0
"""The grid is read, and paths are sought, only this far, unless there is nothing to see nearby."""
_CHOICE_PERIOD_S = 1.0
"""A goal that can still be reached is not reconsidered more often."""
_SURE_OBJECT = 0.6


@dataclass(frozen=True, eq=False)
class Plan:
    next_view: NextView | None
    no_view_reason: str
    """Empty while there is a next view; else COMPLETE, or a sentence on what is in the way."""
    reachable: Reachable


class Planner:
    """For one epoch of the map. Use it from one thread at a time; `config` may be replaced between calls."""

    def __init__(self, config: PlanningSettings) -> None:
        self.config, self.memory = config, Memory()

    def reject(self, position: Sequence[float]) -> None:
        """Propose no view near (x, y) for some minutes, because the robot could not get there."""
        self.memory.new_rejections.append(position)
        self.memory.chosen_stamp = -math.inf

    def retry(self) -> None:
        """Forget which places were rejected or could not be reached."""
        memory = self.memory
        memory.attempts.rejected, memory.attempts.stalled, memory.new_rejections = Notes(), Notes(), []
        memory.chosen_stamp = -math.inf

    def plan(
        self, snapshot: Snapshot, floor_plan: FloorPlan | None = None, objects: Sequence[RoomObject] = ()
    ) -> Plan:
        """Without `floor_plan`, all unknown space is alike."""
        memory, config = self.memory, self.config
        while memory.new_rejections:
            memory.attempts.rejected.add(np.array(memory.new_rejections.pop()), snapshot)
        memory.attempts.expire(snapshot.stamp)
        near = snapshot.near(_HORIZON_M)
        memory.survey.update(snapshot, near, config)
        if memory.chosen_with and memory.chosen_with.seek_class != config.seek_class:
            memory.goal, memory.attempts.visited_objects = None, set()

        goal = memory.goal
        horizon_m = max(_HORIZON_M, 1.5 * goal.distance_m) if goal else _HORIZON_M
        routes = Routes(memory.survey.roadmap, snapshot.base_position, horizon_m, bool(goal and goal.squeeze))
        situation = Situation(snapshot, config, memory, _review_goal(snapshot, config, memory, routes))
        allowed = ~situation.avoided(routes.stops)
        walls = floor_plan.grid(floor_plan.wall) if floor_plan else None
        reachable = Reachable(routes.stops[allowed], routes.stops_m[allowed], near.grid, walls)

        is_recent = (
            0 <= snapshot.stamp - memory.chosen_stamp < _CHOICE_PERIOD_S and config == memory.chosen_with
        )
        still_holds = situation.held or (memory.reason and routes.paths.cut_short)
        if not _approach(situation, reachable, objects) and not (is_recent and still_holds):
            _choose(situation, routes, floor_plan)
            memory.chosen_stamp = snapshot.stamp
        memory.chosen_with = config
        view = memory.goal.located(snapshot.anchors) if memory.goal else None
        return Plan(view, "" if view else memory.reason, reachable)


def _review_goal(
    snapshot: Snapshot, config: PlanningSettings, memory: Memory, routes: Routes
) -> NextView | None:
    """The goal's view, unless the robot has arrived, has stalled or can no longer get there."""
    goal, attempts, survey = memory.goal, memory.attempts, memory.survey
    if goal is None:
        return None
    view, here, yaw = goal.located(snapshot.anchors), snapshot.base_position, snapshot.base_yaw
    memory.goal, memory.reason = None, ""
    if is_at(view.position, view.yaw, here, yaw):
        for fan in survey.fans:
            cells, distances_m = survey.visibility.still_unknown(here, yaw, fan)
            attempts.blind_spots.add(cells, snapshot, distances_m)
        attempts.looks.add(np.array([view.position, here]), snapshot, np.array([view.yaw, yaw]))
        attempts.visited_objects.add(goal.object_id)
        if goal.is_peek:
            attempts.peeks.add(view.position, snapshot)
        return None

    place, is_close = view.position[None], math.dist(view.position, here) <= ARRIVED_M
    goal.distance_m = 0.0 if is_close else float(routes.distance_m(place)[0])
    can_stop = goal.distance_m < math.inf and (
        math.dist(view.position, here) <= 0.1
        or (routes.distance_m(place) < math.inf and survey.roadmap.can_stop_at(place))
    )
    turn = abs(wrap(view.yaw - yaw)) if is_close else math.pi
    seconds = goal.distance_m / config.drive_speed + turn / config.turn_speed
    if seconds < goal.least_s - 0.5 or snapshot.stamp < goal.progress_stamp:
        goal.least_s, goal.progress_stamp = seconds, snapshot.stamp
    if snapshot.stamp - goal.progress_stamp > config.view_patience:
        attempts.stalled.add(view.position, snapshot)
    if not can_stop or attempts.avoided(place, snapshot.anchors):
        return None
    memory.goal = goal
    return view


def _approach(situation: Situation, reachable: Reachable, objects: Sequence[RoomObject]) -> bool:
    """Make the goal a view of a sought object that has been seen and not yet visited, if there is one."""
    snapshot, memory = situation.snapshot, situation.memory
    wanted = [
        each
        for each in objects
        if each.name == situation.config.seek_class
        and each.observed
        and each.confidence >= _SURE_OBJECT
        and each.id not in memory.attempts.visited_objects
    ]
    if memory.goal and any(each.id == memory.goal.object_id for each in wanted):
        return True
    for each in sorted(wanted, key=lambda each: math.dist(each.center[:2], snapshot.base_position)):
        if pose := reachable.approach(each.corners[:4, :2]):
            view = NextView(pose.position, wrap(pose.yaw - memory.survey.fans[0].yaw), 0.0)
            memory.goal = Goal(view, snapshot.version, snapshot.stamp, object_id=each.id)
            return True
    return False


def _choose(situation: Situation, routes: Routes, floor_plan: FloorPlan | None) -> None:
    """Set the goal, or the reason why there is none: a tour nearby, else the nearest view, else a peek."""
    snapshot, config, memory = situation.snapshot, situation.config, situation.memory
    survey, notes = memory.survey, memory.attempts.blind_spots
    survey.visibility.set_blind_spots(*(blind_spots := (notes.points(snapshot.anchors), notes.values)))
    if view := first_of_tour(situation, routes, floor_plan):
        return _offer(situation, view, routes)
    if _is_still_useful(situation):
        return None
    survey.update(snapshot, snapshot, config)
    survey.visibility.set_blind_spots(*blind_spots)
    routes = Routes(survey.roadmap, snapshot.base_position, math.inf, routes.squeeze)
    if not (routes.squeeze or (routes.stops_m > ARRIVED_M).any()):
        return _choose(
            situation, Routes(survey.roadmap, snapshot.base_position, _HORIZON_M, squeeze=True), floor_plan
        )

    offers = situation.nearest_offers(routes.nodes, routes.stops_m)
    if is_peek := not len(offers.places):
        offers = situation.peek_offers(routes)
    left = offers.places[offers.area_m2.any(axis=1)]
    offers.area_m2[situation.avoided(offers.places)] = 0
    if offers.area_m2.any():
        place, yaw = divmod(int(offers.rates(config).argmax()), len(YAWS))
        return _offer(situation, offers.view(place, yaw, config), routes, is_peek)

    here = snapshot.base_position[None]
    if situation.useful(here, survey.visibility.cast(here, survey.fans).area_m2).any():
        left = np.vstack([left, here[situation.avoided(here)]])
    memory.goal = None
    if len(left):
        memory.reason = UNREACHABLE
    elif situation.is_cut_off(routes):
        memory.reason = CUT_OFF
    else:
        memory.reason = COMPLETE if (routes.stops_m > ARRIVED_M).any() else NO_ROOM
    return None


def _is_still_useful(situation: Situation) -> bool:
    held, goal, survey = situation.held, situation.memory.goal, situation.memory.survey
    if held is None or goal is None:
        return False
    area_m2 = survey.visibility.cast(held.position[None], survey.fans).area_m2
    return goal.is_peek or situation.useful(held.position[None], area_m2)[0, yaw_index(held.yaw)] > 0


def _offer(situation: Situation, view: NextView, routes: Routes, is_peek: bool = False) -> None:
    snapshot, memory, held = situation.snapshot, situation.memory, situation.held
    if (
        memory.goal
        and held
        and (view.position == held.position).all()
        and yaw_index(view.yaw) == yaw_index(held.yaw)
    ):
        memory.goal = replace(memory.goal, view=replace(view, yaw=held.yaw), version=snapshot.version)
    else:
        distance_m = float(np.nan_to_num(routes.distance_m(view.position[None])[0], posinf=0))
        memory.goal = Goal(
            view, snapshot.version, snapshot.stamp, routes.squeeze, is_peek, distance_m=distance_m
        )
