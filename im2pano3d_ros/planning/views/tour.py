"""The next view as the first of a tour of all that is expected nearby.

A tour counts what is seen on the way and in each turn, finishes one room before it leaves for the next, and
passes by what is not worth its time. Its later views may stand on floor that is only predicted.
"""

import math

import numpy as np
from scipy.spatial.distance import cdist

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.geometry.grid import FREE, values_at
from im2pano3d_ros.geometry.poses import bearing
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.planning.anchored import AnchoredPoints
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.planning.roadmap.graph import Graph
from im2pano3d_ros.planning.roadmap.routes import Routes, one_per_square
from im2pano3d_ros.planning.views.annealing import TourProblem, best_tour
from im2pano3d_ros.planning.views.attempts import ARRIVED_M
from im2pano3d_ros.planning.views.cameras import YAWS, yaw_index
from im2pano3d_ros.planning.views.candidates import Candidates, ViewContext
from im2pano3d_ros.planning.views.places import PathTable, expected_graph, path_table
from im2pano3d_ros.planning.views.targets import TARGET_M2, Targets

_HORIZON_M, _BEYOND_STOPS_M = 28.0, 7.0
"""A tour keeps within this length of path from the robot, and looks this far past where it can stop."""
_SPACINGS_M, _SPACING_FROM_M = np.array([0.4, 0.8, 1.6]), (1.5, 6.0)
"""Places thin out with their distance."""
_MOST_CAST, _MOST_PLACES, _NEARBY = 500, 256, 16
_MOVES = 3000
_PRICE_M2_PER_M = 0.6
"""A detour has to reveal this much floor for each metre that could be driven in its time."""
_DISCOUNT_M, _DISCOUNT_SEEKING_M = 60.0, 15.0
"""Floor is worth less by a factor of e for each such distance that could be driven before it is seen."""
_LAST_SHARE = 0.03
"""Once the floor that is expected in sight is less than this share of the map, the prediction is set aside. What
is left then are corners that have to be checked whatever it says, and they are best checked in one round."""
_DOUBT_PER_M2, _MOST_DOUBT = 1 / 300, 0.5
"""A door that was taken for a wall costs a trip back, which grows with the map. So does the worth of checking."""
_TURN_COST = 1.25
"""A turn takes this much longer than at full speed, since it starts and ends at rest."""
_STOP_S = 1.5
"""What a navigator loses at each goal, in slowing down and planning anew."""
_HYSTERESIS_S = 2.8
"""Another view has to save this much to displace the one that the robot is on its way to."""


def first_of_tour(context: ViewContext, routes: Routes, floor_plan: FloorPlan | None) -> NextView | None:
    """None if no view nearby would show anything."""
    snapshot, config, maps = context.snapshot, context.config, context.memory.maps
    known = np.vstack([snapshot.base_position, routes.stops[routes.stops_m < _HORIZON_M]])
    corners = np.array([known.min(axis=0) - _BEYOND_STOPS_M, known.max(axis=0) + _BEYOND_STOPS_M])
    sought = CLASS_NAMES.index(config.seek_class) if config.seek_class else None
    doubt = min(maps.visibility.known_m2 * _DOUBT_PER_M2, _MOST_DOUBT) if floor_plan and sought is None else 0
    earlier = context.memory.expected_floor
    targets = Targets.between(corners, maps.visibility.grid, floor_plan, earlier, sought, doubt)
    context.memory.expected_floor = targets.floor
    graph = expected_graph(maps, targets.floor)
    places, route_m, expected_m = _places(context, routes, graph)
    area_m2, sights = maps.visibility.cast(places, maps.cameras, targets)
    area_m2 = context.useful(places, area_m2) * (np.isfinite(route_m) & ~context.avoided(places))[:, None]

    expected_m2 = _count(sights[area_m2.any(axis=1)]) * TARGET_M2
    if floor_plan and sought is None and expected_m2 < _LAST_SHARE * maps.visibility.known_m2:
        targets = Targets.between(corners, maps.visibility.grid, None, None, None)
        sights = maps.visibility.cast(places, maps.cameras, targets).targets
        sights *= (area_m2 > 0)[..., None]

    is_needed = (expected_m < _SPACING_FROM_M[-1]) | area_m2.any(axis=1) | sights.any(axis=(1, 2))
    kept = np.flatnonzero(is_needed)[:_MOST_PLACES]
    ways = path_table(graph, places[kept], route_m[kept])
    if not (is_linked := np.isfinite(ways.length_m[0])).all():
        kept = kept[is_linked]
        ways = path_table(graph, places[kept], route_m[kept])
    candidates = Candidates(places[kept], route_m[kept], area_m2[kept])
    if not candidates.area_m2.any():
        return None
    place, yaw = divmod(int(_solved(context, candidates, ways, sights[kept])[0]), len(YAWS))
    return candidates.view(place, yaw, config)


