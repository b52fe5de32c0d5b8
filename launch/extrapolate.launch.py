"""Starts the node, and on request a simulated robot, Nav2, the explorer and rviz."""

import os
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node, PushRosNamespace, SetRemap

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.ros.common.fastdds import profile_environment
from im2pano3d_ros.ros.common.launching import NODES, OWN_TF, SHORTCUTS, SIMULATION, launch_parameters
from im2pano3d_ros.ros.nav2.parameters import SETUPS, Nav2Parameters
from im2pano3d_ros.settings.base import Setting

PACKAGE = "im2pano3d_ros"
ARGUMENTS = {
    "namespace": "The robot's namespace.",
    "params_file": "See config/im2pano3d.yaml.",
    "nav2_params": "Your Nav2 parameters, which also give the robot's size. With nav2, the default is Nav2's own.",
}
SWITCHES = {
    "sim": f"Also start a simulated robot in a generated home. Everything then runs under {SIMULATION}.",
    "rviz": "Also start rviz.",
    "explore": "Also start the explorer, which MOVES THE ROBOT by sending the next views to Nav2.",
    "costmap_mask": "Let the prediction steer Nav2's planner.",
    "shared_tf": "Read /tf, and not the tf in the robot's namespace.",
    "large_messages": "Give Fast DDS 32 MB of shared memory, unless you have a profile of your own.",
    "low_power": "Start from the settings for a small board, in config/low_power.yaml.",
    "use_sim_time": "Take the time from /clock.",
}


def generate_launch_description() -> LaunchDescription:
    texts = {name: _help(NODES[node].declared()[name]) for name, node in SHORTCUTS.items()} | ARGUMENTS
    setups = "; ".join(f"{name}: {text}" for name, text in SETUPS.items())
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in texts.items()
            ),
            DeclareLaunchArgument(
                "nav2",
                default_value="",
                description=f"Also start Nav2, with our layers, for a robot with {setups}.",
                choices=["", *SETUPS],
            ),
            *(
                DeclareLaunchArgument(
                    name, default_value="false", description=text, choices=["true", "false", "True", "False"]
                )
                for name, text in SWITCHES.items()
            ),
            # In a group, so that nothing set here reaches a launch file that includes this one.
            OpaqueFunction(function=lambda context: [GroupAction(_actions(context))]),
        ]
    )


def _help(declared: Setting) -> str:
    choices = ", ".join(filter(None, declared.choices or ()))
    return f"{declared.description} One of: {choices}." if choices else declared.description


def _actions(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    on = {name for name in SWITCHES if given[name].lower() == "true"}
    if "sim" in on and (clash := on & {"use_sim_time", "shared_tf"}):
        raise InputError(f"sim:=true has its own TF and goes by wall time: leave out '{min(clash)}'")
    config = Path(get_package_share_directory(PACKAGE), "config")
    robot = str(PurePosixPath("/", given.get("ros_namespace", ""), given["namespace"].strip("/")))
    namespace = (SIMULATION + robot).rstrip("/") if "sim" in on else robot
    nav2_file = Path(given["nav2_params"]).expanduser() if given["nav2_params"] else None
    if given["nav2"] and not nav2_file:
        nav2_file = Path(get_package_share_directory("nav2_bringup"), "params", "nav2_params.yaml")
    nav2 = Nav2Parameters(nav2_file, namespace) if nav2_file else None
    if nav2 and "sim" in on:
        nav2.fit_to_simulator()
    values = launch_parameters(given, on, robot, nav2.robot_settings() if nav2 else {}, config)
    clock = {"use_sim_time": "use_sim_time" in on}

    def node(package: str, executable: str, name: str, *parameters: Any, **options: Any) -> Node:
        # As in Nav2, a robot in a namespace has its own TF.
        options |= {
            "namespace": namespace,
            "remappings": [] if "shared_tf" in on else OWN_TF,
            "output": "screen",
        }
        return Node(package=package, executable=executable, name=name, parameters=list(parameters), **options)

    environment = profile_environment(os.environ) if on & {"large_messages", "sim"} else {}
    if "sim" in on:
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    actions: list[Action] = [SetEnvironmentVariable(name, value) for name, value in environment.items()]
    if nav2 and given["nav2"]:
        nav2.add_layers(given["nav2"], "costmap_mask" in on)
        actions.append(_navigation(nav2, namespace, clock["use_sim_time"]))
    actions.append(node(PACKAGE, "extrapolate", "im2pano3d", values["im2pano3d"]))
    if "sim" in on:
        actions.append(node(PACKAGE, "simulate", "simulator", values["simulator"]))
    if "explore" in on:
        actions.append(node(PACKAGE, "explorer", "explorer", values["explorer"]))
    if "costmap_mask" in on:
        settings = str(config / "nav2_mask_info.yaml"), clock
        mask = {"mask_topic": str(PurePosixPath(namespace, "im2pano3d/costmap_mask"))}
        actions += [
            node("nav2_map_server", "costmap_filter_info_server", "im2pano3d_filter_info", *settings, mask),
            node("nav2_lifecycle_manager", "lifecycle_manager", "lifecycle_manager_im2pano3d", *settings),
        ]
    if "rviz" in on:
        actions.append(
            node("rviz2", "rviz2", "rviz", clock, arguments=["-d", str(config / "im2pano3d.rviz")])
        )
    return actions


def _navigation(parameters: Nav2Parameters, namespace: str, use_sim_time: bool) -> Action:
    with tempfile.NamedTemporaryFile("w", prefix="im2pano3d_nav2_", suffix=".yaml", delete=False) as file:
        file.write(parameters.text())
    source = Path(get_package_share_directory("nav2_bringup"), "launch", "navigation_launch.py")
    arguments = {
        "namespace": namespace.rstrip("/"),
        "params_file": file.name,
        "use_sim_time": str(use_sim_time),
        "use_composition": "False",
    }
    # A costmap looks for a relative topic under its own name. A TurtleBot 4's parameters count on these rules.
    scans = [
        SetRemap(str(PurePosixPath(namespace, costmap, "scan")), str(PurePosixPath(namespace, "scan")))
        for costmap in ("global_costmap", "local_costmap")
    ]
    include = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(source)), launch_arguments=arguments.items()
    )
    return GroupAction([PushRosNamespace(namespace), *scans, include])
