import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from im2pano3d_ros.evaluation.exploration.navfn import INSCRIBED, NO_INFORMATION, apply_mask, costmap
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, center_of, values_at
from im2pano3d_ros.planning.costmap_mask import MaskFeed, costmap_mask
from im2pano3d_ros.planning.results import Occupancy
from im2pano3d_ros.settings.planning import PlanningSettings

properties = settings(max_examples=60, deadline=None, derandomize=True)


def random_grid(rng, resolution):
    blocks = rng.choice([UNKNOWN, FREE], rng.integers(2, 8, 2), p=[0.7, 0.3])
    cells = np.kron(blocks, np.ones((9, 9))).astype(np.int8)
    cells[rng.random(cells.shape) < 0.002] = OCCUPIED
    return Grid(cells, rng.uniform(-0.7, 0.7, 2), resolution)


@st.composite
def situations(draw):
    """Any prediction at all, over a camera's grid and perhaps a SLAM map of another layout."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    camera = random_grid(rng, 0.05)
    guess = rng.choice([0, 1, np.nan, *rng.random(5)], camera.cells.shape)
    observed = camera.cells != UNKNOWN
    chance = np.where(observed, camera.cells / OCCUPIED, guess).astype(np.float32)
    resolution = draw(st.sampled_from([None, 0.025, 0.05, 0.1]))
    slam = resolution and random_grid(rng, resolution)
    return camera, Occupancy(chance, observed, camera.origin, 0.05), slam, draw(st.floats(0.2, 0.7))


def centers(grid, chosen):
    return center_of(grid, np.argwhere(chosen)[:, ::-1])


@properties
@given(situations())
def test_no_prediction_blocks_a_cell_or_changes_a_measured_cost(situation):
    camera, occupancy, slam, inflation = situation
    before = costmap(slam or camera, 0.2, inflation)
    after = apply_mask(before, costmap_mask(occupancy, slam, inflation))
    measured = before != NO_INFORMATION
    assert np.array_equal(after[measured], before[measured])
    assert (
        (after[~measured] == NO_INFORMATION) | ((after[~measured] > 0) & (after[~measured] < INSCRIBED))
    ).all()


@properties
@given(situations())
def test_the_mask_keeps_off_both_maps_and_their_inflation(situation):
    camera, occupancy, slam, inflation = situation
    mask, layout = costmap_mask(occupancy, slam, inflation), slam or camera
    assert (mask.cells.shape, *mask.origin, mask.resolution) == (
        layout.cells.shape,
        *layout.origin,
        layout.resolution,
    )
    assert ((mask.cells == UNKNOWN) | ((mask.cells >= 20) & (mask.cells <= 98))).all()
    written = centers(mask, mask.cells != UNKNOWN)
    for measured in filter(None, (camera, slam)):
        assert (values_at(measured, written) == UNKNOWN).all()
        assert (cKDTree(centers(measured, measured.cells == OCCUPIED)).query(written)[0] > inflation).all()


def predicted(*chances):
    probability = np.array([chances], np.float32)
    return Occupancy(probability, np.zeros(probability.shape, bool), np.zeros(2), 0.05)


def test_floor_is_cheap_walls_are_dear_and_doubt_is_left_alone():
    chances = np.repeat([0.02, 0.5, 0.98, np.nan], 11)
    assert costmap_mask(predicted(*chances), None, 0.5).cells[0, 5::11].tolist() == [23, -1, 98, -1]


def test_a_thin_wall_is_as_dear_as_the_robot_is_wide():
    mask = costmap_mask(predicted(*[0.02] * 10, 0.9, *[0.02] * 10), None, 0.5)
    assert np.flatnonzero(mask.cells == 98).tolist() == list(range(6, 15))


def test_a_change_is_held_back_for_a_second_and_no_change_is_not_sent():
    feed = MaskFeed(PlanningSettings())
    assert feed.update(predicted(0.1), None, 0.0) is not None
    assert feed.update(predicted(0.9), None, 0.3) is None
    assert feed.poll(1.0).cells.tolist() == [[98]]
    assert feed.update(predicted(0.9), None, 2.5) is None


@properties
@given(st.lists(st.tuples(st.sampled_from(["update", "poll", "withdraw"]), st.floats(0, 4), st.floats(0, 1))))
def test_what_nav2_holds_is_empty_after_a_withdrawal_or_stale_input(events):
    feed, held, now, updated, sent, withdrawn = (
        MaskFeed(PlanningSettings()),
        None,
        0.0,
        -np.inf,
        -np.inf,
        True,
    )
    for event, wait_s, chance in events:
        now += wait_s
        if event == "update":
            mask, updated, withdrawn = feed.update(predicted(chance), None, now), now, False
        elif event == "poll":
            mask = feed.poll(now)
        else:
            mask, withdrawn = feed.withdraw(), True
        held = mask or held
        if mask and (mask.cells != UNKNOWN).any():
            assert now - sent >= 1
            sent = now
        if held and (withdrawn or now - updated > 3):
            assert (held.cells == UNKNOWN).all()
