import math

import numpy as np
import pytest
from mapping_rooms import boxes
from planning_rooms import box_room, plan, room, snapshot, true_panorama

from im2pano3d_ros.classes import Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, cell_of
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.planning.views.expectation import USUAL_DENSITY, Expectation
from im2pano3d_ros.planning.views.sightlines import Sightlines
from im2pano3d_ros.settings.planning import PlanningSettings

FOOTPRINT = plan((FREE, -0.3, -0.3, 0.3, 0.3))


def planned(scene, grid=FOOTPRINT, config=None, yaw=0.0, **network):
    canvas, panorama = true_panorama(scene, **network)
    return Planner(config or PlanningSettings()).plan(snapshot(grid, yaw=yaw, canvas=canvas), panorama)


def chance_at(occupancy, x, y):
    column, row = cell_of(occupancy, np.array([x, y]))
    return occupancy.probability[row, column]


def test_the_predicted_room_is_drawn_where_it_is():
    occupancy = planned(box_room(-1, -2, 4, 3, ((1, 1, 0), (2, 3, 0.8)))).occupancy
    assert max(chance_at(occupancy, *point) for point in [(3, 0), (0, -1.2), (0, 2)]) < 0.2
    assert min(chance_at(occupancy, *point) for point in [(-1.1, 0), (0, -2.1), (1.2, 1.2)]) > 0.5
    assert np.isnan(chance_at(occupancy, -2, 0))


def test_only_the_robots_own_height_band_counts():
    scene = box_room(-3, -3, 4, 3, ((1, -1, 0.8), (2, 1, 1.0)))
    low, tall = (planned(scene, config=PlanningSettings(robot_height=h)).occupancy for h in (0.7, 1.2))
    assert chance_at(low, 1.4, 0) < 0.2
    assert chance_at(tall, 1.4, 0) > chance_at(low, 1.4, 0) + 0.2


def test_an_uncertain_wall_is_a_gradual_one():
    sure, unsure = (planned(box_room(-3, -3, 3, 3), spread=spread).occupancy for spread in (0, 0.5))
    assert chance_at(unsure, 2.4, 0) > chance_at(sure, 2.4, 0) + 0.05
    assert chance_at(unsure, 3.2, 0) < chance_at(sure, 3.2, 0) - 0.05


def hidden_box(side, stamp=0.0):
    """A volume round the origin with floor all over, but for furniture on one side."""
    occupied = np.zeros((60, 60, 36), np.float32)
    occupied[..., 0] = 0.9
    half = np.s_[:, 35:] if side > 0 else np.s_[:, :25]
    occupied[half][..., 0], occupied[half][..., 5] = 0, 0.9
    blank = np.zeros(occupied.shape, np.uint8)
    return Volume(occupied, blank, occupied, blank > 0, np.array([-2.4, -2.4, -0.05]), 0.08, 0.0, stamp)


@pytest.mark.parametrize("side", [-1, 1])
def test_hidden_furniture_raises_the_chance_and_turns_the_view_away(side):
    canvas, panorama = true_panorama(box_room(-1, -4, 1, 4), spread=0.3)
    state = snapshot(FOOTPRINT, canvas=canvas)
    plain, completed = (
        Planner(PlanningSettings()).plan(state, panorama, v) for v in (None, hidden_box(side))
    )
    assert chance_at(completed.occupancy, 0, 2 * side) > chance_at(plain.occupancy, 0, 2 * side) + 0.1
    assert chance_at(completed.occupancy, 0, -2 * side) < chance_at(plain.occupancy, 0, -2 * side)
    assert chance_at(completed.occupancy, 0, 0) == 0
    assert side * math.sin(completed.next_view.yaw) < -0.5


def test_a_volume_from_before_a_loop_closure_is_not_used():
    canvas, panorama = true_panorama(box_room(-1, -4, 1, 4))
    move = np.eye(4)
    move[0, 3] = 0.5
    state = snapshot(FOOTPRINT, canvas=canvas, anchors=Anchors(np.array([-np.inf]), move[None]))
    plain, completed = (Planner(PlanningSettings()).plan(state, panorama, v) for v in (None, hidden_box(1)))
    assert np.array_equal(plain.occupancy.probability, completed.occupancy.probability, equal_nan=True)


