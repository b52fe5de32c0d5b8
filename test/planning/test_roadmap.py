import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planning_rooms import SIDE, plan, room
from scipy.ndimage import distance_transform_edt, label
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_centers, cell_of, crop
from im2pano3d_ros.planning.roadmap.clearance import Clearance
from im2pano3d_ros.planning.roadmap.roadmap import Roadmap
from im2pano3d_ros.planning.roadmap.routes import Routes
from im2pano3d_ros.planning.roadmap.search import cheapest_path
from im2pano3d_ros.settings.planning import PlanningSettings

CONFIG, START, NO_TRAIL = PlanningSettings(), np.zeros(2), np.empty((0, 2))


def routes_after(*grids, trail=NO_TRAIL, start=START):
    roadmap, clearance = Roadmap(), Clearance.of(CONFIG, SIDE)
    for number, grid in enumerate(grids, 1):
        if not roadmap.holds(grid, clearance):
            roadmap.lay_out(grid, clearance)
        roadmap.update(grid, grid.cells == FREE, trail if number == len(grids) else NO_TRAIL)
    return Routes(roadmap, start, math.inf)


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
    # It starts smaller, by whole squares or not, and its last change comes as a part.
    smaller = crop(grids[0], np.array([8, 16 + seed % 2]), np.array([96, 88]))
    grid = grids[-1]
    routes = routes_after(smaller, *grids[:-1], crop(grid, np.array([1, 1]), np.array([125, 126])))
    regions, _ = label(
        distance_transform_edt(np.pad(grid.cells == FREE, 1))[1:-1, 1:-1] >= 5, np.ones((3, 3))
    )
    reached = np.isfinite(routes.distance_m(cell_centers(grid).reshape(-1, 2))).reshape(regions.shape)
    assert np.array_equal(reached, regions == regions[tuple(cell_of(grid, START)[::-1])])


@pytest.mark.parametrize(
    ("width", "been_through", "passes"), [(0.4, False, False), (0.4, True, True), (0.5, False, True)]
)
def test_a_gap_needs_the_margin_unless_the_robot_came_through_it(width, been_through, passes):
    grid = plan(*room(-2, -2, 4, 2), (OCCUPIED, 1, -2, 1.1, 2), (FREE, 1, 0, 1.1, width))
    routes = routes_after(grid, grid, trail=np.linspace((0, 0.2), (2, 0.2), 20 * been_through))
    assert np.isfinite(routes.distance_m(np.array([(3, 0)]))) == passes


def test_a_route_goes_round_a_wall():
    routes = routes_after(plan(*room(-2, -3, 4, 3), (OCCUPIED, 1, -3, 1.1, 2)))
    assert routes.distance_m(np.array([(2, 0)])) == pytest.approx(5.4, rel=0.1)


def test_a_robot_against_a_wall_can_leave_and_one_outside_the_grid_reaches_nothing():
    grid = plan(*room(-0.15, -2, 3, 2))
    assert routes_after(grid).stops[:, 0].min() >= 0.05
    assert not len(routes_after(grid, start=np.array([20.0, 0])).stops)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_the_cheapest_path_costs_what_scipy_finds(seed):
    weights = np.random.default_rng(seed).choice([1, 2.5, 5, np.inf], (12, 15))
    weights[0], weights[:, -1] = 5, 5
    path = cheapest_path(Grid(weights, np.zeros(2), 1.0), np.array([0.5, 0.5]), np.array([14.5, 11.5]))
    columns, rows = path[1:].astype(int).T
    cost = weights[rows, columns] @ np.hypot(*np.diff(path, axis=0).T)
    cells = np.argwhere(np.isfinite(weights))
    lengths = cdist(cells, cells)
    graph = np.where(lengths < 1.5, lengths * weights[tuple(cells.T)], 0)
    assert cost == pytest.approx(dijkstra(graph, indices=0)[-1], rel=1e-5)
