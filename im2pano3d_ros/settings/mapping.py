"""Fusion and the observed maps."""

from dataclasses import dataclass, replace
from typing import TypeVar

from im2pano3d_ros.settings.base import setting
from im2pano3d_ros.settings.presets import PRESETS
from im2pano3d_ros.settings.robot import RobotSettings

M = TypeVar("M", bound="MappingSettings")


@dataclass(frozen=True, kw_only=True)
class MappingSettings(RobotSettings):
    """Mapping"""

    max_range: float = setting(
        6.0, "Depth beyond this is not trusted, in metres.", limits=(0.5, float("inf")), live=True
    )
    depth_near: float = setting(
        0.0,
        "The camera gives no reading nearer than this, in metres. 0 takes the preset's value, or else 0.8.",
        limits=(0, 3),
    )
    depth_far: float = setting(
        0.0,
        "A depth of +Inf means free space up to here, in metres, or as far as the camera has measured if that "
        "is more. 0 takes the preset's value, if it has one.",
        limits=(0, 200),
    )
    depth_noise: float = setting(
        0.0,
        "The standard deviation of depth at 1 m, in metres. It grows with the square of depth. "
        "0 takes the preset's value, or else 0.002.",
        limits=(0, 0.02),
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
        1000.0,
        "Longest side of the grid that is handed out, in metres. What lies further from the robot is still kept.",
        limits=(50, 2000),
    )

    @property
    def near_m(self) -> float:
        """`depth_near`, or where that is not set, a depth from which common cameras all read."""
        return self.depth_near or 0.8

    @property
    def noise_m(self) -> float:
        """`depth_noise`, or where that is not set, a good stereo camera's."""
        return self.depth_noise or 0.002

    def for_camera(self: M, camera: str) -> M:
        """These settings, with the limits of a camera preset in place of those that are 0. "" is no preset."""
        limits = PRESETS[camera].limits._asdict() if camera else {}
        return replace(self, **{name: getattr(self, name) or value for name, value in limits.items()})