def _count(sights: np.ndarray) -> int:
    """How many targets any of (places, yaws, words) views sees."""
    return int(np.unpackbits(np.bitwise_or.reduce(sights, axis=(0, 1)).view(np.uint8)).sum())


def _places(context: ViewContext, routes: Routes, graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The robot's, the held view's if there is one, and then the others, nearest first.

    With each come the length of the path through observed space, which is infinite unless the robot can be
    sent there, and that through predicted floor as well.
    """
    here, is_near = context.snapshot.base_position, routes.stops_m < _HORIZON_M
    stops, stops_m = routes.stops[is_near], routes.stops_m[is_near]
    sources, sources_m = graph.nodes_at(np.vstack([here, stops])), np.append(0, stops_m)
    paths = graph.paths_from(sources[sources >= 0], sources_m[sources >= 0], _HORIZON_M)
    places = np.vstack([stops, graph.places(paths.reached)])
    route_m = np.append(stops_m, np.full(len(paths.reached), math.inf))
    expected_m = np.append(stops_m, paths.cost[paths.reached] * graph.pieces.resolution)
    kept = np.flatnonzero(np.hypot(*(places - here).T) > ARRIVED_M)
    spacing_m = _SPACINGS_M[np.searchsorted(_SPACING_FROM_M, expected_m[kept])]
    kept = kept[one_per_square(places[kept], spacing_m, np.isinf(route_m[kept]))]
    kept = kept[np.argsort(expected_m[kept], kind="stable")[:_MOST_CAST]]

    own, own_m = [here], [0.0 if values_at(context.memory.maps.roadmap.grid, here) == FREE else math.inf]
    if context.held and context.memory.goal and context.memory.goal.distance_m < _HORIZON_M:
        own, own_m = [here, context.held.position], [*own_m, context.memory.goal.distance_m]
    return (
        np.vstack([own, places[kept]]),
        np.append(own_m, route_m[kept]),
        np.append([0] * len(own), expected_m[kept]),
    )


def _solved(context: ViewContext, candidates: Candidates, ways: PathTable, sights: np.ndarray) -> np.ndarray:
    """The tour's views. It is remembered, for the next search to start from."""
    snapshot, config, memory, places = context.snapshot, context.config, context.memory, candidates.places
    # The tour would be timed by a short cut that the robot cannot take yet.
    is_direct, held = candidates.distances_m < 1.25 * ways.length_m[0] + 0.8, -1
    if context.held and len(places) > 1 and (places[1] == context.held.position).all():
        is_direct[1], held = True, len(YAWS) + int(yaw_index(context.held.yaw))
    may_be_first = (candidates.area_m2 > 0) & is_direct[:, None]
    if held >= 0:
        may_be_first.flat[held] = True
    problem = TourProblem(
        sights=sights.reshape(len(places) * len(YAWS), sights.shape[2]),
        corner=ways.corner,
        heading=yaw_index(bearing((places - places[:, None]).astype(np.float32))),
        drive_s=ways.length_m / np.float32(config.drive_speed),
        nearby=np.ascontiguousarray(np.argsort(ways.length_m, axis=1)[:, :_NEARBY]),
        may_be_first=may_be_first if may_be_first.any() else candidates.area_m2 > 0,
        start=int(yaw_index(snapshot.base_yaw)),
        held=held,
        hysteresis_s=_HYSTERESIS_S,
        turn_s=float(_TURN_COST * YAWS[1] / config.turn_speed),
        sweep_steps=max(1, int(min(camera.fov for camera in memory.maps.cameras) / YAWS[1]) - 1),
        stop_s=_STOP_S,
        discount_s=(_DISCOUNT_SEEKING_M if config.seek_class else _DISCOUNT_M) / config.drive_speed,
    )
    positions, yaws = memory.tour.poses(snapshot.anchors)
    last = cdist(positions, places).argmin(axis=1) * len(YAWS) + yaw_index(yaws)
    last = np.append(held, last[1:]) if held >= 0 else last[1:]
    draws = 1 - np.random.default_rng(memory.tours_planned).random((_MOVES, 4))
    views = best_tour(
        problem, last, _PRICE_M2_PER_M * config.drive_speed / TARGET_M2, draws.clip(max=1 - 1e-9)
    )
    memory.tour, memory.tours_planned = AnchoredPoints(), memory.tours_planned + 1
    memory.tour.add(places[views // len(YAWS)], snapshot, YAWS[views % len(YAWS)])
    return views
