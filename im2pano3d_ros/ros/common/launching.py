"""The parameters of each node that the launch file starts, from its arguments and files."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import yaml

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.settings.base import Settings
from im2pano3d_ros.settings.explorer import ExplorerSettings
from im2pano3d_ros.settings.formats.yaml_file import read_parameters, section_names
from im2pano3d_ros.settings.node import OWNED_BY_ROS, NodeConfig
from im2pano3d_ros.settings.simulator import SimulatorSettings

NODES: dict[str, type[Settings]] = {
    "im2pano3d": NodeConfig,
    "explorer": ExplorerSettings,
    "simulator": SimulatorSettings,
}
SHORTCUTS = {
    **dict.fromkeys(
        (
            "camera",
            "depth_topic",
            "color_topic",
            "depth_transport",
            "color_transport",
            "labeller",
            "class_map",
        ),
        "im2pano3d",
    ),
    **dict.fromkeys(("robot_radius", "robot_height", "device", "backend"), "im2pano3d"),
    **dict.fromkeys(("seed", "stairwell", "camera_height"), "simulator"),
    "return_to_start": "explorer",
}
"""Launch arguments that set the parameter of the same name, and whose it is."""
SIMULATION = "/sim"
"""The namespace of the simulated robot, and of everything that is launched with it."""
OWN_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]
"""Remapping rules that put TF in a node's namespace."""


def launch_parameters(
    arguments: Mapping[str, str], switches: Set[str], namespace: str, robot: Mapping[str, Any], config: Path
) -> dict[str, dict[str, Any]]:
    """Each node's. Arguments win over params_file, that over low_power, and that over what Nav2 says of the `robot`."""
    setup, is_simulated = arguments.get("nav2", ""), "sim" in switches
    values: dict[str, dict[str, Any]] = {
        "im2pano3d": {
            "backend": "standard",
            **robot,
            **({"map_frame": "none"} if setup == "odometry" else {}),
        },
        "explorer": {},
        "simulator": {
            "tour": not (setup or "explore" in switches),
            "lidar": setup == "lidar",
            "localiser": setup == "camera",
        },
    }
    files = [config / "low_power.yaml"] * ("low_power" in switches)
    for file in files + [Path(arguments["params_file"]).expanduser()] * bool(arguments["params_file"]):
        for node, given in parameters_by_node(file, namespace).items():
            values[node] |= given
    for name, node in SHORTCUTS.items():
        if text := arguments.get(name):
            is_text = isinstance(NODES[node].declared()[name].default, str)
            values[node][name] = text if is_text else yaml.safe_load(text)

    main = values["im2pano3d"]
    if is_simulated and (main.get("camera") or main.get("depth_topic")):
        raise InputError("sim:=true brings its own camera: leave out 'camera' and 'depth_topic'")
    for node, shared in (
        ("explorer", ("backend", "base_frame")),
        ("simulator", ("robot_radius", "robot_height")),
    ):
        values[node] = {name: main[name] for name in shared if main.get(name)} | values[node]
    clock = {"use_sim_time": True} if "use_sim_time" in switches else {}
    return {node: checked(node, each) | clock for node, each in values.items()}


def parameters_by_node(path: Path, namespace: str = "") -> dict[str, dict[str, Any]]:
    """A section for every node (`/**`) may hold the settings of any of ours, and each gets only its own."""
    prefix = f"/{namespace.strip('/')}".rstrip("/")
    given = {node: read_parameters(path, f"{prefix}/{node}") for node in NODES}
    if not any(given.values()) and (sections := section_names(path)):
        raise InputError(
            f"{path} sets nothing for {prefix}/im2pano3d: its sections are {', '.join(sections)}. "
            "One named /**/im2pano3d applies in every namespace"
        )
    anyones = {name for kind in NODES.values() for name in kind.declared()}
    return {
        node: {
            name: value
            for name, value in given[node].items()
            if name in kind.declared() or name not in anyones
        }
        for node, kind in NODES.items()
    }


def checked(node: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse a wrong value before anything starts, and give the rest the types that ROS insists on."""
    own = {name: value for name, value in values.items() if not name.startswith(OWNED_BY_ROS)}
    settings = NODES[node].from_mapping(own)
    typed = {**values, **{name: getattr(settings, name) for name in own}}
    return {name: value for name, value in typed.items() if value != ()}  # ROS cannot pass an empty list.
