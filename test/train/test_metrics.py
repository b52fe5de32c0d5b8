"""Each metric against a case worked out by hand. At 64 x 160, a class exists from 25 pixels."""

from dataclasses import replace

import numpy as np
import pytest
from canvases import box_canvas, left_half

from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.panorama.turning import turned
from im2pano3d_train.data.room import PanoramaExample, TrueRoom
from im2pano3d_train.evaluation import methods
from im2pano3d_train.evaluation.emd import earth_movers_distance, k_center
from im2pano3d_train.evaluation.inception import RoomClassifier
from im2pano3d_train.evaluation.metrics import Guess, Tally
from im2pano3d_train.evaluation.study import distance_from_seen

TRUTH = box_canvas()


def first_pixels(count):
    return (np.arange(64 * 160) < count).reshape(64, 160)


def spread_out(values, counts, fill=0):
    """An image that starts with `counts` pixels of each of `values`."""
    start = np.repeat(np.array(values), counts, axis=0)
    image = np.full((64 * 160, *start.shape[1:]), fill, start.dtype)
    image[: len(start)] = start
    return image.reshape(64, 160, *start.shape[1:])


def chances(**by_class):
    row = np.zeros(13)
    for name, chance in by_class.items():
        row["abc".index(name)] = chance
    return row


def test_surface_and_normal_metrics():
    misses, degrees = [0.1, -0.3, 0.7, 1.3], np.radians([5, 15, 25, 55])
    normals = spread_out(np.column_stack([np.sin(degrees), 0 * degrees, np.cos(degrees)]), 10)
    truth = replace(TRUTH, normals=np.broadcast_to([0.0, 0, 1], normals.shape))
    guess = Guess(
        TRUTH.range_m + spread_out(misses, 10, 9), normals, None, spread_out([0.2, 0.6, 1.4, 2.6], 10)
    )
    tally = Tally()
    tally.add(guess, truth, first_pixels(40))
    expected = {
        "surface mean": 0.6,
        "surface median": 0.5,
        "within 0.2 m": 0.25,
        "within 0.5 m": 0.5,
        "within 1 m": 0.75,
    }
    expected |= {"normal mean": 25, "normal median": 20, "within 11.25 deg": 0.25, "within 22.5 deg": 0.5}
    expected |= {"within 30 deg": 0.75, "error mean / true mean": 2}
    summary = tally.summary()
    assert {name: summary[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert summary["error rank correlation"] > 0.96


def test_semantic_metrics():
    # True: 100 a, 50 b and 10 unlabelled. Predicted: 60 of the a right and 40 as c; 30 of the b right and 20 as a.
    truth = replace(TRUTH, labels=spread_out(np.uint8([0, 1, 255]), [100, 50, 10]))
    rows = [chances(a=0.9, b=0.1), chances(a=0.4, c=0.6), chances(b=1), chances(a=0.75, b=0.25), chances(c=1)]
    tally = Tally()
    tally.add(
        Guess(TRUTH.range_m, TRUTH.normals, spread_out(rows, [60, 40, 30, 20, 10])), truth, first_pixels(160)
    )
    summary = tally.summary()
    assert summary["PoG"] == pytest.approx(((54 + 16) / 100 + (30 + 5) / 50) / 2)
    assert summary["accuracy"] == pytest.approx(90 / 150)
    assert summary["IoU"] == pytest.approx((60 / 120 + 30 / 50) / 2)
    assert summary["size"] == pytest.approx((20 / 100 + 20 / 50) / 2)
    assert summary["exist"] == pytest.approx((1 + 1 + 0) / 3)


def test_existence_is_an_f1_score_over_rooms():
    tally = Tally()
    for true, predicted in (30, 30), (30, 24), (24, 30), (30, 10), (5, 5):
        truth = replace(TRUTH, labels=spread_out(np.uint8([0]), true, 1))
        probabilities = np.eye(13)[spread_out([0], predicted, 1)]
        tally.add(Guess(TRUTH.range_m, TRUTH.normals, probabilities), truth, first_pixels(200))
    assert tally.by_class()["exist"][0] == pytest.approx(2 * 1 / (2 * 1 + 1 + 2))


def test_emd_of_a_split_mass_and_of_a_shifted_cloud():
    sources, sinks = np.array([[0.0, 0, 0], [10, 0, 0]]), np.array([[0.0, 3, 4], [10, 0, 1]])
    moved = earth_movers_distance(sources, np.array([3, 1]), sinks, np.array([1, 1]))
    assert moved == pytest.approx(0.5 * 5 + 0.25 * 1 + 0.25 * np.hypot(10, 1))
    cloud = np.random.default_rng(0).random((900, 3))
    assert earth_movers_distance(
        cloud, np.ones(900), cloud + np.array([0, 2, 0]), np.ones(900)
    ) == pytest.approx(2)
    assert len(k_center(cloud, np.ones(900))[0]) == 50


def test_emd_in_a_tally_is_between_3d_points():
    truth, tally = replace(TRUTH, labels=np.zeros_like(TRUTH.labels)), Tally(with_emd=True)
    tally.add(Guess(TRUTH.range_m + 0.5, TRUTH.normals, np.eye(13)[truth.labels]), truth, first_pixels(30))
    assert tally.summary()["EMD"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.slow
def test_the_inception_classifier_tells_rooms_by_their_furniture():
    def with_patch(label, column):
        labels = np.full((32, 80), 2, np.uint8)
        labels[18:26, column : column + 12] = label
        return labels

    rooms = [
        TrueRoom(replace(TRUTH, labels=with_patch(5 + k, 7 * i)), 2 - 2 * k) for i in range(6) for k in (0, 1)
    ]
    classify = RoomClassifier(rooms)
    assert [classify(with_patch(5, 60)), classify(with_patch(6, 60))] == [2, 0]


def test_distance_from_the_observation_goes_round_the_seam():
    assert distance_from_seen(~left_half(TRUTH).observed)[5, [0, 80, 119, 159]].tolist() == [0, 4, 160, 4]


def test_averages_skip_holes_and_follow_the_room_type():
    ones = np.ones((64, 160), np.float32)
    rooms = [TrueRoom(replace(TRUTH, range_m=r * ones), kind) for r, kind in [(1, 0), (2, 0), (6, 1), (0, 1)]]
    example = PanoramaExample(TRUTH, TRUTH, room_type=0)
    assert np.allclose(methods.average(rooms)(example).range_m, 3)
    assert np.allclose(methods.average_of_type(rooms)(example).range_m, 1.5)


def test_the_nearest_neighbour_is_found_at_any_quarter_turn():
    rooms = [TrueRoom(replace(TRUTH, range_m=TRUTH.range_m * np.float32(scale))) for scale in (0.5, 1, 2)]
    query = turned(TRUTH, np.pi / 2, len(skybox.rays(64)))
    assert np.allclose(
        methods.nearest_neighbour(rooms)(PanoramaExample(left_half(query), query)).range_m, query.range_m
    )
