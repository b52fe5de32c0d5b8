"""How a recording is scored, with no ground truth: what the camera saw later checks what was predicted earlier.

The report's headline, `im2pano3d-train evaluate` and fine-tuning all take their pairs of panoramas from here.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.config import Config
from im2pano3d_ros.display.colorings import ranges
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.poses import separation
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.settings.mapping import MappingSettings

CLOSE_M = 0.2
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


class Score(NamedTuple):
    """Of predicted surfaces, along the rays that were measured later. Holes in the depth are left out."""

    pixels: int
    mean_m: float
    close_share: float
    """Within `CLOSE_M`."""
    expected_m: float
    """What the network said its mean error there would be."""

    @classmethod
    def pooled(cls, scores: Iterable["Score"]) -> "Score":
        pixels, *figures = np.transpose(list(scores))
        return cls(int(pixels.sum()), *np.average(figures, axis=1, weights=pixels).tolist())


class Hindsight:
    """Scores the panorama network on a run's frames, as `im2pano3d-train evaluate` does."""

    def __init__(self, config: Config, picture_spacing_s: float) -> None:
        self.scores: list[tuple[float, Score]] = []
        """Each with its time in the run."""
        self.errors_m: dict[float, np.ndarray] = {}
        """For a few of those times, the error along every second row and column's rays; NaN if not checked."""
        self._glimpses, self._predict = Glimpses(config), PanoramaPredictor(config)
        self._spacing_s, self._next_picture_s = picture_spacing_s, -np.inf

    def add(self, frame: Frame, elapsed_s: float) -> None:
        for glimpse in self._glimpses.add(frame, elapsed_s):
            self._score(glimpse)

    def finish(self) -> None:
        for glimpse in self._glimpses.finish():
            self._score(glimpse)

    def _score(self, glimpse: Glimpse) -> None:
        observed, truth, elapsed_s = glimpse
        checked = unseen_and_holes(observed)[0] & truth.observed
        if not checked.any():
            return
        guess = self._predict(replace(observed, labels=np.full_like(observed.labels, UNLABELLED)))
        errors_m = abs(ranges(guess.points, guess.center) - truth.range_m)
        found = errors_m[checked]
        means = (float(each.mean()) for each in (found, found < CLOSE_M, guess.error[checked]))
        self.scores.append((elapsed_s, Score(len(found), *means)))
        if elapsed_s >= self._next_picture_s:
            self.errors_m[elapsed_s] = np.where(checked, errors_m, np.nan)[::2, ::2].copy()
            self._next_picture_s = elapsed_s + self._spacing_s
