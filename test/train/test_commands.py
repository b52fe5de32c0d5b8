import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from canvases import box_canvas, box_scene, left_half
from PIL import Image
from safetensors.torch import load_file
from scipy.spatial.transform import Rotation

from im2pano3d_ros import Config
from im2pano3d_ros.networks.panorama.planes import PlanesNetwork, PlanesSettings
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.networks.runtime.checkpoint import describe_weights, load_network, save_network
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_train.arguments import CONFIGS, read_experiment
from im2pano3d_train.cli import main
from im2pano3d_train.loop import checkpoints

SMALL = ["network.height=32", "run.batch_size=2", "run.precision=float32", "run.workers=0"]
PLANES = [*SMALL, "network.channels=8", "network.depth=1", "run.warmup_steps=1"]
PAPER = [*SMALL, "network.channels=2", "run.steps=2", "run.checkpoint_steps=2", "loss.points_after=1"]


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def refusal(capsys, *arguments):
    assert main([str(argument) for argument in arguments]) == 1
    return capsys.readouterr().err


def weights_of(folder):
    return load_file(folder / "weights.safetensors")


@pytest.mark.slow
def test_training_lowers_the_loss(tmp_path):
    run("fit", "--out", tmp_path, *PLANES, "run.steps=30", "run.checkpoint_steps=10", "run.batch_size=4")
    with (tmp_path / "metrics/version_0/metrics.csv").open() as file:
        losses = [float(row["loss"]) for row in csv.DictReader(file)]
    assert losses[2] < losses[0] - 0.3
    assert list((tmp_path / "tensorboard").glob("events*"))


