import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planning_rooms import SIDE, plan, room
from scipy.ndimage import distance_transform_edt, label

from im2pano3d_ros.evaluation.exploration.reach import Reach
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, cell_of, values_at
from im2pano3d_ros.settings.planning import PlanningSettings

CONFIG, START = PlanningSettings(), np.zeros(2)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_places_are_those_that_a_distance_transform_finds(seed):
    rng = np.random.default_rng(seed)
    lows = rng.uniform(-3, 2.5, (14, 2))
    clutter = [(rng.choice([OCCUPIED, UNKNOWN]), *low, *(low + rng.uniform(0.05, 1, 2))) for low in lows]
    grid = plan(*room(-3, -3, 3, 3), *clutter, (FREE, -0.8, -0.8, 0.8, 0.8), extent=(-4, -4, 4, 4))
    clear = (distance_transform_edt(grid.cells != OCCUPIED) >= 5) & (
        distance_transform_edt(grid.cells != UNKNOWN) >= 5
    )
    regions, _ = label(clear, np.ones((3, 3)))
    column, row = cell_of(grid, START)
    centers = grid.origin + (np.moveaxis(np.indices(clear.shape)[::-1], 0, -1) + 0.5) * SIDE

    assert np.array_equal(Reach(grid, START, CONFIG).can_stop_at(centers), regions == regions[row, column])


@pytest.mark.parametrize(("width", "passes"), [(0.4, False), (0.6, True)])
def test_a_gap_must_be_wider_than_the_robot(width, passes):
    grid = plan(*room(-2, -2, 4, 2), (OCCUPIED, 1, -2, 1.1, 2), (FREE, 1, 0, 1.1, width))
    assert Reach(grid, START, CONFIG).can_stop_at(np.array([3.0, 0])) == passes


def test_a_path_goes_round_a_wall_and_costs_driving_and_turning():
    grid = plan(*room(-2, -3, 4, 3), (OCCUPIED, 1, -3, 1.1, 2))
    reach, goal = Reach(grid, START, CONFIG), np.array([[2.0, 0]])
    assert (values_at(grid, reach.path_to(goal[0])) == FREE).all()
    assert reach.distance_m(goal) == pytest.approx(5.2, abs=0.4)
    seconds, heading = reach.travel(goal, 0.0)
    assert seconds - reach.distance_m(goal) / 0.3 == pytest.approx(3.6, abs=0.9)
    assert heading == pytest.approx(-1.2, abs=0.5)


def test_a_robot_against_a_wall_can_leave_but_not_stay():
    reach = Reach(plan(*room(-0.15, -2, 3, 2)), START, CONFIG)
    assert reach.can_stop_at(np.array([2.0, 0]))
    assert not reach.can_stop_at(START)


def test_the_horizon_bounds_the_work_and_says_so():
    grid = plan(*room(-30, -1, 30, 1), extent=(-31, -2, 31, 2))
    reach = Reach(grid, START, CONFIG, horizon_m=5)
    assert reach.cut_short
    assert reach.grid.cells.shape[1] * SIDE < 14
    assert not Reach(grid, START, CONFIG).cut_short


def test_a_robot_outside_the_grid_reaches_nothing():
    assert len(Reach(plan(*room(-2, -2, 2, 2)), np.array([20.0, 0]), CONFIG, 8).places(0.4)) == 0
