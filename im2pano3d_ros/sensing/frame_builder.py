"""Decoding one camera's placed captures into Frames. This is the slow part, and runs outside any lock."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import MAX_IMAGE_SIDE, Frame
from im2pano3d_ros.geometry.poses import BODY_FROM_OPTICAL, inverse
from im2pano3d_ros.sensing.backend import Backend, Message, is_cloud
from im2pano3d_ros.sensing.camera_queue import Capture
from im2pano3d_ros.sensing.clouds.decoding import decode_cloud
from im2pano3d_ros.sensing.clouds.projection import CloudProjector, SensorImage
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.images.camera_model import CameraModel, camera_model, lens_from_name, parse_pinhole
from im2pano3d_ros.sensing.images.decoding import decode_color, decode_depth, decode_labels
from im2pano3d_ros.sensing.images.registration import register, undistort
from im2pano3d_ros.sensing.tf.axes import has_body_axes, has_z_up
from im2pano3d_ros.sensing.tf.locator import CameraPoses
from im2pano3d_ros.sensing.topics import CameraTopics
from im2pano3d_ros.settings.sensing import SensingSettings

_NEAREST_PLAUSIBLE_M = 0.1
_IDENTITY = np.eye(4)


class PlacedCapture(NamedTuple):
    """A capture with all that TF knows of it. The poses are of TF frames, whichever axes those have."""

    capture: Capture
    placement: CameraPoses
    map_from_world: np.ndarray | None
    world_from_color: np.ndarray | None
    world_from_labels: np.ndarray | None
    world_from_cloud: np.ndarray | None
    """None unless the depth is a cloud in another frame than its sensor's."""


