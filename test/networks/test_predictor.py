import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from canvases import box_canvas, left_half, masked
from capture import assert_capturable
from safetensors.torch import load_file, save_file

from im2pano3d_ros import Config, InputError
from im2pano3d_ros.classes import Label
from im2pano3d_ros.networks.panorama import mixture
from im2pano3d_ros.networks.panorama.planes import CORNERS
from im2pano3d_ros.networks.panorama.predictor import PanoramaEstimator, PanoramaPredictor
from im2pano3d_ros.networks.reference.im2pano3d import PaperNetwork, PaperSettings
from im2pano3d_ros.networks.runtime.checkpoint import bundled, describe_weights, load_network, save_network


@pytest.fixture(scope="module")
def predictor():
    return PanoramaPredictor(Config(device="cpu"))


def range_of(panorama):
    return np.linalg.norm(panorama.points - panorama.center, axis=2)


@pytest.mark.parametrize("yaw", [0.0, 0.5, 2.0])
def test_the_bundled_weights_complete_a_plain_room(predictor, yaw):
    truth = box_canvas(256, yaw)
    panorama = predictor(left_half(truth))
    miss, unseen = abs(range_of(panorama) - truth.range_m), ~panorama.observed
    assert miss[panorama.observed].max() < 1e-4
    assert miss[unseen].mean() < 0.5 and np.median(miss[unseen]) < 0.1
    assert (panorama.labels == truth.labels).mean() > 0.75
    assert np.corrcoef(panorama.error[unseen], miss[unseen])[0, 1] > 0.1
    assert np.median((panorama.normals * truth.normals).sum(2)[unseen]) > 0.98


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 1])
def test_outputs_are_well_formed_whatever_was_seen(predictor, share):
    truth = box_canvas(256)
    panorama = predictor(masked(truth, np.random.default_rng(0).random((256, 640)) < share))
    assert all(np.isfinite(value).all() for value in vars(panorama).values())
    assert np.allclose(panorama.probabilities.sum(2), 1, atol=1e-4)
    assert np.allclose(np.linalg.norm(panorama.normals, axis=2), 1, atol=1e-3)
    assert ((panorama.normals * truth.rays).sum(2) < 0).mean() > 0.999
    assert np.array_equal(panorama.labels, panorama.probabilities.argmax(2))
    assert np.allclose(panorama.label_error, 1 - panorama.probabilities.max(2), atol=1e-5)
    assert (np.diff(panorama.range_quantiles, axis=2) >= 0).all()


def test_a_given_label_beats_the_networks(predictor):
    canvas = left_half(box_canvas(256))
    panorama = predictor(replace(canvas, labels=np.where(canvas.observed, np.uint8(Label.TV), canvas.labels)))
    assert (panorama.labels[canvas.observed] == Label.TV).all()


@pytest.mark.slow
@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
    ],
)
def test_every_device_and_precision_agrees_with_plain_torch(monkeypatch, device, half):
    canvases = [left_half(box_canvas(256, yaw)) for yaw in (0.0, 2.0)]
    panoramas = list(map(PanoramaPredictor(Config(device=device, half_precision=half)), canvases))
    monkeypatch.setattr(mixture, "_is_in_memory", lambda tensor: False)
    plain = PanoramaPredictor(Config(device="cpu", half_precision=False))
    for panorama, expected in zip(panoramas, map(plain, canvases), strict=True):
        assert abs(range_of(panorama) - range_of(expected)).mean() < (0.01 if half else 0.002)
        assert abs(panorama.range_quantiles - expected.range_quantiles).mean() < (0.02 if half else 0.004)
        assert (panorama.labels == expected.labels).mean() > 0.98


@pytest.mark.parametrize("variant", ["", "rgbpn2pns", "d2d"])
def test_a_gpu_could_record_the_network_as_a_graph(monkeypatch, predictor, variant):
    monkeypatch.setattr(mixture, "_is_in_memory", lambda tensor: False)
    network = (
        PaperNetwork(PaperSettings(variant=variant, height=32, channels=2)) if variant else predictor.network
    )
    assert_capturable(PanoramaEstimator(network), **network.encode(left_half(box_canvas(network.height))))


def test_training_on_one_corner_gives_that_corner_of_the_whole(predictor):
    network = predictor.network
    inputs = {name: torch.from_numpy(each)[None] for name, each in network.encode(box_canvas(64)).items()}
    with torch.no_grad():
        whole = network(**inputs).geometry
        for corner, (rows, columns) in enumerate(CORNERS):
            assert torch.allclose(
                network(**inputs, corner=corner).geometry, whole[..., rows, columns], atol=1e-3
            )


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "cuda:", "cpu:x"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match="'device'"):
        PanoramaPredictor(Config(device=device))


@pytest.mark.parametrize(
    ("variant", "millions"), [("rgbpn2pns", 58.9), ("pns2pns", 59.1), ("rgbpns2pns", 59.8)]
)
def test_the_papers_network_has_the_size_of_its_released_code(variant, millions):
    with torch.device("meta"):
        network = PaperNetwork(PaperSettings(variant=variant))
    assert sum(weight.numel() for weight in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "height"), [("rgbpn2pns", 256), ("pns2pns", 64), ("d2d", 32)])
def test_the_papers_network_loads_and_predicts(tmp_path, variant, height):
    save_network(PaperNetwork(PaperSettings(variant=variant, height=height, channels=2)), tmp_path / "w", {})
    panorama = PanoramaPredictor(Config(weights=tmp_path / "w", plane_fitting=True))(
        left_half(box_canvas(256))
    )
    assert panorama.points.shape == (256, 640, 3) and np.isfinite(panorama.points).all()


def test_the_bundled_weights_are_small_and_say_where_they_came_from():
    assert bundled("panorama").stat().st_size < 16 * 2**20
    assert describe_weights(bundled("panorama"))["origin"]["experiment"]["data"]["source"] == "generated"


def rewritten(path, tensors=None, **changes):
    description = json.dumps(describe_weights(bundled("panorama")) | changes)
    save_file(load_file(bundled("panorama")) | (tensors or {}), path, {"im2pano3d": description})


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no weights file"),
        (lambda path: path.write_bytes(bundled("panorama").read_bytes()[:100_000]), "damaged"),
        (lambda path: torch.save({}, path), "damaged"),
        (lambda path: save_file({"x": torch.ones(1)}, path), "not weights from"),
        (lambda path: rewritten(path, format_version=2), "newer release"),
        (lambda path: rewritten(path, network="other"), "no network 'other'"),
        (lambda path: rewritten(path, classes=["a"]), "classes"),
        (lambda path: rewritten(path, settings={"channels": 16}), "size mismatch"),
        (lambda path: rewritten(path, {"room_head.bias": torch.full((8,), np.nan)}), "not finite"),
    ],
)
def test_unusable_weights_are_refused_by_name(tmp_path, write, cause):
    write(tmp_path / "mine.safetensors")
    with pytest.raises(InputError, match=cause) as refusal:
        load_network(tmp_path / "mine.safetensors")
    assert "mine.safetensors" in str(refusal.value)
