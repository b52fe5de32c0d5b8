import numpy as np
import pytest

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.cli import main
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.ros.demo import run as demo

pytestmark = pytest.mark.slow


@pytest.fixture
def summaries(monkeypatch):
    seen, write = [], demo.write_report
    monkeypatch.setattr(
        demo, "write_report", lambda path, summary: (seen.append(summary), write(path, summary))
    )
    return seen


def check_report(folder, summary):
    assert (folder / "report.html").stat().st_size > 100_000
    last = summary.moments[-1]
    heights = (last.center + skybox.rays() * last.range_m[..., None])[last.observed, 2]
    assert 0.03 < last.observed.mean() < 0.8
    assert abs(np.quantile(heights, 0.03)) < 0.15
    assert (last.pictures["labels"] == CLASS_COLORS[last.labels]).all()
    assert (last.heat_maps.reshape(13, 128, 320).argmax(axis=0) == last.labels[::2, ::2]).mean() > 0.98
    assert last.pictures["color"].any()
    assert last.occupancy.observed.any()
    assert len(last.hidden.points)
    assert last.hidden.side_m == pytest.approx(0.08)
    assert len(last.path)


def test_the_demo_reports_on_a_simulated_robot(tmp_path, summaries, capfd):
    assert main(["demo", "--seconds", "2", "--device", "cpu", "--out", str(tmp_path)]) == 0
    said = capfd.readouterr().err
    assert "Waiting for" in said
    assert "driver" not in said
    check_report(tmp_path, *summaries)


def test_the_demo_reports_on_a_real_recording(tmp_path, summaries, shared_data):
    bag = str(shared_data / "lounge")
    assert main(["demo", "--bag", bag, "--seconds", "8", "--speed", "4", "--out", str(tmp_path)]) == 0
    check_report(tmp_path, *summaries)
    assert all(moment.camera is not None for moment in summaries[0].moments)


def test_a_missing_bag_is_named(tmp_path, capsys):
    assert main(["demo", "--bag", str(tmp_path / "nowhere"), "--out", str(tmp_path)]) == 1
    assert "nowhere" in capsys.readouterr().err
