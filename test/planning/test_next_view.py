"""The next view, with no prediction."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planning_rooms import floor_plan, mount, plan, room, snapshot
from scipy.ndimage import distance_transform_edt, label

from im2pano3d_ros.evaluation.exploration.perception import PlainLayers
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_centers, cell_of
from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.planning.results import COMPLETE, CUT_OFF, NO_ROOM, UNREACHABLE
from im2pano3d_ros.settings.planning import PlanningSettings

CONFIG = PlanningSettings()
DOOR = np.array([3.0, 0.0])
ROOM_WITH_DOOR = plan(*room(-3, -2, 3, 2), (UNKNOWN, 3, -0.5, 3.1, 0.5))
SHORT = (mount(max_range=2),)


def choose(state, planner=None):
    chosen = (planner or Planner(CONFIG)).plan(state)
    return chosen.next_view, chosen.no_view_reason


def off_axis(view, target, camera_yaw=0.0):
    x, y = target - view.position
    return abs(wrap(math.atan2(y, x) - view.yaw - camera_yaw))


@pytest.mark.parametrize("camera_yaw", [0, math.pi / 2, math.pi])
@pytest.mark.parametrize("height", [0.15, 0.6])
def test_the_camera_and_not_the_base_is_pointed_at_the_unknown(camera_yaw, height):
    state = snapshot(ROOM_WITH_DOOR, mounts=(mount(camera_yaw, height),))
    view, reason = choose(state)
    assert reason == ""
    assert off_axis(view, DOOR, camera_yaw) < math.radians(44)


@pytest.mark.parametrize(("height", "pitch"), [(0.6, 1.5), (1.6, 0.8), (0.6, -1.5), (-0.1, -1.0)])
def test_a_camera_that_sees_nothing_of_the_band_has_nothing_to_gain(height, pitch):
    state = snapshot(ROOM_WITH_DOOR, mounts=(mount(height=height, pitch=pitch),))
    assert choose(state)[0] is None


def test_a_second_camera_adds_only_what_the_first_does_not_see():
    def gain(*yaws):
        state = snapshot(plan((FREE, -0.3, -0.3, 0.3, 0.3)), mounts=tuple(map(mount, yaws)))
        return choose(state)[0].gain

    assert gain(0, 0) == pytest.approx(gain(0), rel=0.06)
    assert gain(0, math.pi) == pytest.approx(2 * gain(0), rel=0.05)


def test_a_closed_room_is_complete():
    assert choose(snapshot(plan(*room(-3, -2, 3, 2)))) == (None, COMPLETE)


def test_a_robot_with_no_room_to_move_is_not_complete():
    assert choose(snapshot(plan(*room(-0.2, -0.2, 0.2, 0.2)))) == (None, NO_ROOM)


def test_it_goes_back_for_a_door_far_behind():
    grid = plan(*room(-40, -1, 1, 1), (UNKNOWN, -38, 1, -37, 1.1), extent=(-44, -6, 4, 6))
    view, _ = choose(snapshot(grid))
    assert math.dist(view.position, (-37.5, 1)) < 2


def test_only_the_surroundings_of_a_large_building_are_read_while_there_is_a_view_in_them():
    class Watched(PlainLayers):
        floor_seen = property(lambda _: pytest.fail("the whole building was read"))

    doors = (UNKNOWN, -3, 1, -2, 1.1), (UNKNOWN, -498, 1, -497, 1.1)
    grid = plan(*room(-500, -1, 1, 1), *doors, extent=(-504, -6, 4, 6))
    planner = Planner(CONFIG)
    choose(replace(snapshot(grid), building=PlainLayers(grid)), planner)
    assert choose(replace(snapshot(grid, stamp=2), building=Watched(grid)), planner)[0].position[0] > -5
    finished = plan(*room(-500, -1, 1, 1), doors[1], extent=(-504, -6, 4, 6))
    assert (
        choose(replace(snapshot(finished, stamp=4), building=PlainLayers(finished)), planner)[0].position[0]
        < -490
    )


def test_the_view_is_steady_on_the_way():
    planner = Planner(CONFIG)
    first, _ = choose(snapshot(ROOM_WITH_DOOR, (-2.5, 1), mounts=SHORT), planner)
    path = np.linspace((-2.5, 1), first.position, 90)
    for step, position in enumerate(path[:-8:12]):
        view, _ = choose(snapshot(ROOM_WITH_DOOR, position, stamp=40 * step, mounts=SHORT), planner)
        assert (*view.position, view.yaw) == pytest.approx((*first.position, first.yaw))
    assert step > 5


@pytest.mark.parametrize(
    "grid", [ROOM_WITH_DOOR, plan(*room(-3, -2, 3, 2), (UNKNOWN, 3, -2, 3.1, 2))], ids=["door", "whole wall"]
)
def test_it_gives_up_on_what_stays_unknown(grid):
    planner, position, yaw = Planner(CONFIG), (0, 0), 0.0
    for stamp in range(25):
        view, reason = choose(snapshot(grid, position, yaw, stamp), planner)
        if view is None:
            break
        position, yaw = view.position, view.yaw
    assert reason == COMPLETE


def test_a_rejected_place_is_avoided_for_a_while():
    planner = Planner(CONFIG)
    first, _ = choose(snapshot(ROOM_WITH_DOOR), planner)
    planner.reject(first.position)
    assert math.dist(choose(snapshot(ROOM_WITH_DOOR, stamp=1), planner)[0].position, first.position) > 0.5
    for stamp, is_allowed in (2, False), (999, True):
        places = planner.plan(snapshot(ROOM_WITH_DOOR, stamp=stamp)).reachable.places
        assert (places == first.position).all(axis=1).any() == is_allowed


def test_a_robot_that_does_not_move_is_offered_other_views_and_never_told_that_it_has_finished():
    grid = plan(*room(-0.4, -0.4, 1.5, 0.4), (UNKNOWN, 1.5, -0.4, 1.6, 0.4))
    planner = Planner(CONFIG)
    answers = [choose(snapshot(grid, yaw=3, stamp=31 * k), planner) for k in range(9)]
    assert math.dist(answers[0][0].position, answers[2][0].position) > 0.5
    assert answers[-1] == (None, UNREACHABLE)


def test_the_view_moves_with_the_map():
    planner = Planner(CONFIG)
    before, _ = choose(snapshot(ROOM_WITH_DOOR, mounts=SHORT), planner)
    move = np.eye(4)
    move[:2, :2], move[:2, 3] = [[0, -1], [1, 0]], (5.15, 2.05)
    turned = Grid(np.rot90(ROOM_WITH_DOOR.cells, -1).copy(), ROOM_WITH_DOOR.origin + move[:2, 3], 0.05)
    anchors = Anchors(np.array([-np.inf, 1]), np.array([move, np.eye(4)]))
    after, _ = choose(snapshot(turned, move[:2, 3], math.pi / 2, 1, SHORT, anchors=anchors), planner)
    assert after.position == pytest.approx(move[:2, :2] @ before.position + move[:2, 3])
    assert wrap(after.yaw - before.yaw) == pytest.approx(math.pi / 2)


def test_a_sliver_that_closes_a_corridor_is_looked_at_but_not_for_ever():
    grid = plan(*room(-3, -0.6, 6, 0.6), (UNKNOWN, 2, -0.6, 2.05, 0.6))
    planner, position, yaw, views = Planner(CONFIG), (0, 0), 3.0, []
    while view := choose(snapshot(grid, position, yaw, len(views)), planner)[0]:
        position, yaw, views = view.position, view.yaw, [*views, view]
        assert off_axis(view, np.array([2, 0])) < 0.7 and len(views) < 6
    assert views
    walled = plan(*room(-3, -0.6, 6, 0.6), (OCCUPIED, 2, -0.6, 2.05, 0.6))
    assert choose(snapshot(walled)) == (None, COMPLETE)


def test_a_speck_in_a_narrow_doorway_is_looked_at():
    walls = *room(-1, -1, 4, 1), (OCCUPIED, 1, -1, 1.6, 1), (FREE, 1, 0.2, 1.6, 0.7)
    view, _ = choose(snapshot(plan(*walls, (UNKNOWN, 1.1, 0.6, 1.15, 0.65)), (0.3, 0.4), 3))
    assert off_axis(view, np.array([1.12, 0.62])) < 0.1


def test_a_corner_is_worth_a_few_steps_but_not_a_long_drive():
    grid = plan(*room(-7, -2, 7, 2), (UNKNOWN, 6.2, 1.1, 7, 2))
    assert choose(snapshot(grid, (5, 1), 3))[0]
    assert choose(snapshot(grid, (-6, 0))) == (None, COMPLETE)


def test_while_nothing_new_is_seen_no_change_of_the_prediction_moves_the_goal():
    grid = plan(*room(-6, -1, 6, 1), (UNKNOWN, 6, -1, 6.1, 1), (UNKNOWN, -6.1, -1, -6, 1))
    guesses, planner = (floor_plan((0.9, 6, -3, 11, 3)), floor_plan((0.9, -11, -3, -6, 3))), Planner(CONFIG)
    views = [planner.plan(snapshot(grid, stamp=2 * k), guesses[k % 2]).next_view for k in range(4)]
    assert all(view.position[0] > 1 for view in views)


def test_a_door_that_opens_in_a_finished_building_is_noticed():
    planner = Planner(CONFIG)
    assert choose(snapshot(plan(*room(-3, -2, 3, 2))), planner) == (None, COMPLETE)
    assert off_axis(choose(snapshot(ROOM_WITH_DOOR, stamp=2), planner)[0], DOOR) < math.radians(44)


def test_a_view_keeps_a_wider_berth_where_the_floor_was_never_seen():
    grid = plan(*room(-3, -0.35, 3, 0.35), (UNKNOWN, 3, -0.35, 3.1, 0.35))
    state = snapshot(grid, (-2, 0), mounts=SHORT)
    assert choose(state)[0].position[0] > 1.6
    state.building.floor_seen = cell_centers(grid)[..., 0] < 1.6
    view, _ = choose(state)
    assert view is None or view.position[0] < 1.6


def test_a_robot_that_is_hemmed_in_by_the_unknown_turns_first_and_then_squeezes_out():
    grid = plan((FREE, -0.2, -0.2, 0.2, 0.2), (FREE, 0, -0.15, 0.3, 0.15), (FREE, 0.3, -1, 3, 1))
    planner, yaw = Planner(CONFIG), 0.0
    for turns in range(12):
        view, _ = choose(snapshot(grid, (0.025, 0.025), yaw, turns), planner)
        if view.position[0] > 0.3:
            break
        yaw = view.yaw
    assert 0 < turns < 11


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_whatever_is_predicted_views_are_apart_and_reachable_through_observed_space(seed):
    rng = np.random.default_rng(seed)
    lows = rng.uniform(-3, 2.5, (14, 2))
    clutter = [(rng.choice([OCCUPIED, UNKNOWN]), *low, *(low + rng.uniform(0.05, 1, 2))) for low in lows]
    grid = plan((FREE, -3, -3, 3, 3), *clutter, (FREE, -0.8, -0.8, 0.8, 0.8))
    guess = floor_plan(*((rng.random(), *low, *(low + 5)) for low in rng.uniform(-8, 3, (seed % 6, 2))))
    view = Planner(CONFIG).plan(snapshot(grid), guess).next_view
    positions = np.array([each.position for each in (view, *view.alternatives)])
    regions, _ = label(distance_transform_edt(grid.cells == FREE) >= 5, np.ones((3, 3)))
    assert (regions[tuple(cell_of(grid, positions).T[::-1])] == regions[160, 160]).all()
    assert min(math.dist(a, b) for k, a in enumerate(positions) for b in positions[:k]) >= 1


def test_rejecting_every_view_never_makes_exploration_complete():
    planner, state = Planner(CONFIG), snapshot(ROOM_WITH_DOOR)
    for _ in range(200):
        view, reason = choose(state, planner)
        if view is None:
            break
        planner.reject(view.position)
    assert reason == UNREACHABLE
    planner.retry()
    assert choose(state, planner)[0]


@pytest.mark.parametrize(("width", "gets_out"), [(0.4, True), (0.3, True), (0, False)])
def test_a_robot_that_was_driven_through_a_narrow_door_does_not_call_one_room_the_building(width, gets_out):
    walls = (
        *room(-3, -2, 6, 2),
        (OCCUPIED, 1, -2, 1.1, 2),
        (FREE, 1, 0, 1.1, width),
        (UNKNOWN, -3.1, -1, -3, 0),
    )
    trail = np.linspace((0, 0.17), (5, 0.17), 50)
    view, reason = choose(snapshot(plan(*walls), trail[-1], mounts=SHORT, trail=trail))
    assert view.position[0] < 0 if gets_out else reason == CUT_OFF
