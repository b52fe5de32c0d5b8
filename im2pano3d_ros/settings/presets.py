"""The topics and depth limits of common drivers, as each starts by default.

Names are relative, so that a node in a robot's namespace finds that robot's camera.
"""

from typing import NamedTuple


class DepthLimits(NamedTuple):
    """Values for the settings of the same names. Each is a cautious round figure for a family of cameras."""

    depth_near: float = 0.0
    depth_far: float = 0.0
    depth_noise: float = 0.0


_OAK = DepthLimits(depth_near=0.75, depth_noise=0.004)
_GAZEBO = DepthLimits(depth_near=0.35)
"""Its clipping planes differ from model to model, so the far one is learnt."""


class Preset(NamedTuple):
    depth: str
    color: str
    hint: str = ""
    """What to check when the depth topic is silent."""
    limits: DepthLimits = DepthLimits()


PRESETS = {
    "realsense": Preset(
        "camera/camera/depth/image_rect_raw",
        "camera/camera/color/image_raw",
        limits=DepthLimits(0.55, 3.0, 0.003),
    ),
    "zed": Preset(
        "zed/zed_node/depth/depth_registered",
        "zed/zed_node/rgb/color/rect/image",
        limits=DepthLimits(0.45, 5.0, 0.002),
    ),
    "oak": Preset("oak/stereo/image_raw", "oak/rgb/image_raw", limits=_OAK),
    "orbbec": Preset(
        "camera/depth/image_raw", "camera/color/image_raw", limits=DepthLimits(0.65, 0.0, 0.003)
    ),
    "turtlebot4": Preset(
        "oakd/stereo/image_raw",
        "oakd/rgb/preview/image_raw",
        "A TurtleBot 4 sends no depth until its camera's i_pipeline_type is RGBD, nor while it is docked.",
        _OAK,
    ),
    "turtlebot4_sim": Preset("oakd/rgb/preview/depth", "oakd/rgb/preview/image_raw", limits=_GAZEBO),
    "gazebo": Preset("rgbd_camera/depth_image", "rgbd_camera/image", limits=_GAZEBO),
}
