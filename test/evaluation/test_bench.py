import sys

import numpy as np
import pytest

from im2pano3d_ros import Config
from im2pano3d_ros.cli import main
from im2pano3d_ros.evaluation.bench import cases, fusion, peers, prediction, programs
from im2pano3d_ros.networks.reference.im2pano3d import PaperSettings


@pytest.fixture(scope="module")
def case():
    frames = cases.first_frames().frames(2)
    return cases.Case("small", list, lambda count: frames[:count])


def last_row(lines):
    return [cell.strip() for cell in [line for line in lines if line.startswith("|")][-1].split("|")[2:-1]]


def test_a_missing_peer_is_named_and_the_rest_is_timed(monkeypatch, case):
    for module in "open3d", "octomap":
        monkeypatch.setitem(sys.modules, module, None)
    lines = list(fusion.report([case], 2, Config()))
    assert "pip install open3d" in lines[1] and "pip install octomap-python" in lines[2]
    ours, drawn, *others = last_row(lines)
    assert 0 < float(ours) <= float(drawn) and others[:4] == ["-"] * 4


def test_open3d_maps_the_surfaces_that_it_is_timed_on(case):
    pytest.importorskip("open3d", exc_type=ImportError)
    (frame,), peer = case.frames(1), peers.Open3d(6.0)
    peer.prepare(frame)()
    points = peer._grid.extract_point_cloud(0.5).point.positions.numpy()
    image = (points - frame.pose[:3, 3]) @ frame.pose[:3, :3] @ frame.intrinsics.T
    columns, rows = np.clip(image[:, :2] / image[:, 2:], 0, (639, 479)).astype(int).T
    assert len(points) > 1000 and np.median(abs(frame.depth[rows, columns] - image[:, 2])) < 0.05


@pytest.mark.slow
def test_prediction_and_completion_are_timed(monkeypatch, case):
    monkeypatch.setattr(prediction, "PaperSettings", lambda: PaperSettings(channels=1))
    lines = list(prediction.report([case], 1, Config()))
    assert len(last_row(lines)) == 7 and all(float(cell) >= 0 for cell in last_row(lines))
    assert "--labeller color" in lines[-1]


def test_replay_is_given_the_settings_that_differ():
    options = programs._options(Config(half_precision=False, plane_fitting=True, max_range=4))
    assert sorted(options) == ["--max-range=4.0", "--no-half-precision", "--plane-fitting"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["nowhere.bag"], "does not exist"), (["--device", "cuda:99"], "'device' is cuda:99")],
)
def test_a_mistake_is_one_sentence_before_anything_is_timed(capsys, arguments, cause):
    assert main(["bench", *arguments]) == 1
    printed = capsys.readouterr()
    assert cause in printed.err and not printed.out
