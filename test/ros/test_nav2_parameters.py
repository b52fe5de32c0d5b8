"""`im2pano3d nav2`, on a file with the shape of Nav2's own."""

import pytest
import yaml

from im2pano3d_ros.cli import main
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.ros.nav2.parameters import LAYER, MASK, SETUPS, Nav2Parameters

OWN = """\
bt_navigator: {ros__parameters: {global_frame: map}}
behavior_server: {ros__parameters: {global_frame: map}}
planner_server: {ros__parameters: {GridBased: {allow_unknown: true}}}
collision_monitor:
  ros__parameters:
    cmd_vel_out_topic: /cmd_vel
    observation_sources: [scan]
    scan: {type: scan, topic: /scan}
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      footprint: "[[0.3, 0.4], [0.3, -0.4], [-0.3, -0.4], [-0.3, 0.4]]"
      plugins: [lidar, inflation]
      lidar: &lidar
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, expected_update_rate: 0.3}
      inflation: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.7}
global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_radius: 0.31
      track_unknown_space: true
      plugins: [static_layer, lidar, inflation]
      static_layer: {plugin: "nav2_costmap_2d::StaticLayer"}
      lidar: *lidar
      inflation: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.9}
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.yaml").write_text(OWN)
    return tmp_path / "own.yaml"


def added(path, *options):
    out = path.with_name(f"from_{path.name}")
    assert main(["nav2", str(path), "--out", str(out), *options]) == 0
    return yaml.safe_load(out.read_text())


def costmaps(document):
    return [document[name][name]["ros__parameters"] for name in ("global_costmap", "local_costmap")]


def test_our_layer_goes_before_inflation_and_all_else_is_kept(own):
    document = added(own, "--namespace", "robot")
    assert costmaps(document)[1][LAYER]["marks"]["expected_update_rate"] > 0
    for costmap in costmaps(document):
        assert costmap["plugins"].pop(-2) == LAYER
        assert costmap.pop(LAYER)["marks"]["topic"] == "/robot/im2pano3d/obstacles"
    monitor = document["collision_monitor"]["ros__parameters"]
    assert monitor["observation_sources"].pop() == LAYER
    assert monitor.pop(LAYER)["source_timeout"] < 2
    assert document == yaml.safe_load(OWN)


@pytest.mark.parametrize("setup", SETUPS)
def test_doing_it_again_changes_nothing(own, setup):
    options = "--setup", setup, "--costmap-mask"
    assert added(own, *options) == added(own.with_name("from_own.yaml"), *options)


def test_with_odometry_alone_nothing_waits_for_a_map_or_a_lidar(own):
    document = added(own, "--setup", "odometry")
    assert "frame: map" not in yaml.dump(document)
    assert costmaps(document)[0]["static_layer"]["map_topic"] == "/im2pano3d/occupancy/observed"
    assert all("expected_update_rate" not in each["lidar"]["scan"] for each in costmaps(document))


def test_the_mask_is_only_planned_on_while_the_node_lives_and_never_opens_forbidden_space(own):
    whole, local = costmaps(added(own, "--costmap-mask"))
    assert (whole["filters"], "filters" in local) == ([MASK], False)
    assert whole[LAYER]["marks"]["expected_update_rate"] > 0
    own.write_text(OWN.replace("allow_unknown: true", "allow_unknown: false"))
    with pytest.raises(InputError, match="allow_unknown"):
        Nav2Parameters(own).add_layers("lidar", mask=True)


def test_the_robots_size_and_frame_are_read(own):
    expected = {"robot_radius": 0.5, "base_frame": "base_footprint", "mask_inflation_radius": 0.9}
    assert Nav2Parameters(own).robot_settings() == expected


def test_a_rehearsal_has_no_topic_outside_its_namespace(own):
    parameters = Nav2Parameters(own, "/sim")
    parameters.fit_to_simulator()
    parameters.add_layers("lidar", mask=True)
    assert {word.split("/")[1] for word in parameters.text().split() if word.startswith("/")} == {"sim"}


def test_a_file_from_windows_gives_the_same(own):
    clean = added(own)
    own.write_text(OWN, "utf-8-sig", newline="\r\n")
    assert added(own) == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("amcl: {ros__parameters: {}}", "0 sections for global_costmap"),
        (OWN.replace("[static_layer, lidar, inflation]", "inflation"), "plugins"),
        (OWN, "did not write it"),
    ],
)
def test_a_wrong_file_is_refused_and_the_users_own_is_never_overwritten(own, capsys, text, words):
    own.write_text(text)
    assert main(["nav2", str(own), "--out", str(own)]) == 1
    assert words in capsys.readouterr().err
    assert own.read_text() == text
