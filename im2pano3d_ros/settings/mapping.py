"""Fusion and the observed maps."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import setting
from im2pano3d_ros.settings.robot import RobotSettings


@dataclass(frozen=True, kw_only=True)
class MappingSettings(RobotSettings):
    """Mapping"""

    max_range: float = setting(6.0, "Depth beyond this is not trusted, in metres.", limits=(0.5, float("inf")))
