"""Fusion and the observed maps."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import setting
from im2pano3d_ros.settings.robot import RobotSettings


@dataclass(frozen=True, kw_only=True)
class MappingSettings(RobotSettings):
    """Mapping"""

    max_range: float = setting(
        6.0, "Depth beyond this is not trusted, in metres.", limits=(0.5, float("inf")), live=True
    )
    step_height: float = setting(
        0.05,
        "What rises less than this above the floor is driven over, in metres.",
        limits=(0.02, 0.5),
        live=True,
    )
    memory_distance: float = setting(
        40.0,
        "The panorama forgets what it has not seen for this much travel, in metres. A radian's turn counts as one.",
        limits=(1, 1000),
        live=True,
    )
    memory_time: float = setting(
        600.0,
        "The panorama forgets what it has not seen for this long, in seconds.",
        limits=(1, 1e6),
        live=True,
    )
    grid_resolution: float = setting(0.05, "Side of an occupancy cell, in metres.", limits=(0.025, 0.2))
    max_map_size: float = setting(
        200.0,
        "Longest side of the building's grid, in metres. Past it, the part furthest from the robot is dropped.",
        limits=(50, 400),
    )
