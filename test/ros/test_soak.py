import pytest

from im2pano3d_ros.cli import main

pytestmark = pytest.mark.slow


def test_the_measurement_prints_a_row_for_each_interval(capsys):
    assert main(["soak", "--minutes", "0.08", "--rows", "2", "--size", "160", "120", "--rate", "10"]) == 0
    names, _, *rows = (line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines())
    assert len(rows) == 2
    last = dict(zip(names, map(float, rows[-1]), strict=True))
    assert last["fused/s"] > 0.3 * last["sent/s"] > 0
    assert last["predictions/s"] > 0
    assert 100 < last["memory, MB"] < 10_000