@pytest.mark.parametrize("settings", [PLANES, ["--config", "rgbpn2pns+A+S", *PAPER]], ids=["planes", "paper"])
@pytest.mark.slow
def test_a_resumed_run_ends_with_exactly_the_same_weights(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(checkpoints, "PART_BYTES", 100_000)
    settings = [*settings, "run.steps=6", "run.checkpoint_steps=2"]
    run("fit", "--out", tmp_path / "whole", *settings)
    for step in 2, 4:
        run("fit", "--out", tmp_path / "parts", *settings, "--minutes", 0)
        assert describe_weights(tmp_path / "parts/weights.safetensors")["origin"]["step"] == step
    for _ in range(2):
        run("fit", "--out", tmp_path / "parts")
    whole, parts = weights_of(tmp_path / "whole"), weights_of(tmp_path / "parts")
    assert all(torch.equal(whole[name], parts[name]) for name in whole)
    (checkpoint,) = (tmp_path / "parts").glob("checkpoint-*")
    assert len(list(checkpoint.iterdir())) > 1


@pytest.mark.slow
def test_two_processes_train_one_network_with_only_the_training_packages(tmp_path):
    for absent in "rosbags", "rclpy", "open3d", "plotly", "mcap":
        (tmp_path / f"{absent}.py").write_text("raise ImportError('training must not need this')")
    settings = [*PLANES, "run.steps=4", "run.checkpoint_steps=2"]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    subprocess.run(
        [
            *launcher,
            "--nproc-per-node=2",
            "-m",
            "im2pano3d_train",
            "fit",
            "--out",
            tmp_path / "two",
            *settings,
        ],
        env=os.environ | {"PYTHONPATH": path, "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=400,
    )
    origin = describe_weights(tmp_path / "two/weights.safetensors")["origin"]
    assert (origin["processes"], origin["step"]) == (2, 4)


@pytest.mark.parametrize(
    "name", [path.stem for path in sorted(CONFIGS.glob("*.yaml")) if "name: paper" in path.read_text()]
)
def test_each_of_the_papers_configs_trains(tmp_path, name):
    run("fit", "--config", name, "--out", tmp_path, *PAPER)
    assert (
        load_network(tmp_path / "weights.safetensors").settings.variant
        == read_experiment(name, []).network.variant
    )


@pytest.mark.slow
def test_evaluate_writes_the_papers_tables_and_plots(tmp_path):
    for name in "inpaint-color", "inpaint-read":
        run("fit", "--config", name, "--out", tmp_path / name, *PAPER)
    inpaint = ["--inpaint", tmp_path / "inpaint-color", tmp_path / "inpaint-read"]
    run("evaluate", "--out", tmp_path / "out", "--rooms=3", "--baseline-rooms=8", "--height=32", *inpaint)
    tables = json.loads((tmp_path / "out/results.json").read_text())
    half = tables["Half seen"]
    assert list(half) == ["bundled", "avg", "avg-type", "nn", "inpaint"]
    assert half["bundled"]["surface mean"] < min(half[name]["surface mean"] for name in list(half)[1:])
    assert None not in half["bundled"].values()
    by_angle = tables["bundled, by degrees seen"]
    assert by_angle["350"]["surface mean"] < by_angle["5"]["surface mean"]
    assert len(tables["bundled, by camera"]) == 8 and len(list((tmp_path / "out").glob("*.png"))) == 5


@pytest.mark.slow
def test_the_bundled_weights_pass_the_worlds_test(shared_data, tmp_path, monkeypatch):
    monkeypatch.setattr("im2pano3d_train.evaluation.worlds.PLACES", 2)
    monkeypatch.setattr("im2pano3d_train.evaluation.worlds.YAWS", (0.3, 3.44))
    monkeypatch.setattr("im2pano3d_train.evaluation.worlds._AVERAGED_ROOMS", 5)
    run("evaluate", "--worlds", shared_data / "worlds/apartment.npz", "--out", tmp_path)
    half = json.loads((tmp_path / "results.json").read_text())["half"]
    assert half["bundled"]["surface mean"] < min(0.55, 0.8 * half["average room"]["surface mean"])
    assert half["bundled: seen pixels"]["surface median"] < 0.03


def write_recording(folder):
    """A turn on the spot in `box_scene`, laid out as TUM's are."""
    scene, camera, depths, poses = box_scene(), DepthCamera(160, 120), [], []
    (folder / "depth").mkdir(parents=True)
    for i in range(20):
        pose, stamp = optical_pose((0, 0, 1.2), 0.25 * i), 1 + 0.1 * i
        Image.fromarray((camera.capture(scene, pose).depth * 5000).astype(np.uint16)).save(
            folder / f"depth/{i}.png"
        )
        depths.append(f"{stamp:.3f} depth/{i}.png\n")
        poses.append(
            f"{stamp:.3f} 0 0 1.2 {' '.join(map(str, Rotation.from_matrix(pose[:3, :3]).as_quat()))}\n"
        )
    (folder / "depth.txt").write_text("".join(depths))
    (folder / "groundtruth.txt").write_text("".join(poses))
    (folder / "calibration.txt").write_text(" ".join(map(str, camera.intrinsics[[0, 1, 0, 1], [0, 1, 2, 2]])))


@pytest.mark.slow
def test_fine_tuning_on_a_recording_improves_its_score(tmp_path, monkeypatch):
    monkeypatch.setattr("im2pano3d_train.evaluation.hindsight._AVERAGED_ROOMS", 4)
    write_recording(tmp_path / "walk")
    data, tuned = ["data.source=recording", f"data.path={tmp_path / 'walk'}"], tmp_path / "tuned"
    brief = [
        "run.steps=12",
        "run.batch_size=4",
        "run.warmup_steps=0",
        "data.generated_share=0.2",
        "run.workers=0",
    ]
    run("fit", "--config", "fine-tune", "--out", tuned, *data, *brief)
    run("evaluate", "--weights", "bundled", "--weights", tuned, "--out", tmp_path / "out", *data)
    scores = json.loads((tmp_path / "out/results.json").read_text())["unseen"]
    assert scores[str(tuned)]["surface mean"] < scores["bundled"]["surface mean"]


def test_exported_weights_predict_as_the_originals_do(tmp_path, capsys):
    run("export", "bundled", tmp_path / "copy.safetensors")
    canvas = left_half(box_canvas(256))
    original, copy = (
        PanoramaPredictor(Config(weights=path))(canvas) for path in ("", tmp_path / "copy.safetensors")
    )
    assert np.allclose(original.points, copy.points)
    assert "--force" in refusal(capsys, "export", "bundled", tmp_path / "copy.safetensors")


@pytest.mark.slow
def test_onnx_agrees_with_torch(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    torch.manual_seed(0)
    network = PlanesNetwork(PlanesSettings(height=32, channels=8, depth=1)).eval()
    save_network(network, tmp_path / "weights.safetensors", {})
    run("export", tmp_path, tmp_path / "model.onnx")
    inputs = {name: value[None] for name, value in network.encode(left_half(box_canvas(32))).items()}
    with torch.inference_mode():
        expected = network.estimate(**{name: torch.from_numpy(value) for name, value in inputs.items()})
    for found, wanted in zip(
        onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs), expected, strict=True
    ):
        assert np.isclose(found, wanted, rtol=0.01, atol=1e-3).mean() > 0.99


def test_preview_draws_a_picture(tmp_path):
    run("preview", "--out", tmp_path / "rooms.png", "--count", 2)
    assert np.asarray(Image.open(tmp_path / "rooms.png")).std() > 30


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("run.stepz=3", "did you mean 'steps'"),
        ("runs.steps=3", "no section 'runs'"),
        ("steps=3", "should look like"),
        ("run.steps=150", "multiple of"),
        ("network.name=other", "no network 'other'"),
        ("data.views=[sideways]", "'views' must be one of"),
        ("data.source=stanford", "data.path"),
        ("run.init=absent", "no weights file"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(tmp_path, capsys, change, cause):
    assert cause in refusal(capsys, "fit", "--out", tmp_path / "run", change)
    assert not (tmp_path / "run").exists()


def test_another_runs_folder_and_a_users_own_config_are_left_alone(tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("run: {seed: 4}  # mine\n")
    assert "overwrite" in refusal(capsys, "fit", "--out", tmp_path, *PLANES, "run.steps=1")
    run("fit", "--out", tmp_path / "run", *PLANES, "run.steps=1")
    assert "run.seed=0" in refusal(capsys, "fit", "--out", tmp_path / "run", "run.seed=1")


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "mine.yaml").write_bytes(
        b"\xef\xbb\xbfrun:\r\n  learning_rate: 1e-4\r\n  steps: 200.0\r\nloss:\r\n"
    )
    assert read_experiment(tmp_path / "mine.yaml", []) == read_experiment(
        None, ["run.learning_rate=0.0001", "run.steps=200"]
    )


def test_data_and_weights_for_another_job_are_refused(tmp_path, capsys):
    volumes = ["data.source=sscnet", f"data.path={tmp_path}"]
    assert "--config completion" in refusal(capsys, "fit", "--out", tmp_path / "run", *volumes)
    assert "labels" in refusal(capsys, "evaluate", "--weights", "bundled:labeller", "--out", tmp_path / "out")
    assert "labeller" in refusal(capsys, "preview", "network.name=color", "--out", tmp_path / "a.png")
