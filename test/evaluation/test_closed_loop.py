import math

import numpy as np
import pytest
from PIL import Image
from planning_rooms import box_room

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.cli import main
from im2pano3d_ros.evaluation.exploration.comparison import table
from im2pano3d_ros.evaluation.exploration.policies import POLICIES
from im2pano3d_ros.evaluation.exploration.trial import Conditions, Trial, explore
from im2pano3d_ros.evaluation.studies import mask_study, occupancy_study
from im2pano3d_ros.sim.world import CONFIG, World, with_hazards

TWO_ROOMS = World(
    "two rooms", box_room(-2, -2, 4, 2, ((1, -2, 0), (1.1, 0.6, 2.5)), ((1, 1.5, 0), (1.1, 2, 2.5)))
)
START = np.array([-1.0, -1, 2])


@pytest.fixture(scope="module")
def extrapolator():
    return Extrapolator(CONFIG)


@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_finds_the_second_room(extrapolator, policy):
    trial = explore(extrapolator, TWO_ROOMS, START, policy, Conditions())
    assert (trial.ending, trial.collisions) == ("covered", 0)
    assert trial.seconds < 90


@pytest.mark.parametrize(
    ("world", "conditions"),
    [
        (TWO_ROOMS, Conditions(drift=0.02)),
        (TWO_ROOMS, Conditions(camera_yaw=math.pi / 2)),
        (with_hazards(World("hall", box_room(-2, -2, 8, 3))), Conditions()),
    ],
    ids=["drift", "sideways", "hazards"],
)
def test_it_finishes_unharmed_when_things_are_harder(extrapolator, world, conditions):
    trial = explore(extrapolator, world, START, "no-prediction", conditions)
    assert (trial.ending, trial.collisions) == ("covered", 0)


def test_it_says_when_exploration_is_complete(extrapolator):
    world = World(
        "room", box_room(-2, -2, 2, 2, ((0.5, 0.5, 0), (0.6, 1.85, 2.5)), ((0.5, 0.5, 0), (1.85, 0.6, 2.5)))
    )
    trial = explore(extrapolator, world, START, "ours", Conditions(coverage=1.01))
    assert trial.ending == "gave up"
    assert np.isfinite(trial.seen_s).mean() > 0.95


@pytest.mark.parametrize("has_lidar", [False, True])
def test_the_mask_does_not_close_the_door_to_a_goal(extrapolator, has_lidar):
    lidar = mask_study.LidarMap(TWO_ROOMS.truth.grid) if has_lidar else None
    assert 15 < mask_study.drive(extrapolator, TWO_ROOMS, START, np.array([3.0, -1]), lidar, True) < 60


def test_the_occupancy_score_is_one_for_the_truth_and_less_for_a_disc(extrapolator):
    cells, (false, observed) = occupancy_study.look(extrapolator, TWO_ROOMS, START)
    assert occupancy_study.floor_iou(cells, cells.floor) == 1
    assert occupancy_study.floor_iou(cells, cells.distance_m < 3) < occupancy_study.floor_iou(
        cells, cells.chance < 0.5
    )
    assert false / observed < 0.02


def test_an_unfinished_run_is_marked_and_earns_no_saving():
    def runs(*ends):
        return [Trial(seconds, ending, 0, np.empty(0), np.empty(0)) for seconds, ending in ends]

    results = {
        "frontier": runs((100, "covered"), (100, "covered")),
        "ours": runs((60, "covered"), (2, "gave up")),
    }
    text = table({"a": results}, list(results))
    assert "| a | 100 | 31 (1 unfinished) |" in text
    assert "| saved against frontier |  | 40% |" in text


def test_the_command_draws_a_run_and_can_resume(tmp_path, capsys):
    Image.new("L", (80, 60), 254).save(tmp_path / "plan.png")
    argv = ["explore", str(tmp_path / "plan.png"), "--out", str(tmp_path / "out"), "--resume"]
    assert main(argv) == 0
    first, written = capsys.readouterr().out, (tmp_path / "out/plan-ours-0.npz").stat().st_mtime_ns
    assert "| finished | 1 of 1 |" in first
    assert (tmp_path / "out/plan.png").stat().st_size > 5000
    assert main(argv) == 0
    assert (capsys.readouterr().out, (tmp_path / "out/plan-ours-0.npz").stat().st_mtime_ns) == (
        first,
        written,
    )


@pytest.mark.parametrize(
    ("options", "words"), [(["occupancy", "--fit"], "HIDDEN_WEIGHTS = ["), (["mask"], "| 1 and 1 of 1 |")]
)
def test_the_studies_run_from_the_command(tmp_path, capsys, options, words):
    Image.new("L", (140, 30), 254).save(tmp_path / "plan.png")
    assert main(["study", *options, str(tmp_path / "plan.png"), "--starts", "1"]) == 0
    assert words in capsys.readouterr().out
