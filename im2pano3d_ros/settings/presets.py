"""The topics of common drivers, as each starts by default.

Names are relative, so that a node in a robot's namespace finds that robot's camera.
"""

from typing import NamedTuple


class Preset(NamedTuple):
    depth: str
    color: str
    hint: str = ""
    """What to check when the depth topic is silent."""


PRESETS = {
    "realsense": Preset("camera/camera/depth/image_rect_raw", "camera/camera/color/image_raw"),
    "zed": Preset("zed/zed_node/depth/depth_registered", "zed/zed_node/rgb/color/rect/image"),
    "oak": Preset("oak/stereo/image_raw", "oak/rgb/image_raw"),
    "orbbec": Preset("camera/depth/image_raw", "camera/color/image_raw"),
    "turtlebot4": Preset(
        "oakd/stereo/image_raw",
        "oakd/rgb/preview/image_raw",
        "A TurtleBot 4 sends no depth until its camera's i_pipeline_type is RGBD, nor while it is docked.",
    ),
    "turtlebot4_sim": Preset("oakd/rgb/preview/depth", "oakd/rgb/preview/image_raw"),
    "gazebo": Preset("rgbd_camera/depth_image", "rgbd_camera/image"),
}
