import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planning_rooms import SIDE, plan, room
from scipy.ndimage import distance_transform_edt, label

from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, cell_of
from im2pano3d_ros.planning.roadmap.clearance import Clearance
from im2pano3d_ros.planning.roadmap.graph import Roadmap
from im2pano3d_ros.planning.roadmap.routes import Routes
from im2pano3d_ros.settings.planning import PlanningSettings

CONFIG, START, NO_TRAIL = PlanningSettings(), np.zeros(2), np.empty((0, 2))


def routes_after(*grids):
    roadmap = Roadmap(grids[0], Clearance.of(CONFIG, SIDE))
    for grid in grids:
        roadmap.update(grid, NO_TRAIL)
    return Routes(roadmap, START, math.inf)


def node_at(routes, *point):
    return routes.roadmap.nodes_at(cell_of(routes.roadmap.grid, np.array([point])))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_after_any_changes_it_reaches_what_a_distance_transform_finds(seed):
    rng = np.random.default_rng(seed)
    lows = rng.uniform(-3, 2.2, (20, 2))
    clutter = [
        (rng.choice([OCCUPIED, UNKNOWN, FREE]), *low, *(low + rng.uniform(0.05, 1, 2))) for low in lows
    ]
    grids = [
        plan(*room(-3, -3, 3, 3), *clutter[:count], (FREE, -1, -1, 1, 1), extent=(-3.1, -3.1, 3.15, 3.3))
        for count in (20, 15, 16, 17, 18)
    ]
    routes, grid = routes_after(*grids), grids[-1]
    regions, _ = label(
        distance_transform_edt(np.pad(grid.cells == FREE, 1))[1:-1, 1:-1] >= 5, np.ones((3, 3))
    )
    nodes = routes.roadmap.nodes_at(np.argwhere(regions >= 0)[:, ::-1])
    reached = np.isfinite(routes.distance_m(nodes)).reshape(regions.shape)
    assert np.array_equal(reached, regions == regions[tuple(cell_of(grid, START)[::-1])])


@pytest.mark.parametrize(
    ("width", "been_through", "passes"), [(0.4, False, False), (0.4, True, True), (0.5, False, True)]
)
def test_a_gap_needs_the_margin_unless_the_robot_came_through_it(width, been_through, passes):
    grid = plan(*room(-2, -2, 4, 2), (OCCUPIED, 1, -2, 1.1, 2), (FREE, 1, 0, 1.1, width))
    roadmap = routes_after(grid).roadmap
    roadmap.update(grid, np.linspace((0, 0.2), (2, 0.2), 20 * been_through))
    routes = Routes(roadmap, START, math.inf)
    assert np.isfinite(routes.distance_m(node_at(routes, 3, 0))) == passes


def test_a_route_goes_round_a_wall_and_costs_driving_and_turning():
    routes = routes_after(plan(*room(-2, -3, 4, 3), (OCCUPIED, 1, -3, 1.1, 2)))
    seconds, heading = routes.travel(node_at(routes, 2, 0), 0.0, CONFIG)
    assert seconds == pytest.approx(5.2 / 0.3 + 3.6, rel=0.1)
    assert heading == pytest.approx(-1.2, abs=0.5)
