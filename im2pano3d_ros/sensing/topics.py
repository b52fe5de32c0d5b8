"""Which topics make up each camera."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import MAX_CAMERAS
from im2pano3d_ros.settings.presets import PRESETS, Preset
from im2pano3d_ros.settings.sensing import SensingSettings

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
DEPTH_TYPES = (IMAGE, COMPRESSED_IMAGE, POINT_CLOUD)
ODOMETRY = "nav_msgs/msg/Odometry"
POSE_TYPES = (
    ODOMETRY,
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
)

_CLOUD_NAME = re.compile(r"(points|cloud)[^/]*$", re.I)
_UNREMAPPED = Preset("depth/image", "color/image")


@dataclass(frozen=True)
class CameraTopics:
    """Full names; empty for a stream that the camera does not have."""

    depth: str
    depth_info: str
    color: str = ""
    color_info: str = ""
    labels: str = ""
    frame: str = ""
    """Overrides the depth images' frame_id."""

    def types(self) -> dict[str, str]:
        """The message type that each topic's name implies."""
        types = {topic: implied_type(topic) for topic in (self.depth, self.color, self.labels) if topic}
        return types | {topic: CAMERA_INFO for topic in (self.depth_info, self.color_info) if topic}


def implied_type(topic: str) -> str:
    if topic != without_transport(topic):
        return COMPRESSED_IMAGE
    return POINT_CLOUD if _CLOUD_NAME.search(topic) else IMAGE


def without_transport(topic: str) -> str:
    return topic.removesuffix("/compressedDepth").removesuffix("/compressed")


def info_beside(topic: str) -> str:
    """Where image_transport puts the calibration of an image topic."""
    folder, slash, _ = without_transport(topic).rpartition("/")
    return f"{folder}{slash}camera_info"


def pose_topic(settings: SensingSettings) -> str:
    """Empty where the poses are in TF."""
    return "" if settings.pose_topic == "none" else settings.pose_topic


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def camera_topics(settings: SensingSettings, resolve: Callable[[str], str] = absolute) -> list[CameraTopics]:
    """The cameras that the settings name. `resolve` applies a node's namespace and remappings."""
    preset = PRESETS.get(settings.camera, _UNREMAPPED)
    depths = split_names(settings.depth_topic) or [preset.depth]
    if len(depths) > MAX_CAMERAS or len(set(depths)) < len(depths):
        raise InputError(f"'depth_topic' must name up to {MAX_CAMERAS} different topics")

    def each(name: str, default: str = "") -> list[str]:
        return per_camera(settings, name, len(depths), default if len(depths) == 1 else "")

    def image(name: str, transport: str = "raw") -> str:
        topic = name and resolve(name)
        return (
            f"{topic}/{transport}" if topic and transport != "raw" and implied_type(topic) == IMAGE else topic
        )

    def info(name: str, image_name: str) -> str:
        if name or not image_name:
            return name and resolve(name)
        # Unless it is remapped itself, the calibration follows a remapped image.
        beside = resolve(info_beside(image_name))
        untouched = beside == resolve(info_beside(image_name) + "_")[:-1]
        return info_beside(resolve(image_name)) if untouched else beside

    return [
        CameraTopics(
            image(depth, settings.depth_transport),
            info(depth_info, depth),
            image(color, settings.color_transport),
            info(color_info, color),
            image(labels),
            frame,
        )
        for depth, depth_info, color, color_info, labels, frame in zip(
            depths,
            each("depth_info_topic"),
            each("color_topic", preset.color),
            each("color_info_topic"),
            each("labels_topic", "labels/image"),
            each("camera_frame"),
            strict=True,
        )
    ]


def per_camera(settings: SensingSettings, name: str, cameras: int, default: str = "") -> list[str]:
    """A setting's entry for each camera, with 'none' as empty."""
    entries = split_names(getattr(settings, name)) or [default] * cameras
    if entries == ["none"]:
        return [""] * cameras
    if len(entries) != cameras:
        raise InputError(
            f"'{name}' has {len(entries)} entries for {cameras} depth topics; fill a gap with 'none'"
        )
    return ["" if entry == "none" else entry for entry in entries]
