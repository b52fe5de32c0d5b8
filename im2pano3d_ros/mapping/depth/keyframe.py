"""At a camera's full rate, most frames repeat the one before. Those need add only what has come into view."""

import math

import numpy as np

from im2pano3d_ros.compiled import kernel
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View

_LONGEST_S = 0.09
_MOST_REPEATS = 5
_FURTHEST_M = 0.08
_MOST_TURN_RAD = 0.12
_MOST_CHANGE = 0.02
"""The share of samples that may differ. Some always do, at the edges of things."""


class Keyframe:
    """A camera's last frame that was fused in full."""

    def __init__(self, frame: Frame, view: View, optical_from_world: np.ndarray) -> None:
        self.stamp = frame.stamp
        self._view, self._optical_from_world, self._contents = view, optical_from_world, _contents(frame)
        self._repeats = 0

    def strip_repeat(self, frame: Frame, view: View) -> bool:
        """If `frame` only repeats this one, leave in `view` just the samples that are new, and return True."""
        if not 0 <= frame.stamp - self.stamp < _LONGEST_S or self._repeats == _MOST_REPEATS:
            return False
        step = self._optical_from_world @ frame.pose
        is_near = math.hypot(*step[:3, 3].tolist()) < _FURTHEST_M and step.trace() > 2 + 2 * math.cos(
            _MOST_TURN_RAD
        )
        if not is_near or _contents(frame) != self._contents:
            return False
        kind = view.kind.copy()
        if len(kind) != len(self._view.kind):
            return False
        if _compare(view, self._view, self._optical_from_world, kind) > _MOST_CHANGE * len(kind):
            return False
        view.kind[:] = kind
        self._repeats += 1
        return True


def _contents(frame: Frame) -> tuple[bool, ...]:
    return frame.color is None, frame.labels is None, frame.map_from_world is None


@kernel
def _compare(view: View, old: View, old_from_world: np.ndarray, kind: np.ndarray) -> int:
    """Set the `kind` of samples that `old` also shows to IGNORED. Returns how many have changed."""
    changed = flickered = 0
    for sample in range(len(kind)):
        if kind[sample] < v.EMPTY:
            flickered += (kind[sample] == v.MISSING) & (old.kind[sample] >= v.EMPTY)
            continue
        seen = v.project(old, *v.transform(old_from_world, *v.vector(view, v.POINT, sample)))
        before = old.kind[seen.sample]
        if before < v.EMPTY:
            flickered += before == v.MISSING
        elif (before == v.EMPTY and kind[sample] == v.EMPTY) or abs(v.in_front_m(old, seen)) < v.noise_m(
            view, seen.depth
        ):
            kind[sample] = v.IGNORED
        else:
            changed += 1
    # The borders of holes flicker in any real camera.
    return changed + flickered // 6
