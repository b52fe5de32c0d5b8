from pathlib import Path

import yaml

from im2pano3d_ros.settings.planning import PlanningSettings

CONFIG = Path(__file__).parents[2] / "config"


def costmap(name):
    return yaml.safe_load((CONFIG / "nav2_costmaps.yaml").read_text())[name][name]["ros__parameters"]


def test_the_prediction_reaches_only_the_global_costmap_and_only_as_a_mask():
    assert "filters" not in costmap("local_costmap")
    assert costmap("global_costmap")["track_unknown_space"]
    for name in "global_costmap", "local_costmap":
        assert all(layer in costmap(name) for layer in costmap(name)["plugins"])
        assert "predicted" not in str(costmap(name))


def test_the_files_agree_with_each_other_and_with_the_defaults():
    info = yaml.safe_load((CONFIG / "nav2_mask_info.yaml").read_text())["/**/im2pano3d_filter_info"]
    settings, planner = PlanningSettings(), costmap("global_costmap")
    assert (
        planner[planner["filters"][0]]["filter_info_topic"]
        == f"/{info['ros__parameters']['filter_info_topic']}"
    )
    assert planner["inflation_layer"]["inflation_radius"] <= settings.mask_inflation_radius
    assert planner["robot_radius"] == settings.robot_radius
    assert planner["camera_layer"]["camera_marks"]["max_obstacle_height"] == settings.robot_height
