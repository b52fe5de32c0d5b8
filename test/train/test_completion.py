import csv
import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from scipy import ndimage
from torch.utils.data import DataLoader, default_collate

from im2pano3d_ros import InputError
from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.networks.completion.base import EMPTY, Evidence
from im2pano3d_ros.networks.completion.columns import ColumnsNetwork, ColumnsSettings
from im2pano3d_ros.networks.completion.expected import Expected
from im2pano3d_ros.networks.completion.measured import HIDDEN, SEEN_FREE, SURFACE
from im2pano3d_ros.networks.reference import sketch_layers as paper_layers
from im2pano3d_ros.networks.reference.sketch import SketchNetwork, SketchSettings, tsdf
from im2pano3d_ros.networks.runtime.checkpoint import save_network
from im2pano3d_train.cli import main
from im2pano3d_train.completion.dataset import VolumeTensors
from im2pano3d_train.completion.losses import SketchObjective
from im2pano3d_train.completion.metrics import VolumeTally
from im2pano3d_train.completion.nyu import open_nyu
from im2pano3d_train.completion.truth import VolumeExample, sketch, within_tolerance
from im2pano3d_train.config import DataSettings, LossSettings

SMALL = ["--config", "completion", "network.channels=8", "data.volume_side=16", "run.batch_size=2"]
SMALL += ["run.precision=float32", "run.warmup_steps=1"]
NO_PRIOR = {"prior": "none", "cvae": False, "embedding": "implicit"}
ABLATIONS = [
    ({"stages": 1} | NO_PRIOR, {"classes"}),
    (NO_PRIOR, {"classes"}),
    ({"cvae": False}, {"classes", "raw"}),
    ({"prior": "shape", "cvae": False, "first_input": "color"}, {"classes", "raw"}),
    ({"prior": "semantic", "second_input": "tsdf"}, {"classes", "raw", "refined", "posterior", "divergence"}),
    ({"embedding": "implicit"}, {"classes", "raw", "refined", "posterior", "divergence"}),
    ({}, {"classes", "raw", "refined", "posterior", "divergence"}),
    ({"oracle": "visible", "cvae": False}, {"classes"}),
    ({"oracle": "whole", "cvae": False}, {"classes"}),
]


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def test_the_sketch_is_a_boxs_edges_and_not_its_faces():
    classes = np.full((20, 20, 20), EMPTY, np.uint8)
    classes[5:15, 5:15, 5:15] = Label.BED
    edges = sketch(classes)
    assert (
        edges[5, 5, 10]
        and edges[14, 14, 14]
        and not (edges[5, 10, 10] or edges[10, 10, 10] or edges[1, 1, 1])
    )


def test_the_tolerance_is_twelve_centimetres():
    chosen = np.random.default_rng(0).random((9, 10, 11)) < 0.02
    assert np.array_equal(within_tolerance(chosen), ndimage.distance_transform_edt(~chosen) * 0.08 <= 0.12)


def test_the_tsdf_is_flipped_signed_and_truncated():
    state = np.array([SEEN_FREE] * 4 + [SURFACE] + [HIDDEN] * 4, np.uint8)[:, None, None]
    assert tsdf(state).ravel() * 3 == pytest.approx([0, 0, 1, 2, 3, -2, -1, 0, 0], abs=1e-5)


def test_the_measures_use_the_standard_masks():
    state = np.array([SEEN_FREE, SURFACE, SURFACE, HIDDEN, HIDDEN, HIDDEN, HIDDEN], np.uint8)[:, None, None]
    true = np.array([EMPTY, Label.BED, Label.BED, Label.BED, Label.BED, EMPTY, Label.WALL], np.uint8)[
        :, None, None
    ]
    guess = np.array([Label.TV, Label.BED, Label.BED, Label.BED, EMPTY, Label.BED, Label.BED])[:, None, None]
    evidence, tally = Evidence(state, state, Expected.nothing(state.shape)), VolumeTally()
    tally.add(
        VolumeExample(evidence, true, true < EMPTY, state >= 0, state != SEEN_FREE), guess, sketch(true)
    )
    summary = tally.summary()
    assert (summary["SC IoU"], summary["visible mIoU"]) == (50, 100)
    assert summary["SSC mIoU"] == 25 and summary["SC precision"] == summary["SC recall"] == pytest.approx(
        200 / 3
    )


