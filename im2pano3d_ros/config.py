"""The settings of an `Extrapolator`."""

from dataclasses import dataclass

from im2pano3d_ros.settings.labelling import LabellingSettings
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_ros.settings.planning import PlanningSettings


@dataclass(frozen=True, kw_only=True)
class Config(LabellingSettings, PlanningSettings, MappingSettings):
    """Every section that the core reads, under flat names: `Config(robot_radius=0.3, max_range=4.0)`."""
