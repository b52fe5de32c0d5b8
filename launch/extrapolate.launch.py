"""Starts the node, and on request a simulated robot, rviz, the explorer and what Nav2's mask needs."""

import os
from pathlib import Path, PurePosixPath
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.ros.common.fastdds import profile_environment
from im2pano3d_ros.ros.common.launching import NODES, checked, parameters_by_node
from im2pano3d_ros.settings.base import Setting

PACKAGE = "im2pano3d_ros"
SWITCHES = {
    "sim": "Also start a simulated robot in a generated house.",
    "rviz": "Also start rviz.",
    "explore": "Also start the explorer, which MOVES THE ROBOT by sending the next views to Nav2.",
    "costmap_mask": "Also start the filter info server that Nav2 needs to read the costmap mask.",
    "large_messages": "Give Fast DDS 32 MB of shared memory, unless you have a profile of your own.",
    "low_power": "Start from the settings for a small board, in config/low_power.yaml.",
    "use_sim_time": "Take the time from /clock.",
}
# Arguments that set the node's parameter of the same name, and win over params_file.
SHORTCUTS = (
    "camera",
    "depth_topic",
    "color_topic",
    "depth_transport",
    "color_transport",
    "labeller",
    "class_map",
    "backend",
)


def generate_launch_description() -> LaunchDescription:
    declared = NODES["im2pano3d"].declared()
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=_help(declared[name]))
                for name in SHORTCUTS
            ),
            DeclareLaunchArgument("namespace", default_value="", description="The robot's namespace."),
            DeclareLaunchArgument("params_file", default_value="", description="See config/im2pano3d.yaml."),
            *(
                DeclareLaunchArgument(
                    name, default_value="false", description=text, choices=["true", "false", "True", "False"]
                )
                for name, text in SWITCHES.items()
            ),
            OpaqueFunction(function=_actions),
        ]
    )


def _help(declared: Setting) -> str:
    choices = ", ".join(filter(None, declared.choices or ()))
    return f"{declared.description} One of: {choices}." if choices else declared.description


def _actions(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    on = {name for name in SWITCHES if given[name].lower() == "true"}
    config = Path(get_package_share_directory(PACKAGE), "config")
    namespace = given["namespace"].strip("/")
    clock = {"use_sim_time": True} if "use_sim_time" in on else {}
    # As in Nav2, a robot in a namespace has its own TF. The node finds it there by itself.
    own_tf = [("/tf", "tf"), ("/tf_static", "tf_static")]

    file = given["params_file"]
    values = parameters_by_node(Path(file).expanduser(), namespace) if file else {name: {} for name in NODES}
    shortcuts = {name: given[name] for name in SHORTCUTS if given[name]}
    preset = parameters_by_node(config / "low_power.yaml")["im2pano3d"] if "low_power" in on else {}
    values["im2pano3d"] = {"backend": "standard"} | preset | values["im2pano3d"] | shortcuts
    values["explorer"] = {"backend": values["im2pano3d"]["backend"]} | values["explorer"]

    def node(package: str, executable: str, name: str, **options: Any) -> Node:
        return Node(
            package=package, executable=executable, name=name, namespace=namespace, output="screen", **options
        )

    def ours(executable: str, name: str, **options: Any) -> Node:
        return node(PACKAGE, executable, name, parameters=[checked(name, values[name]) | clock], **options)

    actions = [ours("extrapolate", "im2pano3d", on_exit=Shutdown())]
    if "sim" in on:
        if values["im2pano3d"].get("camera") or values["im2pano3d"].get("depth_topic"):
            raise InputError("sim:=true brings its own camera: leave out 'camera' and 'depth_topic'")
        actions.append(ours("simulate", "simulator", remappings=own_tf))
    if "explore" in on:
        actions.append(ours("explorer", "explorer"))
    if "costmap_mask" in on:
        settings = [str(config / "nav2_mask_info.yaml"), {"use_sim_time": bool(clock)}]
        mask = {"mask_topic": str(PurePosixPath("/", namespace, "im2pano3d/costmap_mask"))}
        actions += [
            node(
                "nav2_map_server",
                "costmap_filter_info_server",
                "im2pano3d_filter_info",
                parameters=[*settings, mask],
            ),
            node(
                "nav2_lifecycle_manager",
                "lifecycle_manager",
                "lifecycle_manager_im2pano3d",
                parameters=settings,
            ),
        ]
    if "rviz" in on:
        layout = ["-d", str(config / "im2pano3d.rviz")]
        actions.append(
            node("rviz2", "rviz2", "rviz", arguments=layout, parameters=[clock], remappings=own_tf)
        )
    profile = profile_environment(os.environ) if on & {"large_messages", "sim"} else {}
    return [*(SetEnvironmentVariable(name, value) for name, value in profile.items()), *actions]
