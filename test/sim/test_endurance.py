from itertools import islice

import numpy as np
import pytest

from im2pano3d_ros.cli import main
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.working_day import false_share, working_day


def test_the_day_has_restarts_parking_people_and_loop_closures():
    frames = list(islice(working_day(generate_house(0, "home"), DepthCamera(32, 24), 0.25), 295))
    assert np.diff([frame.stamp for frame in frames]).max() > 8
    assert len({frame.map_from_world.tobytes() for frame in frames}) > 5
    parked = [frame for frame in frames if frame.stamp > 970]
    assert all(np.allclose(frame.pose, parked[0].pose) for frame in parked)
    assert any(not np.allclose(frame.depth, parked[0].depth, atol=0.1) for frame in parked)


@pytest.mark.parametrize(("tolerance", "expected"), [(0, 2 / 4), (1, 1 / 4), (3, 0)])
def test_false_share(tolerance, expected):
    truth, grid = (
        Grid(np.int8([row]), np.zeros(2), 0.05)
        for row in ([FREE, FREE, FREE, OCCUPIED, OCCUPIED], [OCCUPIED, FREE, UNKNOWN, FREE, OCCUPIED])
    )
    assert false_share(grid, truth, tolerance) == expected


def test_the_command_prints_a_row_for_each_eighth_of_the_run(capsys):
    assert main(["endurance", "--hours", "0.01", "--rate", "2", "--width", "48"]) == 0
    rows = [line.split("|") for line in capsys.readouterr().out.splitlines()[2:]]
    assert len(rows) == 8 and sum(int(row[2]) for row in rows) == 72
