"""The simulated robot's node."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import setting
from im2pano3d_ros.settings.robot import RobotSettings


@dataclass(frozen=True, kw_only=True)
class SimulatorSettings(RobotSettings):
    """Simulated robot"""

    seed: int = setting(0, "Which generated home to drive through.", limits=(0, 2**31 - 1))
    stairwell: bool = setting(
        False, "Cut an unguarded stairwell into its most open floor. There is then no tour."
    )
    tour: bool = setting(True, "Drive from room to room by itself, until the first cmd_vel.")
    lidar: bool = setting(False, "Also publish a lidar's scan, and the map and map frame that SLAM would.")
    localiser: bool = setting(False, "Publish the map frame, even with no lidar.")
    width: int = setting(640, "Width of the images, in pixels.", limits=(16, 4096))
    height: int = setting(480, "Height of the images, in pixels.", limits=(16, 4096))
    rate: float = setting(10.0, "Frames a second.", limits=(0.1, 200))
    render_rate: float = setting(
        10.0,
        "The most new views a second on a tour. Between them the robot stands still, which makes a fast camera cheap.",
        limits=(0.1, 200),
    )
    camera_height: float = setting(0.6, "Height of the camera above the floor, in metres.", limits=(0.1, 2))
    noise: float = setting(1.0, "0 is exact depth, and 1 is like a stereo camera.", limits=(0, 10))
    reliable: bool = setting(True, "Whether the camera's topics are reliable, or best effort.")
