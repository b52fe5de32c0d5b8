"""Which frames are worth a labeller's time."""

import math

import numpy as np

from im2pano3d_ros.frame import Frame

_TURN_RAD, _TRAVEL_M = 0.45, 0.6
_CHANGED_SHARE, _CHANGED_LEVELS = 0.01, 24


class LabelledKeyframe:
    """What is kept of a camera's last labelled frame."""

    def __init__(self, frame: Frame) -> None:
        self._stamp, self._pose, self._thumbnail = frame.stamp, frame.pose, _thumbnail(frame)

    def is_outdated_by(self, frame: Frame, period_s: float, even_if_still: bool) -> bool:
        """After much motion; or after `period_s`, unless the picture is the same."""
        step = np.linalg.solve(self._pose, frame.pose)
        if np.linalg.norm(step[:3, 3]) > _TRAVEL_M or step.trace() < 2 + 2 * math.cos(_TURN_RAD):
            return True
        if abs(frame.stamp - self._stamp) < 0.99 * period_s:
            return False
        return (
            even_if_still
            or np.mean(abs(_thumbnail(frame) - self._thumbnail) > _CHANGED_LEVELS) > _CHANGED_SHARE
        )


def _thumbnail(frame: Frame) -> np.ndarray:
    assert frame.color is not None
    rows, columns = (np.linspace(0, side - 1, 32).astype(int) for side in frame.depth.shape)
    return frame.color[np.ix_(rows, columns)].astype(np.int16)
