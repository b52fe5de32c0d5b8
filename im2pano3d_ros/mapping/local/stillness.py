"""Notice that a parked robot's camera shows nothing new, so that the local map need not be drawn again."""

import math

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View

_SETTLING_S, _SETTLING_FRAMES = 3.0, 8
"""A change has had all of its effect on the map after both."""
_SAME_POSE = 1e-3
"""Metres, and about radians."""
_SAME_INVERSE, _SAME_COLOR = 0.02, 40
_FLICKER = 0.005
"""The share of samples that may differ. Some do in any real camera, at the edges of things."""
_FLICKER_REFRESH_S, _REFRESH_S = 1.0, 10.0
"""A drawing is renewed this often all the same: with flicker, which may be a small change, and without."""


class Stillness:
    """Of one camera. Frames are held against the first of their run, so that slow changes add up."""

    def __init__(self) -> None:
        self._poses = np.zeros(0)
        self._images: list[np.ndarray | None] = []
        self._began_s = self._renewed_s = -math.inf
        self._frames = 0

    def has_changed(self, frame: Frame, view: View, now_s: float) -> bool:
        poses = frame.pose if frame.map_from_world is None else np.vstack([frame.pose, frame.map_from_world])
        if poses.shape != self._poses.shape or abs(poses - self._poses).max() > _SAME_POSE:
            self._poses, self._images = poses, []
            return True
        images = [view.planes[v.INVERSE].copy(), _samples(frame.color, view), _samples(frame.labels, view)]
        changed = max(map(_changed, self._images, images, (_SAME_INVERSE, _SAME_COLOR, 0)), default=1.0)
        if changed > _FLICKER:
            self._images, self._began_s, self._frames = images, now_s, 0
        self._frames += 1
        is_settled = now_s - self._began_s >= _SETTLING_S and self._frames > _SETTLING_FRAMES
        if is_settled and now_s - self._renewed_s < (_FLICKER_REFRESH_S if changed else _REFRESH_S):
            return False
        self._renewed_s = now_s
        return True


def _samples(image: np.ndarray | None, view: View) -> np.ndarray | None:
    middle = slice(view.stride // 2, None, view.stride)
    return (
        None
        if image is None
        else np.atleast_3d(image)[middle, middle].transpose(2, 0, 1).astype(np.int16, "C")
    )


def _changed(old: np.ndarray | None, new: np.ndarray | None, tolerance: float) -> float:
    """The share of values that differ. A frame without colour or labels takes none from the map."""
    if new is None:
        return 0.0
    if old is None or old.shape != new.shape:
        return 1.0
    return np.count_nonzero(abs(new - old) > tolerance) / new.size