class FrameBuilder:
    def __init__(self, topics: CameraTopics, backend: Backend, log: FaultLog, intrinsics: str) -> None:
        self._topics, self._backend, self._log = topics, backend, log
        self._pinhole = parse_pinhole(intrinsics) if intrinsics else None
        self._projector = CloudProjector()
        self._axes: tuple[str, bool] | None = None
        """The camera's frame, and whether it has body axes. Decided once, as a camera may turn any way later."""
        self._implausible_streak = 0
        self._built = 0

    def build(self, placed: PlacedCapture, settings: SensingSettings, max_range: float) -> list[Frame]:
        """One Frame, or up to four of a wide cloud. Raises a FrameError for bad depth.

        Bad colour or labels are left out, with a notice.
        """
        capture, topics = placed.capture, self._topics
        lens = lens_from_name(topics.depth) if settings.depth_lens == "auto" else settings.depth_lens
        images = self._project(placed) if is_cloud(capture.depth) else [self._decode(placed, settings, lens)]
        self._check_values(images[0].depth, max_range)
        # Colour is picked for each depth pixel, so more is of no use, if its calibration can be scaled with it.
        info = capture.color_info or capture.depth_info
        is_scalable = info is None or (info.width and not info.roi.width)
        decode_small = partial(decode_color, width=images[0].model.width if is_scalable else MAX_IMAGE_SIDE)
        decoded = cache(lambda decode, name: decode(getattr(capture, name), self._backend))

        def registered(
            image: SensorImage, name: str, decode: Callable, pose: np.ndarray | None, fill: int
        ) -> np.ndarray | None:
            message, topic = getattr(capture, name), getattr(topics, name)
            if message is None:
                return None
            try:
                pixels = decoded(decode, name)
                model = self._model_of(message, pixels.shape, capture, image, lens)
                if pose is None and model != image.model:
                    frame = message.header.frame_id[:255]
                    raise FrameError("tf_missing", f"TF has no link to its frame {frame}")
                # Two cameras never calibrate alike, so with one model the driver has aligned the images.
                motion = _IDENTITY if pose is None else _optical_from_depth(pose, placed, image)
                return register(pixels, model, image.depth, image.model, motion, fill)
            except FrameError as error:
                self._log.notice(f"unused {topic}", f"Going on without {topic}: {error}.")
                return None

        frames = (
            Frame(
                depth=image.depth,
                intrinsics=image.model.intrinsics,
                pose=placed.placement.world_from_camera @ image.sensor_from_optical,
                stamp=capture.tf_stamp_ns / 1e9,
                color=registered(image, "color", decode_small, placed.world_from_color, 0)
                if image.color is None
                else image.color,
                labels=registered(image, "labels", decode_labels, placed.world_from_labels, UNLABELLED),
                base_pose=placed.placement.world_from_base,
                map_from_world=placed.map_from_world,
                camera=f"{topics.depth} {image.side}".strip(),
            )
            for image in images
        )
        return list(map(with_y_down, frames))

    def _decode(self, placed: PlacedCapture, settings: SensingSettings, lens: str) -> SensorImage:
        capture = placed.capture
        depth = decode_depth(capture.depth, self._backend, settings.depth_scale)
        if self._pinhole:
            model = CameraModel(depth.shape[1], depth.shape[0], self._pinhole)
        else:
            model = camera_model(capture.depth_info, depth.shape, lens)
        depth, axes = undistort(depth, model), settings.camera_axes
        is_body = self._has_body_axes(placed.placement, depth, model) if axes == "auto" else axes == "body"
        return SensorImage(depth, model, BODY_FROM_OPTICAL if is_body else _IDENTITY)

    def _has_body_axes(self, placement: CameraPoses, depth: np.ndarray, model: CameraModel) -> bool:
        frame, base = placement.names.camera, placement.world_from_base
        if self._axes is None or self._axes[0] != frame:
            floor_z = 0.0 if base is None else base[2, 3]
            self._axes = frame, has_body_axes(frame, placement.world_from_camera, depth, model, floor_z)
        if self._axes[1]:
            self._log.notice(
                "camera_axes",
                f"{frame} has z up, as a body frame has and an optical one has not, so its camera is taken to "
                "look along its x; camera_axes overrides.",
            )
        return self._axes[1]

    def _project(self, placed: PlacedCapture) -> list[SensorImage]:
        points, colors = decode_cloud(placed.capture.depth)
        frame, pose = placed.placement.names.camera, placed.placement.world_from_camera
        if placed.world_from_cloud is not None:
            sensor_from_cloud = inverse(pose) @ placed.world_from_cloud
            with np.errstate(invalid="ignore"):
                points = (points @ sensor_from_cloud[:3, :3].T + sensor_from_cloud[:3, 3]).astype(np.float32)
        first, *others = self._projector.project(points, colors, up=pose[2, :3])
        if "optical" in frame and not first.side and first.sensor_from_optical[0, 2] and not has_z_up(pose):
            # Gazebo's depth cameras send these.
            text = f"The points on {self._topics.depth} lie along x, so they are turned to fit {frame}."
            self._log.notice("cloud_axes", text)
            first = first._replace(sensor_from_optical=BODY_FROM_OPTICAL.T @ first.sensor_from_optical)
        return [first, *others]

    def _model_of(
        self, message: Message, shape: tuple[int, ...], capture: Capture, depth: SensorImage, depth_lens: str
    ) -> CameraModel:
        """Of a colour or label image. With no calibration of its own, it shares the depth's if it can."""
        in_depth_frame = shares_frame(message, capture.depth)
        info = None if self._pinhole and in_depth_frame else capture.color_info
        if info is not None and (
            message is capture.color
            or not in_depth_frame
            or (shares_frame(message, info) and shape[:2] == (info.height, info.width))
        ):
            return camera_model(info, shape, lens_from_name(self._topics.color))
        if in_depth_frame and capture.depth_info is not None and not self._pinhole:
            return camera_model(capture.depth_info, shape, depth_lens)
        is_same_shape = abs(shape[1] * depth.model.height / (shape[0] * depth.model.width) - 1) < 0.01
        if in_depth_frame and is_same_shape and not depth.is_resampled:
            return depth.model.resized(shape)
        raise FrameError(
            "no_camera_info", "it is not aligned with the depth, and has no camera_info; set color_info_topic"
        )

    def _check_values(self, depth: np.ndarray, max_range: float) -> None:
        """Warn of depth that has been empty or out of range from the start, or for a long while."""
        sample = depth[::8, ::8]
        readings = sample[(sample > 0) & (sample < np.inf)]
        in_range = np.count_nonzero((readings > _NEAREST_PLAUSIBLE_M) & (readings <= max_range))
        self._implausible_streak = 0 if in_range > 0.1 * len(readings) else self._implausible_streak + 1
        self._built += 1
        if self._implausible_streak < min(self._built, 30):
            return
        topic = self._topics.depth
        if len(readings):
            self._log.notice(
                f"units {topic}",
                f"Nearly all depth on {topic} is out of range: the median is "
                f"{np.median(readings.astype(float)):.3g} m and max_range is {max_range:g} m. "
                "If the units are wrong, set depth_scale (0.0001 for tenths of a millimetre).",
            )
        else:
            self._log.notice(
                f"blind {topic}", f"The images on {topic} hold no valid depth; is the lens covered?"
            )


def shares_frame(message: Message, other: Message) -> bool:
    return message.header.frame_id.lstrip("/") in ("", other.header.frame_id.lstrip("/"))


def with_y_down(frame: Frame) -> Frame:
    """The same points with a positive fy. A camera whose y is up gets half a turn, and its images are mirrored."""
    if frame.intrinsics[1, 1] > 0:
        return frame
    (fx, _, cx), (_, fy, cy), _ = frame.intrinsics
    return replace(
        frame,
        depth=frame.depth[:, ::-1].copy(),
        intrinsics=np.array([[fx, 0, frame.depth.shape[1] - 1 - cx], [0, -fy, cy], [0, 0, 1]]),
        pose=frame.pose @ np.diag([-1, -1, 1, 1]),
        color=None if frame.color is None else frame.color[:, ::-1].copy(),
        labels=None if frame.labels is None else frame.labels[:, ::-1].copy(),
    )


def _optical_from_depth(
    world_from_frame: np.ndarray, placed: PlacedCapture, depth: SensorImage
) -> np.ndarray:
    """Of a colour or label camera. It looks the same way as the depth camera, which tells its frame's axes."""
    motion = inverse(world_from_frame) @ placed.placement.world_from_camera @ depth.sensor_from_optical
    is_body = has_z_up(world_from_frame) if depth.side else motion[0, 2] > 0.8
    return BODY_FROM_OPTICAL.T @ motion if is_body else motion
