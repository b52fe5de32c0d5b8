"""Shares one parameter file out among the nodes that the launch file starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
