import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mapping_rooms import PERSON, Robot, room

from im2pano3d_ros import Extrapolator, compiled
from im2pano3d_ros.warm_up import warm_up


def outputs():
    robot = Robot(room(PERSON))
    robot.mapper = Extrapolator()
    warm_up(robot.mapper)
    volume, prediction = robot.turn().mapper.complete(), robot.mapper.predict()
    return {
        "range": robot.canvas.range_m,
        "grid": robot.grid.cells,
        "seen": volume.observed,
        "error": prediction.error,
    }


@pytest.mark.slow
def test_the_plain_twin_stays_in_bounds_and_gives_the_same_results(tmp_path):
    folders = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": folders}
    subprocess.run([sys.executable, __file__, tmp_path / "plain.npz"], env=environment, check=True)
    with np.load(tmp_path / "plain.npz") as plain:
        for name, fast in outputs().items():
            assert np.isclose(fast, plain[name], atol=0.01).mean() > 0.995, name


def test_a_change_to_a_file_that_a_kernel_imports_renews_its_cache(tmp_path, monkeypatch):
    package = tmp_path / "im2pano3d_ros"
    package.mkdir()
    (package / "loop.py").write_text("from im2pano3d_ros import helper\n")
    (package / "helper.py").write_text("from im2pano3d_ros.constants import (\n    SIDE,\n)\n")
    monkeypatch.setattr(compiled, "_ROOT", tmp_path)

    def cached_name(**files):
        for name, text in files.items():
            (package / f"{name}.py").write_text(text)
        compiled._read.cache_clear()
        compiled._fingerprint.cache_clear()
        return compiled._fingerprint(package / "loop.py")

    assert cached_name(constants="SIDE = 1") == cached_name(unrelated="") != cached_name(constants="SIDE = 2")


if __name__ == "__main__":
    np.savez(sys.argv[1], **outputs())
