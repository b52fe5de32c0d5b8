"""The robot's body."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class RobotSettings(Settings):
    """Robot"""

    robot_radius: float = setting(
        0.2, "Radius of a circle round the robot's base, in metres.", limits=(0.01, 2)
    )
    robot_height: float = setting(
        1.0, "Height of the robot, in metres. Things above it are not obstacles.", limits=(0.1, 3)
    )
    base_height: float = setting(
        -1.0,
        "Height of the base frame above the floor, in metres. If negative, the base is taken to be on the floor "
        "until the robot turns or drives, and its cameras show otherwise.",
        limits=(-1, 2),
    )