@pytest.mark.parametrize(("switches", "terms"), ABLATIONS, ids=[str(each[0]) for each in ABLATIONS])
def test_every_weight_of_each_ablation_is_trained(switches, terms):
    network = SketchNetwork(SketchSettings(width=8, resnet=False, **switches))
    examples = VolumeTensors(DataSettings(views=("photograph",), volume_side=16), network, "t")
    losses = SketchObjective(network, LossSettings())(default_collate([examples[0], examples[1]]), 0)
    sum(losses.values()).backward()
    assert set(losses) == terms
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in network.parameters())


@pytest.mark.parametrize("switches", [{"stages": 1}, {"prior": "none"}, {"oracle": "whole"}])
def test_switches_that_contradict_each_other_are_refused(switches):
    with pytest.raises(InputError, match="prior"):
        SketchSettings(**switches)


@pytest.mark.slow
def test_completion_learns_resumes_exactly_and_is_scored_drawn_and_exported(tmp_path):
    settings = [*SMALL, "run.steps=15", "run.checkpoint_steps=5", "run.learning_rate=0.01"]
    run("fit", "--out", tmp_path / "whole", *settings)
    run("fit", "--out", tmp_path / "parts", *settings, "--minutes", 0)
    run("fit", "--out", tmp_path / "parts")
    whole, parts = (load_file(tmp_path / name / "weights.safetensors") for name in ("whole", "parts"))
    assert all(torch.equal(whole[name], parts[name]) for name in whole)
    with (tmp_path / "whole/metrics/version_0/metrics.csv").open() as file:
        first, *_, last = (float(row["loss"]) for row in csv.DictReader(file))
    assert last < first - 0.5

    both = ["--weights", tmp_path / "whole", "--weights", "bundled:completion"]
    run("evaluate", *both, "--rooms", 6, "--out", tmp_path / "scores")
    scores = json.loads((tmp_path / "scores/results.json").read_text())["Completion"]
    assert scores["bundled:completion"]["SC IoU"] > max(scores[str(tmp_path / "whole")]["SC IoU"], 55)
    run("preview", *SMALL, "--count", 2, "--out", tmp_path / "volumes.png")
    assert np.asarray(Image.open(tmp_path / "volumes.png")).std() > 10
    run("export", tmp_path / "whole", tmp_path / "mine.safetensors")
    assert load_file(tmp_path / "mine.safetensors").keys() == whole.keys()


class Counted(VolumeTensors):
    made = torch.zeros(1).share_memory_()

    def _encoded(self, number):
        self.made += 1
        return {"inputs": {}, "classes": np.arange(4).reshape(2, 2) + number}


def test_workers_make_a_repeated_example_once():
    examples = Counted(DataSettings(repeats=3), ColumnsNetwork(ColumnsSettings(channels=8)), "t")
    loader = DataLoader(examples, 1, sampler=[5, 133, 261], num_workers=2, multiprocessing_context="fork")
    repeats = [tuple(batch["classes"].ravel().tolist()) for batch in loader]
    assert examples.made == 1
    assert len(set(repeats)) == 3 and {tuple(sorted(each)) for each in repeats} == {(5, 6, 7, 8)}


def test_sscnets_real_frame_lines_up_with_its_volume(shared_data):
    example = open_nyu(DataSettings(source="sscnet", path=shared_data / "nyu")).example(0, None)
    measured = (example.evidence.state == SURFACE) & (example.classes != UNLABELLED)
    assert measured.sum() > 500 and within_tolerance(example.classes < EMPTY)[measured].mean() > 0.8
    assert np.bincount(example.classes[..., 0].ravel())[:EMPTY].argmax() == Label.FLOOR


