"""What a floor plan changes: the occupancy, the next view, and the search for a class."""

import math

import numpy as np
import pytest
from planning_rooms import floor_plan, mount, plan, room, snapshot

from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, values_at
from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.planning.occupancy import predict_occupancy
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.settings.planning import PlanningSettings

CONFIG, SEEKING = PlanningSettings(), PlanningSettings(seek_class="bed")
OPEN_ENDED = plan(*room(-0.6, -3, 0.6, 3), (UNKNOWN, -0.6, 3, 0.6, 3.1), (UNKNOWN, -0.6, -3.1, 0.6, -3))
"""A corridor along y. With a short-sighted camera, the robot has to drive to see past either end."""
SHORT = (mount(max_range=2.5),)
BED = RoomObject(7, Label.BED, np.array([2.0, 1, 0.25]), np.array([2.0, 1.4, 0.5]), 0.0, 0.9, 0.8)
BEDROOM = plan(*room(-4, -2, 3, 4), (OCCUPIED, 1, 0.3, 3, 1.7), (UNKNOWN, -4.1, -1, -4, 0))


def chances_at(occupancy, *points):
    return values_at(Grid(occupancy.probability, occupancy.origin, occupancy.resolution), np.array(points))


def beyond(side, chance, half_width=3, depth=5):
    """A rectangle past one end of `OPEN_ENDED`."""
    y0, y1 = sorted((3 * side, (3 + depth) * side))
    return chance, -half_width, y0, half_width, y1


def end_chosen(guess, config=CONFIG):
    return np.sign(Planner(config).plan(snapshot(OPEN_ENDED, mounts=SHORT), guess).next_view.position[1])


def test_the_predicted_building_is_drawn_where_it_is_even_past_a_small_grid():
    state = snapshot(plan(*room(-0.5, -0.5, 0.5, 0.5), extent=(-1, -1, 1, 1)))
    occupancy = predict_occupancy(state, floor_plan((0.9, -10, -2, 4, 3)))
    assert chances_at(occupancy, (-9.8, 0), (3.8, 2.8), (4.2, 0), (0, -2.2)) == pytest.approx(
        [0.1, 0.1, 0.98, 0.98]
    )
    assert chances_at(occupancy, (3.97, 0), (4.03, 0)).mean() == pytest.approx(0.55, abs=0.01)
    assert chances_at(occupancy, (0.55, 0), (0.45, 0)).tolist() == [1, 0]
    assert np.isnan(chances_at(occupancy, (12.5, 0)))


def test_a_prediction_never_changes_or_passes_for_a_measurement():
    grid = plan(extent=(-13, -13, 13, 13))
    grid.cells[:] = np.random.default_rng(0).choice([UNKNOWN, FREE, OCCUPIED], grid.cells.shape)
    occupancy = predict_occupancy(snapshot(grid), floor_plan((1, -2, -2, 2, 2)))
    assert np.array_equal(occupancy.observed, grid.cells != UNKNOWN)
    for state in FREE, OCCUPIED:
        assert np.array_equal(occupancy.probability == state / OCCUPIED, grid.cells == state)
        assert np.array_equal(occupancy.to_grid().cells == state, grid.cells == state)
    with pytest.raises(ValueError, match="read-only"):
        occupancy.probability[0, 0] = 0


@pytest.mark.parametrize("side", [-1, 1])
def test_the_view_goes_to_where_the_building_is_predicted_to_go_on(side):
    assert end_chosen(floor_plan(beyond(side, 0.9))) == side


@pytest.mark.parametrize("side", [-1, 1])
def test_a_search_with_no_other_lead_goes_first_to_where_more_error_is_expected(side):
    guess = floor_plan(beyond(side, 0.5), beyond(-side, 0.5), error=[beyond(side, 0.5)])
    assert end_chosen(guess, SEEKING) == side


@pytest.mark.parametrize("side", [-1, 1])
def test_a_small_dead_end_is_seen_first_so_as_not_to_come_back(side):
    guess = floor_plan(beyond(side, 0.95, 2, 3), beyond(-side, 0.95, 2, 8))
    view = Planner(CONFIG).plan(snapshot(OPEN_ENDED, (0, 0.3 * side), mounts=SHORT), guess).next_view
    assert side * view.position[1] > 1


def test_a_predicted_wall_does_not_end_exploration():
    assert abs(end_chosen(floor_plan())) == 1


@pytest.mark.parametrize("side", [-1, 1])
def test_the_view_goes_to_where_the_class_that_is_sought_is_likely(side):
    guess = floor_plan(
        beyond(side, 0.8), beyond(-side, 0.8), bed=[beyond(side, 0.2)], sofa=[beyond(-side, 0.2)]
    )
    planner, state = Planner(CONFIG), snapshot(OPEN_ENDED, mounts=SHORT)
    for name, expected in ("bed", side), ("sofa", -side):
        planner.config = PlanningSettings(seek_class=name)
        assert np.sign(planner.plan(state, guess).next_view.position[1]) == expected


@pytest.mark.parametrize("camera_yaw", [0, 1.5])
def test_the_robot_goes_to_the_thing_itself_once_and_then_explores_on(camera_yaw):
    planner, mounts = Planner(SEEKING), (mount(camera_yaw),)
    view = planner.plan(snapshot(BEDROOM, (-3, 0), mounts=mounts), None, [BED]).next_view
    x, y = BED.center[:2] - view.position
    assert math.hypot(x, y) < 2.2
    assert wrap(math.atan2(y, x) - view.yaw) == pytest.approx(camera_yaw)
    there = snapshot(BEDROOM, view.position, view.yaw, 20, mounts)
    assert math.cos(planner.plan(there, None, [BED]).next_view.yaw + camera_yaw) < 0


def test_a_thing_that_is_only_guessed_or_not_sought_is_not_driven_to():
    guessed = RoomObject(**vars(BED) | {"observed_share": 0.1})
    for config, thing in (SEEKING, guessed), (CONFIG, BED):
        assert Planner(config).plan(snapshot(BEDROOM, (-3, 0)), None, [thing]).next_view.position[0] < -1


def test_a_thing_is_approached_from_its_own_side_of_a_wall_or_not_at_all():
    wall, corners = (0.9, -2, 1, 3), BED.corners[:4, :2]
    rooms = *room(-4, -2, 3, 4), (OCCUPIED, 1, 0.3, 3, 1.7)
    guess = floor_plan(wall=[(1, 0.8, -2, 1, 3)])
    pose = Planner(CONFIG).plan(snapshot(plan(*rooms, (OCCUPIED, *wall))), guess).reachable.approach(corners)
    assert pose.position[0] > 1
    shut = snapshot(plan(*rooms, (OCCUPIED, 0.9, -2, 1, 4)))
    assert (
        Planner(CONFIG).plan(shut, floor_plan(wall=[(1, 0.8, -2, 1, 4)])).reachable.approach(corners) is None
    )
