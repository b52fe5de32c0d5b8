"""Decoding one camera's placed captures into Frames. This is the slow part, and runs outside any lock."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.sensing.backend import Backend, Message
from im2pano3d_ros.sensing.camera_queue import Capture
from im2pano3d_ros.sensing.images.camera_model import CameraModel, camera_model, lens_from_name
from im2pano3d_ros.sensing.images.decoding import decode_color, decode_depth, decode_labels
from im2pano3d_ros.sensing.images.registration import register, undistort
from im2pano3d_ros.sensing.ledger import Ledger
from im2pano3d_ros.sensing.tf.locator import Placement
from im2pano3d_ros.sensing.topics import CameraTopics
from im2pano3d_ros.settings.sensing import SensingSettings

_NEAREST_PLAUSIBLE_M = 0.1


class Placed(NamedTuple):
    """A capture with all that TF knows of it."""

    capture: Capture
    placement: Placement
    color_from_depth: np.ndarray | None
    labels_from_depth: np.ndarray | None


class FrameBuilder:
    def __init__(self, topics: CameraTopics, backend: Backend, ledger: Ledger) -> None:
        self._topics, self._backend, self._ledger = topics, backend, ledger
        self._implausible_streak = 0
        self._built = 0

    def build(self, placed: Placed, settings: SensingSettings, max_range: float) -> Frame:
        """Raises a FrameError for bad depth. Bad colour or labels are left out, with a notice."""
        capture, placement = placed.capture, placed.placement
        lens = lens_from_name(self._topics.depth) if settings.depth_lens == "auto" else settings.depth_lens
        depth = decode_depth(capture.depth, self._backend, settings.depth_scale)
        model = camera_model(capture.depth_info, depth.shape, lens)
        self._check_values(depth, max_range)
        depth = undistort(depth, model)

        def registered(
            topic: str,
            message: Message,
            decode: Callable[..., np.ndarray],
            pose: np.ndarray | None,
            fill: int,
        ) -> np.ndarray | None:
            if message is None:
                return None
            try:
                image = decode(message, self._backend)
                its_model = self._model_of(message, image.shape, capture, lens)
                return register(
                    image, its_model, depth, model, _pose_of(message, pose, its_model == model), fill
                )
            except FrameError as error:
                self._ledger.notice(f"unused {topic}", f"Going on without {topic}: {error}.")
                return None

        return Frame(
            depth=depth,
            intrinsics=model.intrinsics,
            pose=placement.world_from_optical,
            stamp=capture.tf_stamp_ns / 1e9,
            color=registered(self._topics.color, capture.color, decode_color, placed.color_from_depth, 0),
            labels=registered(
                self._topics.labels, capture.labels, decode_labels, placed.labels_from_depth, UNLABELLED
            ),
            base_pose=placement.world_from_base,
            map_from_world=placement.map_from_world,
            camera=self._topics.depth,
        )

    def _model_of(
        self, message: Message, shape: tuple[int, ...], capture: Capture, depth_lens: str
    ) -> CameraModel:
        """Of a colour or label image. With no calibration of its own, it shares the depth's if it can."""
        in_depth_frame = shares_frame(message, capture.depth)
        info = capture.color_info
        if info is not None and (
            message is capture.color
            or not in_depth_frame
            or (shares_frame(message, info) and shape[:2] == (info.height, info.width))
        ):
            return camera_model(info, shape, lens_from_name(self._topics.color))
        if in_depth_frame:
            return camera_model(capture.depth_info, shape, depth_lens)
        raise FrameError(
            "no_camera_info",
            "it is in another frame than the depth, and has no camera_info; set color_info_topic",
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
            self._ledger.notice(
                f"units {topic}",
                f"Nearly all depth on {topic} is out of range: the median is "
                f"{np.median(readings.astype(float)):.3g} m and max_range is {max_range:g} m. "
                "If the units are wrong, set depth_scale (0.0001 for tenths of a millimetre).",
            )
        else:
            self._ledger.notice(
                f"blind {topic}", f"The images on {topic} hold no valid depth; is the lens covered?"
            )


def shares_frame(message: Message, other: Message) -> bool:
    return message.header.frame_id.lstrip("/") in ("", other.header.frame_id.lstrip("/"))


def _pose_of(message: Message, image_from_depth: np.ndarray | None, same_model: bool) -> np.ndarray:
    if image_from_depth is not None:
        return image_from_depth
    if same_model:
        # Two cameras never calibrate alike, so the driver has aligned these.
        return np.eye(4)
    raise FrameError("tf_missing", f"TF has no link to its frame {message.header.frame_id[:255]}")
