import math

import numpy as np
import pytest
from planning_rooms import mount, plan, room, snapshot

from im2pano3d_ros.evaluation.exploration.reach import Reach
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_centers
from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.planning.results import COMPLETE, UNREACHABLE
from im2pano3d_ros.planning.views.chooser import NO_ROOM, ViewChooser
from im2pano3d_ros.planning.views.gain import YAWS, Cameras, yaw_index
from im2pano3d_ros.settings.planning import PlanningSettings

CONFIG = PlanningSettings()
DOOR = np.array([3.0, 0.0])
ROOM_WITH_DOOR = plan(*room(-3, -2, 3, 2), (UNKNOWN, 3, -0.5, 3.1, 0.5))
SHORT = (mount(max_range=2),)


def off_axis(view, target, camera_yaw=0.0):
    x, y = target - view.position
    return abs(wrap(math.atan2(y, x) - view.yaw - camera_yaw))


@pytest.mark.parametrize("camera_yaw", [0, math.pi / 2, math.pi])
@pytest.mark.parametrize("height", [0.15, 0.6])
def test_the_camera_and_not_the_base_is_pointed_at_the_unknown(camera_yaw, height):
    state = snapshot(ROOM_WITH_DOOR, mounts=(mount(camera_yaw, height),))
    view, reason = ViewChooser().choose(state, CONFIG)
    assert reason == ""
    assert off_axis(view, DOOR, camera_yaw) < math.radians(44)


@pytest.mark.parametrize(("height", "pitch"), [(0.6, 1.5), (1.6, 0.8), (0.6, -1.5), (-0.1, -1.0)])
def test_a_camera_that_sees_nothing_of_the_band_has_nothing_to_gain(height, pitch):
    state = snapshot(ROOM_WITH_DOOR, mounts=(mount(height=height, pitch=pitch),))
    assert ViewChooser().choose(state, CONFIG)[0] is None


def test_a_second_camera_adds_only_what_the_first_does_not_see():
    def gain(*yaws):
        state = snapshot(plan((FREE, -0.3, -0.3, 0.3, 0.3)), mounts=tuple(map(mount, yaws)))
        return ViewChooser().choose(state, CONFIG)[0].gain

    assert gain(0, 0) == pytest.approx(gain(0), rel=0.06)
    assert gain(0, math.pi) == pytest.approx(2 * gain(0), rel=0.05)


def test_a_turn_gains_all_that_it_sweeps_past():
    cameras, along = Cameras((mount(),), 1.0), np.zeros((1, 2, len(YAWS)), np.float32)
    along[..., yaw_index(1.5)] = 1
    assert cameras.facing(along)[0, yaw_index(np.array([1.5, 2.9]))].tolist() == [1, 0]
    swept = cameras.turning(along, np.array([0.0, -2.0]))
    assert swept[:, yaw_index(np.array([2.9, -1.0]))].tolist() == [[1, 0], [0, 0]]


def test_a_closed_room_is_complete():
    assert ViewChooser().choose(snapshot(plan(*room(-3, -2, 3, 2))), CONFIG) == (None, COMPLETE)


def test_a_robot_with_no_room_to_move_is_not_complete():
    assert ViewChooser().choose(snapshot(plan(*room(-0.2, -0.2, 0.2, 0.2))), CONFIG) == (None, NO_ROOM)


def test_it_goes_back_for_a_door_far_behind():
    grid = plan(*room(-40, -1, 1, 1), (UNKNOWN, -38, 1, -37, 1.1), extent=(-44, -6, 4, 6))
    view, _ = ViewChooser().choose(snapshot(grid), CONFIG)
    assert math.dist(view.position, (-37.5, 1)) < 2


def test_a_search_of_the_whole_building_stands_for_a_second_unless_its_view_is_rejected():
    walls, extent = room(-40, -1, 1, 1), (-44, -6, 4, 6)
    far = plan(*walls, (UNKNOWN, -38, 1, -37, 1.1), extent=extent)
    near = plan(*walls, (UNKNOWN, -3, 1, -2, 1.1), extent=extent)
    chooser = ViewChooser()

    def view_x(grid, stamp):
        return chooser.choose(snapshot(grid, stamp=stamp), CONFIG)[0].position[0]

    assert view_x(far, 0) == view_x(near, 0.5) < -30 < view_x(near, 1.0)
    chooser.reject(np.array([9.0, 9]))
    assert view_x(far, 1.1) < -30


def test_the_view_is_steady_on_the_way():
    chooser = ViewChooser()
    first, _ = chooser.choose(snapshot(ROOM_WITH_DOOR, (-2.5, 1), mounts=SHORT), CONFIG)
    path = Reach(ROOM_WITH_DOOR, np.array([-2.5, 1]), CONFIG).path_to(first.position)
    for step, position in enumerate(path[:-8:12]):
        view, _ = chooser.choose(snapshot(ROOM_WITH_DOOR, position, stamp=40 * step, mounts=SHORT), CONFIG)
        assert (*view.position, view.yaw) == pytest.approx((*first.position, first.yaw))
    assert step > 5


