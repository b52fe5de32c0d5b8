import numpy as np
import pytest

from im2pano3d_ros.cli import main
from im2pano3d_ros.ros import demo


@pytest.fixture
def summaries(monkeypatch):
    seen, write = [], demo.write_report
    monkeypatch.setattr(
        demo, "write_report", lambda path, summary: (seen.append(summary), write(path, summary))
    )
    return seen


def check_report(folder, summary):
    assert (folder / "report.html").stat().st_size > 100_000
    assert 0.03 < summary.observed.mean() < 0.8
    assert len(summary.observed_cloud.points) + len(summary.predicted_cloud.points) == 256 * 640
    assert abs(np.quantile(summary.observed_cloud.points[:, 2], 0.03)) < 0.15
    assert summary.observed_cloud.colors.any()
    assert summary.occupancy.observed.any()
    assert len(summary.path)


def test_the_demo_reports_on_a_simulated_robot(tmp_path, summaries):
    assert main(["demo", "--seconds", "2", "--out", str(tmp_path)]) == 0
    check_report(tmp_path, *summaries)


def test_the_demo_reports_on_a_real_recording(tmp_path, summaries, shared_data):
    bag = str(shared_data / "lounge")
    assert main(["demo", "--bag", bag, "--seconds", "8", "--speed", "4", "--out", str(tmp_path)]) == 0
    check_report(tmp_path, *summaries)


def test_a_missing_bag_is_named(tmp_path, capsys):
    assert main(["demo", "--bag", str(tmp_path / "nowhere"), "--out", str(tmp_path)]) == 1
    assert "nowhere" in capsys.readouterr().err
