from functools import partial
from pathlib import Path

import pytest
from rclpy.node import Node
from rclpy.parameter import Parameter
from ros_rig import parameter_arguments

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.ros.common.launching import NODES, checked, launch_parameters, parameters_by_node
from im2pano3d_ros.ros.common.parameters import Parameters
from im2pano3d_ros.ros.common.reference import COMMAND, generated_files
from im2pano3d_ros.ros.demo.harness import background_node
from im2pano3d_ros.settings.node import NodeConfig

ROOT = Path(__file__).parents[2]


def declare(stack, *ros_args, name="im2pano3d"):
    node = stack.enter_context(background_node(partial(Node, name), ros_args))
    return node, Parameters(node, NODES[name])


@pytest.mark.parametrize("path", list(generated_files()))
def test_generated_files_are_current(path):
    assert (ROOT / path).read_text() == generated_files()[path], f"Run: {COMMAND}"


@pytest.mark.parametrize("name", NODES)
def test_ros_reads_the_whole_parameter_file_as_the_defaults_in_any_namespace(stack, name):
    file = ROOT / "config" / "im2pano3d.yaml"
    _, parameters = declare(stack, "--params-file", str(file), "-r", "__ns:=/fleet/robot", name=name)
    assert parameters.settings == NODES[name]()
    in_file = parameters_by_node(file, "fleet/robot")[name]
    assert in_file.keys() == {key for key, value in vars(NODES[name]()).items() if value != ()}


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")]
)
def test_yaml_as_people_save_it(stack, tmp_path, encoding, newline):
    file = tmp_path / "mine.yaml"
    file.write_text(
        "im2pano3d:\n  ros__parameters:\n    max_range: 5\n    cloud_stride: 3.0\n", encoding, None, newline
    )
    node, parameters = declare(stack, "--params-file", str(file))
    assert parameters.settings == NodeConfig(max_range=5.0, cloud_stride=3)
    assert node.get_parameter("max_range").type_ == Parameter.Type.DOUBLE


@pytest.mark.parametrize(
    ("name", "value"),
    [("robot_radius", -1), ("robot_radius", "wide"), ("camera", "kinect"), ("robot_raduis", 0.3)],
)
def test_a_wrong_value_or_key_is_refused_by_name_at_start_up(stack, name, value):
    with pytest.raises(InputError, match=name):
        declare(stack, *parameter_arguments(**{name: value}))


def test_parameters_describe_themselves(stack):
    node, _ = declare(stack, "-p", "use_sim_time:=true")
    assert all(node.describe_parameter(name).description for name in NodeConfig.declared())
    assert node.describe_parameter("robot_radius").floating_point_range[0].to_value == 2
    assert node.describe_parameter("cloud_stride").integer_range[0].to_value == 16
    assert "best_effort" in node.describe_parameter("reliability").additional_constraints


@pytest.mark.parametrize("value", [0, 1e9, float("nan"), "fast", True, [1.0]])
def test_a_wrong_change_is_refused_by_name_and_a_right_one_is_taken(stack, value):
    node, parameters = declare(stack)
    [refusal] = node.set_parameters([Parameter("prediction_rate", value=value)])
    assert not refusal.successful
    assert "prediction_rate" in refusal.reason
    assert parameters.settings == NodeConfig()
    assert node.set_parameters([Parameter("prediction_rate", value=2)])[0].successful
    assert parameters.settings.prediction_rate == 2.0


@pytest.mark.parametrize(
    "text", ["/**:\n  ros__parameters:\n    max_range: 5\n    seed: 3\n", "max_range: 5\nseed: 3\n"]
)
def test_launch_gives_each_node_its_share_of_a_common_section(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    values = parameters_by_node(tmp_path / "mine.yaml", "robot")
    assert values == {"im2pano3d": {"max_range": 5}, "explorer": {}, "simulator": {"seed": 3}}
    assert isinstance(checked("im2pano3d", values["im2pano3d"])["max_range"], float)


def test_launch_takes_the_robots_size_from_nav2_unless_it_is_given():
    arguments = {"params_file": "", "nav2": "odometry", "robot_height": "0.35", "device": "cpu"}
    robot = {"robot_radius": 0.3, "base_frame": "base"}
    values = launch_parameters(arguments, {"sim"}, "/", robot, ROOT / "config")
    assert values["im2pano3d"].items() >= {**robot, "map_frame": "none", "device": "cpu"}.items()
    assert values["simulator"].items() >= {"robot_radius": 0.3, "robot_height": 0.35, "tour": False}.items()
    assert values["explorer"]["base_frame"] == "base"
    values = launch_parameters(arguments | {"robot_radius": "1"}, set(), "/", robot, ROOT / "config")
    assert values["im2pano3d"]["robot_radius"] == 1.0


def test_launch_refuses_a_file_that_misses_the_node(tmp_path):
    (tmp_path / "mine.yaml").write_text("im2pano3d:\n  ros__parameters:\n    max_range: 5\n")
    with pytest.raises(InputError, match="sets nothing for /robot/im2pano3d"):
        parameters_by_node(tmp_path / "mine.yaml", "robot")
