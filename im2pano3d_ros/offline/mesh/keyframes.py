"""The frames that the mesh is fused from. They wait on disk until every loop closure is known."""

import math
from collections import defaultdict, deque
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from im2pano3d_ros.classes import PERSON
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.labelling.people import People
from im2pano3d_ros.mapping.snapshot import Anchors, Snapshot
from im2pano3d_ros.mapping.validation import checked
from im2pano3d_ros.settings.mapping import MappingSettings

DEPTH_UNITS_PER_M = 1000.0
FARTHEST_M = 30.0

_STEP_M, _STEP_RAD, _STEP_S = 0.1, 0.1, 1.0
_VIEWPOINT_M, _VIEWPOINT_RAD, _PER_VIEWPOINT = 0.25, 0.3, 6
"""Only the newest few keyframes from one place and direction are kept, so a long run in one building is bounded."""
_FOCAL_PX = 200
"""Images are thinned to about this focal length, at which a pixel is 2.5 cm wide 5 m away."""
_LATE_LABELS_S = 2.0
"""A person may be in sight for this long before a labeller finds them."""
_MOST_RECENT = 32
_BODY_MARGIN_M = 0.02
_FLYING_STEP = 0.02


class StoredFrame(NamedTuple):
    file: Path
    shape: tuple[int, ...]
    intrinsics: np.ndarray
    pose: np.ndarray
    """Output frame from optical frame."""
    height_m: float
    """Of the camera above the floor."""
    version: int
    """Of the snapshot whose output frame that is."""
    first_seen_s: float
    """When, in the run, the camera first had this viewpoint."""

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        """uint16 depth, which is 0 where there is none, and uint8 colour, which is black where there is none."""
        depth, color = np.split(np.fromfile(self.file, np.uint8), [2 * math.prod(self.shape)])
        return depth.view(np.uint16).reshape(self.shape), color.reshape(*self.shape, 3)


class ViewChanges:
    """Chooses the keyframes."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[np.ndarray, float]] = {}

    def is_new(self, frame: Frame, elapsed_s: float) -> bool:
        """Whether the frame's camera has moved or waited enough since this was last true of it."""
        pose = np.array(frame.pose, float)
        last_pose, last_s = self._last.get(frame.camera, (pose, -np.inf))
        turn, shift = np.linalg.norm((pose - last_pose)[:3, 2:], axis=0)
        if shift < _STEP_M and turn < _STEP_RAD and abs(elapsed_s - last_s) < _STEP_S:
            return False
        self._last[frame.camera] = pose, elapsed_s
        return True


