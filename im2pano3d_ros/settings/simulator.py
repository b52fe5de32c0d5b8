"""The simulated robot's node."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SimulatorSettings(Settings):
    """Simulated robot"""

    seed: int = setting(0, "Which generated house to drive through.", limits=(0, 2**31 - 1))
    width: int = setting(640, "Width of the images, in pixels.", limits=(16, 4096))
    height: int = setting(480, "Height of the images, in pixels.", limits=(16, 4096))
    rate: float = setting(10.0, "Frames a second.", limits=(0.1, 200))
    render_rate: float = setting(
        10.0,
        "The most new views a second. Between them the robot stands still, which makes a fast camera cheap.",
        limits=(0.1, 200),
    )
    camera_height: float = setting(0.6, "Height of the camera above the floor, in metres.", limits=(0.1, 2))
    noise: float = setting(1.0, "0 is exact depth, and 1 is like a stereo camera.", limits=(0, 10))
    reliable: bool = setting(True, "Whether the camera's topics are reliable, or best effort.")