@pytest.mark.parametrize(
    "grid", [ROOM_WITH_DOOR, plan(*room(-3, -2, 3, 2), (UNKNOWN, 3, -2, 3.1, 2))], ids=["door", "whole wall"]
)
def test_it_gives_up_on_what_stays_unknown(grid):
    chooser, position, yaw = ViewChooser(), (0, 0), 0.0
    for stamp in range(25):
        view, reason = chooser.choose(snapshot(grid, position, yaw, stamp), CONFIG)
        if view is None:
            break
        position, yaw = view.position, view.yaw
    assert reason == COMPLETE


def test_a_rejected_place_is_avoided_for_a_while():
    chooser = ViewChooser()
    first, _ = chooser.choose(snapshot(ROOM_WITH_DOOR), CONFIG)
    chooser.reject(first.position)
    assert (
        math.dist(chooser.choose(snapshot(ROOM_WITH_DOOR, stamp=1), CONFIG)[0].position, first.position) > 0.5
    )
    chooser.choose(snapshot(ROOM_WITH_DOOR, stamp=999), CONFIG)
    later, _ = chooser.choose(snapshot(ROOM_WITH_DOOR, stamp=1000), CONFIG)
    assert later.position == pytest.approx(first.position)


def test_a_robot_that_does_not_move_is_offered_other_views_and_never_told_that_it_has_finished():
    grid = plan(*room(-0.4, -0.4, 1.5, 0.4), (UNKNOWN, 1.5, -0.4, 1.6, 0.4))
    chooser = ViewChooser()
    answers = [chooser.choose(snapshot(grid, yaw=3, stamp=31 * k), CONFIG) for k in range(9)]
    assert math.dist(answers[0][0].position, answers[2][0].position) > 0.5
    assert answers[-1] == (None, UNREACHABLE)


def test_the_view_moves_with_the_map():
    chooser = ViewChooser()
    before, _ = chooser.choose(snapshot(ROOM_WITH_DOOR, mounts=SHORT), CONFIG)
    move = np.eye(4)
    move[:2, :2], move[:2, 3] = [[0, -1], [1, 0]], (5.15, 2.05)
    turned = Grid(np.rot90(ROOM_WITH_DOOR.cells, -1).copy(), ROOM_WITH_DOOR.origin + move[:2, 3], 0.05)
    anchors = Anchors(np.array([-np.inf, 1]), np.array([move, np.eye(4)]))
    after, _ = chooser.choose(snapshot(turned, move[:2, 3], math.pi / 2, 1, SHORT, anchors=anchors), CONFIG)
    assert after.position == pytest.approx(move[:2, :2] @ before.position + move[:2, 3])
    assert wrap(after.yaw - before.yaw) == pytest.approx(math.pi / 2)


def test_a_sliver_that_closes_a_corridor_is_looked_at_but_not_for_ever():
    grid = plan(*room(-3, -0.6, 6, 0.6), (UNKNOWN, 2, -0.6, 2.05, 0.6))
    chooser, position, yaw, views = ViewChooser(), (0, 0), 3.0, []
    while view := chooser.choose(snapshot(grid, position, yaw, len(views)), CONFIG)[0]:
        position, yaw, views = view.position, view.yaw, [*views, view]
        assert off_axis(view, np.array([2, 0])) < 0.7 and len(views) < 6
    assert views
    walled = plan(*room(-3, -0.6, 6, 0.6), (OCCUPIED, 2, -0.6, 2.05, 0.6))
    assert ViewChooser().choose(snapshot(walled), CONFIG) == (None, COMPLETE)


def test_a_door_that_opens_in_a_finished_building_is_noticed():
    chooser = ViewChooser()
    assert chooser.choose(snapshot(plan(*room(-3, -2, 3, 2))), CONFIG) == (None, COMPLETE)
    assert off_axis(chooser.choose(snapshot(ROOM_WITH_DOOR, stamp=1), CONFIG)[0], DOOR) < math.radians(44)


def test_a_view_keeps_a_wider_berth_where_the_floor_was_never_seen():
    grid = plan(*room(-3, -0.35, 3, 0.35), (UNKNOWN, 3, -0.35, 3.1, 0.35))
    state = snapshot(grid, (-2, 0), mounts=SHORT)
    assert ViewChooser().choose(state, CONFIG)[0].position[0] > 1.6
    state.building.floor_seen = cell_centers(grid)[..., 0] < 1.6
    view, _ = ViewChooser().choose(state, CONFIG)
    assert view is None or view.position[0] < 1.6


def test_a_robot_that_is_hemmed_in_by_the_unknown_turns_first_and_then_squeezes_out():
    grid = plan((FREE, -0.2, -0.2, 0.2, 0.2), (FREE, 0, -0.15, 0.3, 0.15), (FREE, 0.3, -1, 3, 1))
    chooser, yaw = ViewChooser(), 0.0
    for turns in range(12):
        view, _ = chooser.choose(snapshot(grid, (0.025, 0.025), yaw, turns), CONFIG)
        if view.position[0] > 0.3:
            break
        yaw = view.yaw
    assert 0 < turns < 11


def test_alternatives_are_apart_and_reachable():
    grid = plan((FREE, -3, -3, 3, 3))
    view, _ = ViewChooser().choose(snapshot(grid), CONFIG)
    positions = np.array([each.position for each in (view, *view.alternatives)])
    assert len(positions) == 5
    assert Reach(grid, np.zeros(2), CONFIG).can_stop_at(positions).all()
    assert min(math.dist(a, b) for k, a in enumerate(positions) for b in positions[:k]) >= 1