class Keyframes:
    def __init__(self, folder: Path, settings: MappingSettings) -> None:
        self._settings, self._files = settings, (folder / str(number) for number in count())
        self._recent: deque[tuple[Frame, StoredFrame, float]] = deque()
        """Those that are not yet on disk, each with its time."""
        self._by_viewpoint: defaultdict[tuple[object, ...], deque[StoredFrame]] = defaultdict(deque)
        self._restarts = 0

    def add(self, fused: Frame, snapshot: Snapshot, elapsed_s: float) -> None:
        """`fused` is what `Extrapolator.add` returned, and `snapshot` was taken just after."""
        if fused.restarts > self._restarts:  # The maps have started afresh.
            for keyframe in self.all():
                keyframe.file.unlink()
            self._by_viewpoint.clear()
        self._restarts, frame = fused.restarts, thinned(fused)
        pose = frame.pose if snapshot.map_from_world is None else snapshot.map_from_world @ frame.pose
        if frame.labels is not None and (people := frame.labels == PERSON).any():
            self._remove_earlier_sightings(People(frame, people))
            frame.depth[people] = 0
        frame.depth[self._untrusted(replace(frame, pose=pose), snapshot)] = 0

        place = np.floor(np.append(pose[:3, 3] / _VIEWPOINT_M, pose[:3, 2] / _VIEWPOINT_RAD))
        alike = self._by_viewpoint[(frame.camera, snapshot.storey, *place.tolist())]
        if not frame.depth.any():
            return
        first_seen_s = alike[0].first_seen_s if alike else elapsed_s
        lens, height_m = (frame.depth.shape, frame.intrinsics), pose[2, 3] - snapshot.floor_z
        alike.append(StoredFrame(next(self._files), *lens, pose, height_m, snapshot.version, first_seen_s))
        self._recent.append((frame, alike[-1], elapsed_s))
        self._save(until_s=elapsed_s - _LATE_LABELS_S)
        # The oldest may not be on disk yet, if frames come quickly.
        while len(alike) > _PER_VIEWPOINT and alike[0].file.exists():
            alike.popleft().file.unlink()

    def all(self) -> list[StoredFrame]:
        """In order of time."""
        self._save(until_s=np.inf)
        return sorted(chain(*self._by_viewpoint.values()), key=lambda each: each.version)

    def placed(self, anchors: Anchors) -> list[StoredFrame]:
        """Those that are part of the final map, each where loop closures have moved it."""
        return [
            each._replace(pose=anchors.motion_since(each.version) @ each.pose)
            for each in self.all()
            if anchors.is_mapped(each.version)
        ]

    def _remove_earlier_sightings(self, people: People) -> None:
        for frame, _, _ in self._recent:
            if frame.labels is None:
                frame.depth[people.labels_for(frame, may_have_walked=True) == PERSON] = 0

    def _untrusted(self, frame: Frame, snapshot: Snapshot) -> np.ndarray:
        """A mask of the pixels that are out of range, fly between two surfaces, or show the robot itself."""
        settings, depth = self._settings, frame.depth
        from_base = shifted(frame.pose, np.array([*snapshot.base_position, snapshot.floor_z]))
        x, y, z = back_project(depth, frame.intrinsics, from_base)
        in_body = x * x + y * y < (settings.robot_radius + _BODY_MARGIN_M) ** 2
        in_body &= z < settings.robot_height + _BODY_MARGIN_M
        return (depth > settings.max_range) | in_body | _flying(depth) | _flying(depth.T).T

    def _save(self, until_s: float) -> None:
        while self._recent and (self._recent[0][2] <= until_s or len(self._recent) > _MOST_RECENT):
            frame, keyframe, _ = self._recent.popleft()
            color = np.zeros((*frame.depth.shape, 3), np.uint8) if frame.color is None else frame.color
            depth = np.rint(frame.depth * DEPTH_UNITS_PER_M).astype(np.uint16)
            keyframe.file.write_bytes(depth.tobytes() + color.tobytes())


def back_project(depth: np.ndarray, intrinsics: np.ndarray, pose: np.ndarray, stride: int = 1) -> np.ndarray:
    """(3, H, W) float32: the point of every `stride`-th row and column's pixel, in the frame of `pose`."""
    rows, columns = (np.arange(0, side, stride, dtype=np.float32) for side in depth.shape)
    right, down, ahead, origin = np.c_[pose[:3, :3] @ np.linalg.inv(intrinsics), pose[:3, 3]].T.astype(
        np.float32
    )[..., None, None]
    return origin + (columns * right + (rows[:, None] * down + ahead)) * depth[::stride, ::stride]


def shifted(pose: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The same pose, from another origin. Single precision would not hold a UTM coordinate."""
    return pose - np.pad(origin[:, None], ((0, 1), (3, 0)))


def thinned(frame: Frame) -> Frame:
    """With fewer pixels, and a depth of its own that is 0 wherever there is no usable reading."""
    frame = checked(frame)
    stride = max(round(frame.intrinsics[0, 0] / _FOCAL_PX), 1)
    depth, color, labels = (
        None if image is None else np.array(image[::stride, ::stride])
        for image in (frame.depth, frame.color, frame.labels)
    )
    assert depth is not None
    depth = np.where((depth > 0) & (depth < FARTHEST_M), depth, 0).astype(np.float32)
    intrinsics = np.diag([1 / stride, 1 / stride, 1]) @ frame.intrinsics
    return replace(frame, depth=depth, color=color, labels=labels, intrinsics=intrinsics)


def _flying(depth: np.ndarray) -> np.ndarray:
    """A mask of pixels whose depth lies between those above and below, at a jump that is far steeper than the slope."""
    far_above, above, below, far_below = sliding_window_view(
        np.diff(np.pad(depth, ((2, 2), (0, 0)), "edge"), axis=0), len(depth), axis=0
    ).swapaxes(1, 2)
    slope = np.minimum(abs(far_above), abs(far_below))
    return (above * below > 0) & (np.minimum(abs(above), abs(below)) > _FLYING_STEP * depth + 2 * slope)
