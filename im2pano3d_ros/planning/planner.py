"""The choice of the next view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.anchored import AnchoredPoints
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.planning.results import COMPLETE, CUT_OFF, NO_ROOM, UNREACHABLE, NextView
from im2pano3d_ros.planning.roadmap.reachable import Reachable
from im2pano3d_ros.planning.roadmap.routes import Routes
from im2pano3d_ros.planning.views.attempts import ARRIVED_M, is_at, near_any
from im2pano3d_ros.planning.views.blockers import blockers
from im2pano3d_ros.planning.views.cameras import YAWS, yaw_index
from im2pano3d_ros.planning.views.candidates import ViewContext
from im2pano3d_ros.planning.views.memory import Goal, PlannerMemory
from im2pano3d_ros.planning.views.tour import first_of_tour
from im2pano3d_ros.settings.planning import PlanningSettings

_HORIZON_M = 50.0
"""Paths are sought only this far, unless there is nothing to see nearby."""
_PERIOD_S = 1.5
"""A goal that can still be reached is not reconsidered more often."""
_READ_OFTEN_M, _READ_EACH_PERIOD_M = 8.0, 35.0
"""How far round the robot the grid is searched for changes."""
_NEWS_M2 = 1.0
"""Nor while it has something to show, until the map has grown by this much. So goals cannot alternate for ever."""
_SETBACK_S = 10.0
"""It is dropped when the time to go has risen by this much, as when a door has shut."""
_SURE_OBJECT = 0.6
_BLOCKER_STANDOFF_M = 1.2
"""From closer, a camera sees too little of the robot's height to call a cell free."""


@dataclass(frozen=True, eq=False)
class Plan:
    next_view: NextView | None
    no_view_reason: str
    """Empty while there is a next view; else COMPLETE, or a sentence on what is in the way."""
    reachable: Reachable


class Planner:
    """For one epoch of the map. Use it from one thread at a time; `config` may be replaced between calls."""

    def __init__(self, config: PlanningSettings) -> None:
        self.config, self.memory = config, PlannerMemory()

    def reject(self, position: Sequence[float]) -> None:
        """Propose no view near (x, y) for some minutes, because the robot could not get there."""
        self.memory.new_rejections.append(position)
        self.memory.reviewed_stamp = -math.inf

    def retry(self) -> None:
        """Forget which places were rejected or could not be reached."""
        memory = self.memory
        memory.attempts.rejected, memory.attempts.stalled = AnchoredPoints(), AnchoredPoints()
        memory.new_rejections, memory.reviewed_stamp = [], -math.inf

    def plan(
        self, snapshot: Snapshot, floor_plan: FloorPlan | None = None, objects: Sequence[RoomObject] = ()
    ) -> Plan:
        """Without `floor_plan`, all unknown space is alike."""
        memory, config = self.memory, self.config
        while memory.new_rejections:
            memory.attempts.rejected.add(np.array(memory.new_rejections.pop()), snapshot)
        memory.attempts.expire(snapshot.stamp)
        if config != memory.config:
            if memory.config and memory.config.seek_class != config.seek_class:
                memory.attempts.visited_objects = set()
            memory.config, memory.goal, memory.reviewed_stamp = config, None, -math.inf
        if is_due := not 0 <= snapshot.stamp - memory.reviewed_stamp < _PERIOD_S:
            memory.reviewed_stamp = snapshot.stamp
        memory.maps.update(snapshot, _READ_EACH_PERIOD_M if is_due else _READ_OFTEN_M, config)

        goal = memory.goal
        horizon_m = max(_HORIZON_M, 1.5 * goal.distance_m) if goal else _HORIZON_M
        routes = Routes(memory.maps.roadmap, snapshot.base_position, horizon_m, bool(goal and goal.squeeze))
        context = ViewContext(snapshot, config, memory, _review_goal(snapshot, config, memory, routes))
        allowed = ~context.avoided(routes.stops)
        reachable = Reachable(routes.stops[allowed], routes.stops_m[allowed], snapshot, floor_plan)

        if memory.goal:
            has_news = abs(memory.maps.visibility.known_m2 - memory.goal.known_m2) >= _NEWS_M2
            must_choose = is_due and (has_news or (memory.goal.is_useful and not _held_if_useful(context)))
        else:
            # Finding that a large building has nothing left means reading all of it.
            must_choose = is_due or not (memory.reason and routes.paths.cut_short)
        if not _approach_object(context, reachable, objects) and must_choose:
            _choose(context, routes, floor_plan)
        view = memory.goal.located(snapshot.anchors) if memory.goal else None
        return Plan(view, "" if view else memory.reason, reachable)


