"""What only the ROS node reads."""

from dataclasses import dataclass

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.config import Config
from im2pano3d_ros.settings.base import Settings, setting
from im2pano3d_ros.settings.sensing import SensingSettings

BACKENDS = ("portable", "standard")
OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")
"""How the names of ROS's own parameters begin."""


@dataclass(frozen=True, kw_only=True)
class NodeSettings(Settings):
    """Node"""

    autostart: bool = setting(True, "Configure and activate at start-up. Turn off under a lifecycle manager.")
    backend: str = setting(
        "portable",
        "standard uses cv_bridge, message_filters and tf2; portable needs none of them. "
        "`ros2 launch` picks standard where this is not set.",
        choices=BACKENDS,
    )
    reliability: str = setting(
        "auto",
        "Of the camera subscriptions. auto is reliable where the publisher offers that.",
        choices=("auto", "reliable", "best_effort"),
    )
    frame_rate: float = setting(
        0.0, "The most frames a second to fuse from each camera. 0 means all.", limits=(0, 1000), live=True
    )
    prediction_rate: float = setting(5.0, "The most predictions a second.", limits=(0.01, 60), live=True)
    completion_rate: float = setting(
        1.0,
        "The most scene completions a second. 0 turns completion off, for the occupancy too.",
        limits=(0, 30),
    )
    cloud_stride: int = setting(
        2, "Clouds take every n-th row and column of the panorama.", limits=(1, 16), live=True
    )
    probability_class: str = setting(
        "chair", "The class that ~/panorama/probability shows.", choices=CLASS_NAMES, live=True
    )
    map_file: str = setting(
        "",
        "The file of ~/save and ~/load. Empty means one named after the node, in $ROS_HOME/im2pano3d.",
        live=True,
    )


@dataclass(frozen=True, kw_only=True)
class NodeConfig(Config, SensingSettings, NodeSettings):
    """Every parameter of the node."""
