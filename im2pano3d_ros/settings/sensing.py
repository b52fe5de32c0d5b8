"""Cameras and TF."""

from dataclasses import dataclass

from im2pano3d_ros.settings.base import Settings, setting
from im2pano3d_ros.settings.presets import PRESETS


@dataclass(frozen=True, kw_only=True)
class SensingSettings(Settings):
    """Cameras and TF"""

    camera: str = setting("", "Take the topics from this driver's preset.", choices=("", *PRESETS))
    depth_topic: str = setting(
        "",
        "Depth images or point clouds. For several cameras, separate the topics with commas, here and below.",
    )
    depth_info_topic: str = setting("", "Depth calibration. Empty means the camera_info beside the images.")
    color_topic: str = setting("", "Colour images, or 'none' for a camera whose colour is not wanted.")
    color_info_topic: str = setting("", "Colour calibration. Empty means the camera_info beside the images.")
    labels_topic: str = setting("", "Images of class numbers, aligned with the colour or the depth images.")
    depth_transport: str = setting(
        "raw", "The image_transport to take depth from.", choices=("raw", "compressedDepth", "compressed")
    )
    color_transport: str = setting(
        "raw", "The image_transport to take colour from.", choices=("raw", "compressed")
    )
    depth_scale: float = setting(
        0.0,
        "Metres for one unit of depth. 0 means millimetres for whole numbers and metres for floats.",
        limits=(0, 1),
        live=True,
    )
    depth_lens: str = setting(
        "auto",
        "Whether depth is raw (camera_info's K and D apply) or rectified (P). auto goes by the topic's name.",
        choices=("auto", "raw", "rectified"),
        live=True,
    )
    intrinsics: str = setting(
        "", "'fx fy cx cy' of the depth images, in place of a calibration that is missing or wrong."
    )
    camera_frame: str = setting("", "The TF frame of each depth camera. Empty means the images' frame_id.")
    camera_axes: str = setting(
        "auto",
        "Whether that frame is optical (z forward) or a body frame (x forward). auto goes by its pose.",
        choices=("auto", "optical", "body"),
        live=True,
    )
    odom_frame: str = setting(
        "",
        "The fixed frame that never jumps, with z up. Empty means odom under any prefix, else map or world.",
    )
    map_frame: str = setting(
        "", "The localiser's frame. Empty means map under any prefix, if there is one; 'none' ignores it."
    )
    base_frame: str = setting(
        "", "The robot's base. Empty means base_footprint or base_link, if there is one."
    )
    pose_topic: str = setting(
        "",
        "Odometry or PoseStamped messages to take the poses from. Empty means TF; replay finds such a topic "
        "itself where TF has no poses.",
    )
    pose_frame: str = setting(
        "",
        "The frame whose pose pose_topic gives. Empty means its child_frame_id, else base_link or the camera.",
    )
    tf_timeout: float = setting(
        2.5, "How long a depth image waits for its pose, in seconds.", limits=(0, 8), live=True
    )
    stamp_offset: float = setting(
        0.0,
        "Seconds added to the cameras' stamps, where their clock differs from TF's.",
        limits=(-4e9, 4e9),
        live=True,
    )


@dataclass(frozen=True, kw_only=True)
class RecordingSettings(SensingSettings):
    """Recordings"""

    tf_topic: str = setting("", "A bag's TF topics. Empty means tf and tf_static in the camera's namespace.")
    trajectory: str = setting(
        "", "A folder's file of poses, where it has several or the file lies elsewhere."
    )
    level: bool = setting(
        True, "Turn a world whose z is not up, as visual SLAM's, to fit the floor and walls."
    )