def _review_goal(
    snapshot: Snapshot, config: PlanningSettings, memory: PlannerMemory, routes: Routes
) -> NextView | None:
    """The goal's view, unless the robot has arrived, has stalled or can no longer get there."""
    goal, attempts, maps = memory.goal, memory.attempts, memory.maps
    if goal is None:
        return None
    view, here, yaw = goal.located(snapshot.anchors), snapshot.base_position, snapshot.base_yaw
    memory.goal, memory.reason = None, ""
    if is_at(view.position, view.yaw, here, yaw):
        for camera in maps.cameras:
            cells, distances_m = maps.visibility.still_unknown(here, yaw, camera)
            attempts.blind_spots.add(cells, snapshot, distances_m)
        attempts.looks.add(np.array([view.position, here]), snapshot, np.array([view.yaw, yaw]))
        attempts.visited_objects.add(goal.object_id)
        attempts.blockers.add(goal.blocker.points(snapshot.anchors), snapshot)
        return None

    place, is_close = view.position[None], math.dist(view.position, here) <= ARRIVED_M
    path_m = float(routes.distance_m(place)[0])
    can_stop = math.dist(view.position, here) <= 0.1 or (
        path_m < math.inf and maps.roadmap.can_stop_at(place)
    )
    goal.distance_m, turn = (0.0, abs(wrap(view.yaw - yaw))) if is_close else (path_m, math.pi)
    seconds = goal.distance_m / config.drive_speed + turn / config.turn_speed
    if seconds < goal.least_s - 0.5 or snapshot.stamp < goal.progress_stamp:
        goal.least_s, goal.progress_stamp = seconds, snapshot.stamp
    if snapshot.stamp - goal.progress_stamp > config.view_patience:
        attempts.stalled.add(view.position, snapshot)
    if not can_stop or seconds > goal.least_s + _SETBACK_S or attempts.avoided(place, snapshot.anchors):
        return None
    memory.goal = goal
    return view


def _approach_object(context: ViewContext, reachable: Reachable, objects: Sequence[RoomObject]) -> bool:
    """Make the goal a view of a sought object that has been seen and not yet visited, if there is one."""
    snapshot, memory = context.snapshot, context.memory
    wanted = [
        each
        for each in objects
        if each.name == context.config.seek_class
        and each.observed
        and each.confidence >= _SURE_OBJECT
        and each.id not in memory.attempts.visited_objects
    ]
    if memory.goal and any(each.id == memory.goal.object_id for each in wanted):
        return True
    for each in sorted(wanted, key=lambda each: math.dist(each.center[:2], snapshot.base_position)):
        if pose := reachable.approach(each.corners[:4, :2]):
            view = NextView(pose.position, wrap(pose.yaw - memory.maps.cameras[0].yaw), 0.0)
            memory.goal = Goal(view, snapshot.version, snapshot.stamp, object_id=each.id)
            return True
    return False


