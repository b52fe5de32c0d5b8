"""How a recording is scored, with no ground truth: what the camera saw later checks what was predicted earlier.

The report's headline, `im2pano3d-train evaluate` and fine-tuning all take their pairs of panoramas from here.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.poses import separation, yaw_of
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.networks.panorama.turning import turned
from im2pano3d_ros.settings.mapping import MappingSettings

HOLE_PIXELS = 8
"""Pixels this near an observed one are holes in the depth, which are easy, and so are scored apart."""
# Motion is counted as metres driven plus radians turned, so that speed, frame rate and pauses do not matter.
_KEYFRAME_MOTION = 0.05
_GLIMPSE_MOTION = 0.7
_RESTART_MOTION = 4.0
_TRUTH_MOTION = 10.0
_LEAST_NEW_SHARE = 0.02


class Glimpse(NamedTuple):
    """A panorama from a few metres of travel, and the panorama from the same point after more was seen."""

    observed: Canvas
    truth: Canvas
    elapsed_s: float


class Glimpses:
    """Makes them from frames, with two maps: one that keeps being emptied, and one that keeps everything.

    With the full map as the input, little would be left to check but the first frame and each new doorway, and a
    few such moments would decide the score. Both maps ignore the localiser, whose corrections would move the truth.
    """

    def __init__(self, settings: MappingSettings) -> None:
        self._brief, self._lasting = Mapper(settings), Mapper(settings)
        self._motion = self._next_glimpse = self._next_restart = 0.0
        self._poses: dict[str, np.ndarray] = {}
        self._waiting: deque[tuple[float, Canvas, float]] = deque()

    def add(self, frame: Frame, elapsed_s: float = 0.0) -> list[Glimpse]:
        """Returns those whose truth is now known."""
        last = self._poses.get(frame.camera)
        moved = 0.0 if last is None else sum(separation(frame.pose, last))
        if last is not None and not _KEYFRAME_MOTION <= moved < np.inf:
            return []
        self._poses[frame.camera] = frame.pose
        self._motion += moved / len(self._poses)

        if self._motion >= self._next_restart:
            self._brief.reset()
            self._next_restart = self._motion + _RESTART_MOTION
        with suppress(FrameError):
            for mapper in self._lasting, self._brief:
                mapper.add(replace(frame, map_from_world=None))
        if self._motion >= self._next_glimpse and (snapshot := self._brief.snapshot()):
            self._waiting.append((self._motion + _TRUTH_MOTION, snapshot.canvas, elapsed_s))
            self._next_glimpse = self._motion + _GLIMPSE_MOTION
        return self._due(self._motion)

    def finish(self) -> list[Glimpse]:
        """The rest, each with as much truth as there is."""
        return self._due(np.inf)

    def _due(self, motion: float) -> list[Glimpse]:
        due = []
        while self._waiting and self._waiting[0][0] <= motion:
            _, observed, elapsed_s = self._waiting.popleft()
            truth = self._lasting.canvas_from(observed.center)
            if (truth.observed & ~observed.observed).mean() >= _LEAST_NEW_SHARE:
                due.append(Glimpse(observed, truth, elapsed_s))
        return due


def glimpses_of(items: Iterable[object], settings: MappingSettings) -> Iterator[Glimpse]:
    """`items` are Frames. Anything else marks a restart, after which earlier poses mean nothing."""
    glimpses = Glimpses(settings)
    for item in items:
        if isinstance(item, Frame):
            yield from glimpses.add(item)
        else:
            yield from glimpses.finish()
            glimpses = Glimpses(settings)
    yield from glimpses.finish()


def unseen_and_holes(observed: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the pixels that have to be predicted: those that the headline scores, and the holes in the depth."""
    gap = distance_from_seen(~observed.observed)
    return gap > HOLE_PIXELS, (gap > 0) & (gap <= HOLE_PIXELS)


def distance_from_seen(unseen: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest seen one, in pixels of a 256 x 640 panorama whose sides meet."""
    width = unseen.shape[1]
    wrapped = np.pad(unseen, ((0, 0), (width // 2, width // 2)), "wrap")
    return distance_transform_edt(wrapped)[:, width // 2 : width // 2 + width] * skybox.WIDTH / width


T = TypeVar("T")
_KEYFRAME_STEP, _WAIT = _KEYFRAME_MOTION, _TRUTH_MOTION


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
