"""A colour panorama: labelled face by face, and laid on the canvas wherever depth has left it blank."""

import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from threading import Lock

import numpy as np
from PIL import Image

from im2pano3d_ros.classes import CLASS_NAMES, PERSON, UNLABELLED
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame, PanoramaFrame
from im2pano3d_ros.geometry import equirectangular, skybox
from im2pano3d_ros.geometry.poses import BODY_FROM_OPTICAL
from im2pano3d_ros.labelling.sources import Labeller
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.depth_history import MeasuredSpace
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.mapping.validation import checked_bytes, checked_rigid, checked_stamp
from im2pano3d_ros.settings.mapping import MappingSettings

_log = logging.getLogger(__name__)
MAX_WIDTH = 16384
_KEPT_WIDTH = 2048
_FACE_HEIGHT = 512
_NEAR_M = 1.0
"""With no depth, a panorama cannot be redrawn from elsewhere. It counts until the robot is this far from it."""


@dataclass(frozen=True, eq=False)
class _Surround:
    frame: PanoramaFrame
    labels: np.ndarray
    """A skybox along the world's axes."""
    epoch: int
    """For snapshots of this alone. Those with depth count up from 0."""


class Surroundings:
    """Holds the newest `PanoramaFrame`, and makes snapshots that include it."""

    def __init__(
        self, settings: MappingSettings, labeller: Labeller | None, table: np.ndarray | None
    ) -> None:
        self._settings, self._labeller, self._table = settings, labeller, table
        self._newest: _Surround | None = None
        self._made: tuple[_Surround, Snapshot | None, Snapshot] | None = None
        self._epochs, self._lock = count(-1, -1), Lock()

    def add(self, frame: PanoramaFrame) -> None:
        frame = _checked(frame)
        if frame.labels is not None:
            labels = equirectangular.along(frame.labels, _rays(frame.pose, _FACE_HEIGHT))
            labels = labels if self._table is None else self._table.take(labels)
        elif self._labeller:
            labels = _label_faces(frame, self._labeller)
        else:
            _log.warning("With no labels and no labeller, a photograph tells nothing of the room's shape.")
            labels = np.full(skybox.shape(_FACE_HEIGHT), UNLABELLED, np.uint8)
        self._newest = _Surround(replace(frame, labels=None), labels, next(self._epochs))

    def reset(self) -> None:
        self._newest = None

    def over(self, measured: Snapshot | None) -> Snapshot | None:
        """`measured`, seen from the panorama's centre and filled in by it; or as it is, if that is far off."""
        if (surround := self._newest) is None:
            return measured
        if (
            measured
            and math.dist(_pose_in(measured, surround.frame)[:2, 3], measured.base_position) > _NEAR_M
        ):
            return measured
        with self._lock:
            if not self._made or self._made[0] is not surround or self._made[1] is not measured:
                under = measured or self._nothing_measured(surround)
                stamp = max(under.stamp, surround.frame.stamp)
                self._made = (
                    surround,
                    measured,
                    replace(under, stamp=stamp, local=_WithPanorama(under, surround)),
                )
            return self._made[2]

    def _nothing_measured(self, surround: _Surround) -> Snapshot:
        """The maps of a robot that stands under the panorama with a depth camera that reads nothing."""
        mapper = Mapper(self._settings)
        mapper.add(_blind_face(surround.frame))
        snapshot = mapper.snapshot()
        assert snapshot is not None
        return replace(snapshot, epoch=surround.epoch)


@dataclass(frozen=True, eq=False)
class _WithPanorama:
    under: Snapshot
    surround: _Surround

    @cached_property
    def canvas(self) -> Canvas:
        return _draw(self.under, self.surround)

    @property
    def space(self) -> MeasuredSpace:
        return self.under.space

    def canvas_from(self, center: np.ndarray) -> Canvas:
        return self.under.local.canvas_from(center)


def _draw(under: Snapshot, surround: _Surround) -> Canvas:
    frame = surround.frame
    canvas, pose = under.local.canvas_from(frame.pose[:3, 3]), _pose_in(under, frame)
    colors = equirectangular.along(frame.color, _rays(pose, skybox.HEIGHT))
    labels = equirectangular.skybox_along(
        surround.labels, _rays(pose @ np.linalg.inv(frame.pose), skybox.HEIGHT)
    )
    colors[labels == PERSON] = 0
    labels[labels >= len(CLASS_NAMES)] = UNLABELLED
    return replace(
        canvas,
        colors=np.where(canvas.colors.any(axis=2, keepdims=True), canvas.colors, colors),
        labels=np.where(canvas.labels == UNLABELLED, labels, canvas.labels),
    )


def _label_faces(frame: PanoramaFrame, labeller: Labeller) -> np.ndarray:
    colors = np.hsplit(equirectangular.along(frame.color, _rays(frame.pose, _FACE_HEIGHT)), 4)
    return np.hstack([labeller(replace(_blind_face(frame), color=color), 0.0) for color in colors])


def _blind_face(frame: PanoramaFrame) -> Frame:
    pose = frame.pose.copy()
    pose[:3, :3] = skybox.rotation(math.atan2(pose[1, 0], pose[0, 0])) @ BODY_FROM_OPTICAL[:3, :3]
    depth = np.zeros((_FACE_HEIGHT, skybox.shape(_FACE_HEIGHT)[1] // 4), np.float32)
    return Frame(depth, skybox.face_intrinsics(_FACE_HEIGHT), pose, frame.stamp)


def _rays(pose: np.ndarray, height: int) -> np.ndarray:
    """A skybox's rays, in the frame that has this pose."""
    return skybox.rays(height) @ pose[:3, :3].astype(np.float32)


def _pose_in(snapshot: Snapshot, frame: PanoramaFrame) -> np.ndarray:
    return frame.pose if snapshot.map_from_world is None else snapshot.map_from_world @ frame.pose


def _checked(frame: PanoramaFrame) -> PanoramaFrame:
    """With its own copy of the colours, no larger than is of use."""
    shape = np.shape(frame.color)
    if len(shape) != 3 or shape[2] != 3 or shape[0] < 2 or abs(shape[1] / shape[0] - 2) > 0.02:
        raise FrameError(
            "color", f"a panorama's color must have the shape (H, 2 H, 3) of a whole sphere, not {shape}"
        )
    if shape[1] > MAX_WIDTH:
        raise FrameError(
            "image_size", f"the panorama is {shape[1]} pixels wide, and the limit is {MAX_WIDTH}"
        )
    if frame.labels is not None and np.shape(frame.labels) != shape[:2]:
        raise FrameError(
            "labels", f"labels must have the panorama's shape {shape[:2]}, not {np.shape(frame.labels)}"
        )
    image = Image.fromarray(checked_bytes("color", frame.color, shape))
    return PanoramaFrame(
        color=np.asarray(image.resize((_KEPT_WIDTH, _KEPT_WIDTH // 2), Image.Resampling.BILINEAR)),
        pose=checked_rigid("pose", frame.pose),
        stamp=checked_stamp(frame.stamp),
        labels=None if frame.labels is None else checked_bytes("labels", frame.labels, shape[:2]),
    )
