import math
from dataclasses import replace

import numpy as np
import pytest
from mapping_rooms import boxes
from PIL import Image
from planning_rooms import box_room

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.classes import Label
from im2pano3d_ros.cli import main
from im2pano3d_ros.evaluation.exploration.comparison import table
from im2pano3d_ros.evaluation.exploration.errands import FINISHED, Trial, drive, explore, find
from im2pano3d_ros.evaluation.exploration.perception import CameraPerception, QuickPerception
from im2pano3d_ros.evaluation.exploration.policies import POLICIES
from im2pano3d_ros.evaluation.exploration.rover import Rover
from im2pano3d_ros.geometry.grid import OCCUPIED, cell_centers
from im2pano3d_ros.networks.floor_plan.predictor import FloorPlanPredictor
from im2pano3d_ros.sim.world import CONFIG, World, with_hazards

WALLS = box_room(-2, -2, 4, 2, ((1, -2, 0), (1.1, 0.6, 2.5)), ((1, 1.5, 0), (1.1, 2, 2.5)))
TWO_ROOMS = World("two rooms", WALLS + boxes(((1.1, -2, 0), (2.5, -0.6, 0.5)), label=Label.BED))
START = np.array([-1.0, -1, 2])


@pytest.fixture(scope="module")
def extrapolator():
    return Extrapolator(CONFIG)


@pytest.fixture(scope="module")
def predictor():
    return FloorPlanPredictor(CONFIG, CONFIG.robot_height)


def robot(perception, drift=0.0, start=START):
    return perception, Rover(perception.world, start, perception.see, drift)


@pytest.mark.parametrize("policy", [name for name in POLICIES["explore"] if name != "ours-completed"])
def test_every_policy_explores_the_second_room(predictor, policy):
    trial = explore(*robot(QuickPerception(TWO_ROOMS, predictor)), policy)
    assert (trial.ending, trial.collisions) == (FINISHED, 0)
    assert trial.seconds < 90


@pytest.mark.parametrize("policy", POLICIES["find"])
def test_a_search_ends_when_the_class_is_in_sight(predictor, policy):
    trial = find(*robot(QuickPerception(TWO_ROOMS, predictor, sought=Label.BED)), policy)
    assert trial.ending == FINISHED
    assert trial.trail[-1, 0] > 0.3


@pytest.mark.slow
@pytest.mark.parametrize("policy", POLICIES["drive"])
def test_the_mask_does_not_close_the_door_to_a_goal(predictor, policy):
    trial = drive(*robot(QuickPerception(TWO_ROOMS, predictor)), policy, np.array([3.3, -1]))
    assert (trial.ending, trial.collisions) == (FINISHED, 0)
    assert 15 < trial.seconds < 60


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "drift", "camera_yaw"),
    [("ours-completed", 0.02, 0), ("ours", 0, math.pi / 2)],
    ids=["drift", "sideways"],
)
def test_the_whole_pipeline_finishes_unharmed_when_things_are_harder(extrapolator, policy, drift, camera_yaw):
    trial = explore(*robot(CameraPerception(TWO_ROOMS, extrapolator, camera_yaw), drift), policy)
    assert (trial.ending, trial.collisions) == (FINISHED, 0)


@pytest.mark.slow
@pytest.mark.parametrize("is_told", [True, False])
def test_glass_across_the_way_is_hit_unless_it_is_in_the_slam_map(extrapolator, is_told):
    world = with_hazards(World("hall", box_room(-2, -1.5, 12, 1.5)))
    glass = cell_centers(world.slam_map)[world.slam_map.cells == OCCUPIED]
    start = np.array([*(glass[0] - (0.8, 0)), 0])
    perception = CameraPerception(world if is_told else replace(world, slam_map=None), extrapolator)
    trial = explore(*robot(perception, start=start), "ours", 0.6)
    assert (trial.ending, trial.collisions == 0) == (FINISHED, is_told)


@pytest.mark.slow
def test_a_stairwell_in_the_way_is_driven_round(extrapolator):
    sides = [((-2, -2, -1), (1, 2, 0)), ((2.5, -2, -1), (8, 2, 0)), ((1, 0.8, -1), (2.5, 2, 0))]
    walls = [((-2, y, -1), (8, y + 0.1, 2.5)) for y in (-2.1, 2)] + [
        ((x, -2, -1), (x + 0.1, 2, 2.5)) for x in (-2.1, 8)
    ]
    scene = boxes(*sides, ((1, -2, -1.2), (2.5, 0.8, -1)), label=Label.FLOOR) + boxes(
        *walls, label=Label.WALL
    )
    trial = explore(*robot(CameraPerception(World("landing", scene), extrapolator)), "ours")
    assert (trial.ending, trial.collisions) == (FINISHED, 0)
    assert trial.trail[:, 0].max() > 2.5


@pytest.mark.slow
def test_it_says_when_exploration_is_complete(extrapolator):
    world = World(
        "room", box_room(-2, -2, 2, 2, ((0.5, 0.5, 0), (0.6, 1.85, 2.5)), ((0.5, 0.5, 0), (1.85, 0.6, 2.5)))
    )
    perception, rover = robot(CameraPerception(world, extrapolator))
    trial = explore(perception, rover, "ours", coverage=1.01)
    assert perception.extrapolator.predict().no_view_reason == "exploration is complete"
    assert np.isfinite(trial.seen_s).mean() > 0.95


def test_an_unfinished_run_is_marked_and_earns_no_saving():
    def runs(*ends):
        return [Trial(seconds, ending, 0, np.empty(0), np.empty(0)) for seconds, ending in ends]

    results = {
        "frontier": runs((100, FINISHED), (100, FINISHED)),
        "ours": runs((60, FINISHED), (2, "gave up")),
    }
    text = table({"a": results}, list(results))
    assert "| a | 100 | 31 (1 unfinished) |" in text
    assert "| saved against frontier |  | 40% |" in text


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_command_runs_the_other_errands_or_says_why_not(tmp_path, capsys):
    for name, width in ("long", 170), ("short", 60):
        Image.new("L", (width, 30), 254).save(tmp_path / f"{name}.png")

    def run(world, *options):
        return main(
            ["explore", world, "--fast", "--out", str(tmp_path), "--errand", *options]
        ), capsys.readouterr()

    assert "saved against no-prediction" in run(str(tmp_path / "long.png"), "drive", "--policy", "all")[1].out
    assert "| finished | 1 of 1 |" in run("home:2", "find")[1].out
    assert "too small for a drive" in run(str(tmp_path / "short.png"), "drive")[1].err
    assert "has no bed or sofa" in run(str(tmp_path / "short.png"), "find")[1].err