def test_a_prediction_never_changes_or_passes_for_a_measurement():
    grid = plan()
    grid.cells[:] = np.random.default_rng(0).choice([UNKNOWN, FREE, OCCUPIED], grid.cells.shape)
    occupancy = planned(box_room(-2, -2, 2, 2), grid).occupancy
    assert np.array_equal(occupancy.observed, grid.cells != UNKNOWN)
    assert np.array_equal(occupancy.probability == 1, grid.cells == OCCUPIED)
    assert np.array_equal(occupancy.probability == 0, grid.cells == FREE)


def test_the_prediction_reaches_past_a_small_grid():
    occupancy = planned(
        box_room(-4, -1, 1, 1), plan(*room(-0.5, -0.5, 0.5, 0.5), extent=(-1, -1, 1, 1))
    ).occupancy
    assert chance_at(occupancy, -3, 0) < 0.3
    assert (chance_at(occupancy, 0.55, 0), chance_at(occupancy, 0.45, 0)) == (1, 0)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_view_turns_to_the_side_where_the_room_is_predicted_to_go_on(side):
    y0, y1 = sorted((-0.6 * side, 4 * side))
    assert side * math.sin(planned(box_room(-1, y0, 1, y1)).next_view.yaw) > 0.5


@pytest.mark.parametrize("side", [-1, 1])
def test_the_view_turns_to_the_side_with_more_error(side):
    error = np.where(side * skybox.rays()[..., 1] > 0.5, 1.5, 0).astype(np.float32)
    assert side * math.sin(planned(box_room(-1, -1, 1, 1), error=error).next_view.yaw) > 0.5


@pytest.mark.parametrize("side", [-1, 1])
def test_the_view_turns_to_the_side_with_more_label_error(side):
    canvas, panorama = true_panorama(box_room(-1, -1, 1, 1))
    panorama.label_error[side * skybox.rays()[..., 1] > 0.5] = 0.9
    view = Planner(PlanningSettings()).plan(snapshot(FOOTPRINT, canvas=canvas), panorama).next_view
    assert side * math.sin(view.yaw) > 0.5


@pytest.mark.parametrize("side", [-1, 1])
def test_the_view_leaves_the_larger_space_for_the_class_that_is_sought(side):
    (y0, y1), (near, far) = sorted((-5 * side, 2.5 * side)), sorted((1.5 * side, 2.5 * side))
    scene = box_room(-2, y0, 2, y1) + boxes(((-0.8, near, 0), (0.8, far, 0.5)), label=Label.BED)
    canvas, panorama = true_panorama(scene)
    planner, state = Planner(PlanningSettings()), snapshot(FOOTPRINT, canvas=canvas)
    for name, expected in ("", -side), ("bed", side), ("tv", -side):
        planner.config = PlanningSettings(seek_class=name)
        assert expected * math.sin(planner.plan(state, panorama).next_view.yaw) > 0.5


def test_a_predicted_wall_does_not_end_exploration():
    grid = plan(*room(-2, -2, 2, 2), (UNKNOWN, 2, -0.5, 2.1, 0.5))
    assert planned(box_room(-2, -2, 2, 2), grid, error=0).next_view is not None


def test_the_expectation_outlasts_the_panorama_and_moves_with_the_map():
    def sightlines(scene, x):
        return Sightlines.of(true_panorama(scene, (x, 0, 0.6))[1], 0.0, 1.0)

    expectation, move = Expectation(), np.eye(4)
    move[:2, :2], move[:2, 3] = [[0, -1], [1, 0]], (1, 2)
    expectation.add(sightlines(box_room(-1, -1, 4, 1), 0), 0, Anchors())
    anchors = Anchors(np.array([-np.inf, 1]), np.array([move, np.eye(4)]))
    expectation.add(sightlines(box_room(-7, -1, -5, 1), -6), 1, anchors)
    density = expectation.prior.cells[..., 0]
    floor, wall, left_behind = (
        density[tuple(cell_of(expectation.prior, np.array(xy))[::-1])] for xy in [(1, 5), (2, 2.5), (3, 0)]
    )
    assert floor < USUAL_DENSITY < wall / 3
    assert left_behind == pytest.approx(USUAL_DENSITY)


@pytest.mark.parametrize("position", [(1, 2, 3), (math.nan, 0)])
def test_a_bad_rejection_is_refused(position):
    with pytest.raises(InputError, match="finite"):
        Planner(PlanningSettings()).reject(position)