def _choose(context: ViewContext, routes: Routes, floor_plan: FloorPlan | None) -> None:
    """Set the goal, or the reason why there is none.

    The goal is the first view of a tour nearby, or else the nearest view anywhere, or else a look at a blocker.
    """
    snapshot, config, memory = context.snapshot, context.config, context.memory
    maps, spots = memory.maps, memory.attempts.blind_spots
    maps.visibility.set_blind_spots(*(blind_spots := (spots.points(snapshot.anchors), spots.values)))
    if view := first_of_tour(context, routes, floor_plan) or _held_if_useful(context):
        _set_goal(context, view, routes)
        return
    maps.update(snapshot, math.inf, config)
    maps.visibility.set_blind_spots(*blind_spots)
    routes = Routes(maps.roadmap, snapshot.base_position, math.inf, routes.squeeze)
    can_move = (routes.stops_m > ARRIVED_M).any()
    if not (can_move or routes.squeeze):
        _choose(context, Routes(maps.roadmap, snapshot.base_position, _HORIZON_M, squeeze=True), floor_plan)
        return

    candidates = context.nearest_candidates(routes.nodes, routes.stops_m)
    candidates.area_m2[context.avoided(candidates.places)] = 0
    if candidates.area_m2.any():
        place, yaw = divmod(int(candidates.rates(config).argmax()), len(YAWS))
        _set_goal(context, candidates.view(place, yaw, config), routes)
        return
    memory.goal = None
    is_blocker_left = _look_at_blocker(context, routes)
    here = snapshot.base_position[None]
    is_turn_left = context.useful(here, maps.visibility.cast(here, maps.cameras).area_m2).any()
    if len(candidates.places) or is_blocker_left or (is_turn_left and context.avoided(here)):
        memory.reason = UNREACHABLE
    elif context.is_cut_off(routes):
        memory.reason = CUT_OFF
    else:
        memory.reason = COMPLETE if can_move else NO_ROOM


def _held_if_useful(context: ViewContext) -> NextView | None:
    held, goal, maps = context.held, context.memory.goal, context.memory.maps
    if held is None or goal is None or len(goal.blocker.values):
        return held
    area_m2 = maps.visibility.cast(held.position[None], maps.cameras).area_m2
    return held if context.useful(held.position[None], area_m2)[0, yaw_index(held.yaw)] else None


def _look_at_blocker(context: ViewContext, routes: Routes) -> bool:
    """Make the goal a view of the nearest blocker that has had none. True if there is one, even an avoided one."""
    snapshot, memory, is_left = context.snapshot, context.memory, False
    points = blockers(memory.maps.roadmap, routes.paths.reached)
    points = points[~near_any(points, memory.attempts.blockers.points(snapshot.anchors))]
    for point in points[np.argsort(np.hypot(*(points - snapshot.base_position).T))]:
        for usable in ~context.avoided(routes.stops), slice(None):
            reachable = Reachable(routes.stops[usable], routes.stops_m[usable], snapshot)
            if pose := reachable.approach(point[None], _BLOCKER_STANDOFF_M):
                break
        if pose and not context.avoided(pose.position[None]):
            yaw = wrap(pose.yaw - memory.maps.cameras[0].yaw)
            goal = _set_goal(context, NextView(pose.position, yaw, context.config.min_view_gain), routes)
            goal.blocker.add(point, snapshot)
            return True
        is_left |= pose is not None
    return is_left


def _set_goal(context: ViewContext, view: NextView, routes: Routes) -> Goal:
    """The held view keeps its record of progress."""
    snapshot, memory, held = context.snapshot, context.memory, context.held
    is_held = held and (view.position == held.position).all() and yaw_index(view.yaw) == yaw_index(held.yaw)
    if memory.goal and held and is_held:
        is_useful, view = view.gain > 0, replace(view, yaw=held.yaw, gain=view.gain or held.gain)
        goal = replace(memory.goal, view=view, version=snapshot.version, is_useful=is_useful)
    else:
        distance_m = float(np.nan_to_num(routes.distance_m(view.position[None])[0], posinf=0))
        goal = Goal(view, snapshot.version, snapshot.stamp, routes.squeeze, distance_m=distance_m)
    goal.known_m2, memory.goal = memory.maps.visibility.known_m2, goal
    return goal