def torchssc_files(root):
    labels, pixel = np.zeros((60, 36, 60), np.uint8), np.full((60, 36, 60), 307200)
    labels[:, 0], labels[10:20, 1:6, 30:40], pixel[10, 3, 35] = 2, 10, 640 * 100 + 7
    volumes = {
        "Label": [labels],
        "Mapping": [pixel],
        "TSDF": [np.where(labels, -0.5, 0.5), np.ones(labels.shape)],
    }
    for folder, arrays in volumes.items():
        (root / folder).mkdir()
        np.savez(root / folder / "0001.npz", *(array.ravel() for array in arrays))
    (root / "RGB").mkdir()
    Image.new("RGB", (640, 480), (9, 99, 199)).save(root / "RGB/NYU0001_colors.png")
    (root / "train.txt").write_bytes(b"\xef\xbb\xbf0001\r\n\r\n")
    return DataSettings(source="torchssc", path=root, listing=root / "train.txt")


@pytest.mark.slow
def test_torchsscs_files_are_read_and_trained_on(tmp_path):
    example = open_nyu(torchssc_files(tmp_path)).example(0, None)
    assert (example.classes[..., 0] == Label.FLOOR).all() and example.classes[15, 35, 3] == Label.FURN
    assert np.argwhere(example.evidence.state == SURFACE).tolist() == [[10, 35, 3]]
    assert example.evidence.pixel[10, 35, 3] == 64007
    data = ["data.source=torchssc", f"data.path={tmp_path}", f"data.listing={tmp_path / 'train.txt'}"]
    small = [
        "network.width=8",
        "network.resnet=false",
        "network.cvae=false",
        "run.steps=1",
        "run.batch_size=1",
    ]
    run("fit", "--config", "sketch", "--out", tmp_path / "run", *data, *small, "run.precision=float32")


def test_damaged_volumes_are_named(tmp_path):
    files = open_nyu(torchssc_files(tmp_path))
    np.savez(tmp_path / "Label/0001.npz", np.zeros(5))
    with pytest.raises(InputError, match=r"0001\.npz does not hold"):
        files.example(0, None)
    (tmp_path / "cut.bin").write_bytes(bytes(50))
    with pytest.raises(InputError, match=r"cut\.bin does not hold"):
        open_nyu(DataSettings(source="sscnet", path=tmp_path)).example(0, None)


def test_a_frozen_resnet_gives_features_at_a_stride_of_16_and_is_not_stored(monkeypatch):
    transformers = pytest.importorskip("transformers")
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 8, 2048], depths=[1, 1, 1, 2])
    monkeypatch.setattr(paper_layers, "whole_model", lambda *_: transformers.ResNetModel(config).eval())
    monkeypatch.setattr(paper_layers, "frozen_resnet", paper_layers.frozen_resnet.__wrapped__)
    network = SketchNetwork(SketchSettings(width=8))
    batch = default_collate([VolumeTensors(DataSettings(volume_side=16), network, "t")[0]])
    assert batch["inputs"]["image"].shape == (1, 2048, 16, 40)
    assert network.eval().estimate(**batch["inputs"]).solid.isfinite().all()
    assert sum(each.numel() for each in network.state_dict().values()) < 200_000


@pytest.mark.slow
def test_the_onnx_graph_agrees_with_torch(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    network = ColumnsNetwork(ColumnsSettings(channels=8)).eval()
    save_network(network, tmp_path / "w.safetensors", {})
    run("export", tmp_path / "w.safetensors", tmp_path / "w.onnx")
    inputs = default_collate([VolumeTensors(DataSettings(), network, "t")[0]])["inputs"]
    (solid,) = runtime.InferenceSession(tmp_path / "w.onnx").run(
        ["solid"], {k: v.numpy() for k, v in inputs.items()}
    )
    assert np.allclose(solid, network.estimate(**inputs).solid.detach(), atol=1e-4)
