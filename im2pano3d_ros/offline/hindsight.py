"""What a camera saw later is the truth for what had been predicted earlier."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.poses import separation, yaw_of
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.panorama.turning import turned

T = TypeVar("T")

HOLE_PIXELS = 8
"""Pixels this near an observed one are holes in the depth, which are easy, and so are scored apart."""
_KEYFRAME_STEP = 0.05
_WAIT = 10.0


class Hindsight(Generic[T]):
    """Draws a map that goes on from earlier viewpoints, once the robot has had time to look round."""

    def __init__(self, canvas_from: Callable[[np.ndarray], Canvas]) -> None:
        """`canvas_from` is that of the Mapper or Extrapolator which is given the frames."""
        self.progress = 0.0
        """Metres driven plus radians turned, so that speed, frame rate and pauses do not matter."""
        self._canvas_from = canvas_from
        self._poses: dict[str, np.ndarray] = {}
        self._waiting: deque[tuple[float, np.ndarray, np.ndarray, T]] = deque()

    def advance(self, frame: Frame) -> bool:
        """Returns whether the frame's camera has moved since the last time that this was true of it."""
        last = self._poses.get(frame.camera)
        moved = 0.0 if last is None else sum(separation(frame.pose, last))
        if last is not None and not _KEYFRAME_STEP <= moved < np.inf:
            return False
        self._poses[frame.camera] = frame.pose
        self.progress += moved / len(self._poses)
        return True

    def note(self, what: T, center: np.ndarray, map_from_world: np.ndarray | None = None) -> None:
        """`what` was seen from `center`, in the output frame as it is now."""
        correction = np.eye(4) if map_from_world is None else map_from_world
        self._waiting.append((self.progress + _WAIT, center, correction, what))

    def due(self, *, at_end: bool = False) -> Iterator[tuple[T, Canvas]]:
        """What was noted, each with the truth from its centre and along the axes that it had."""
        while self._waiting and (at_end or self._waiting[0][0] <= self.progress):
            _, center, map_from_world, what = self._waiting.popleft()
            # In odometry's own frame, since a loop closure would move the truth away from the prediction.
            truth = self._canvas_from(np.linalg.solve(map_from_world, (*center, 1))[:3])
            yaw = yaw_of(map_from_world)
            yield what, turned(truth, -yaw, len(truth.range_m)) if yaw else truth


def distance_from_seen(unseen: np.ndarray) -> np.ndarray:
    """Round the seam, in pixels of a 256 x 640 panorama."""
    width = unseen.shape[1]
    wrapped = np.pad(unseen, ((0, 0), (width // 2, width // 2)), "wrap")
    return distance_transform_edt(wrapped)[:, width // 2 : width // 2 + width] * skybox.WIDTH / width
