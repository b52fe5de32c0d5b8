"""A few predictions along a recording, for the report's time slider."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.offline.hindsight import Hindsight
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.offline.report.summary import Moment
from im2pano3d_ros.settings.mapping import MappingSettings

_PATH_STEP_M = 0.05


class MomentRecorder:
    """Follows an Extrapolator's frames.

    Its predictions are made beside the fusion, and by `previewer`: a planner remembers what it has proposed,
    and the result of a replay must not depend on its report.
    """

    def __init__(
        self, extrapolator: Extrapolator, previewer: Extrapolator, pool: ThreadPoolExecutor, spacing_s: float
    ) -> None:
        self.localised = False
        self._extrapolator, self._previewer, self._pool = extrapolator, previewer, pool
        self._hindsight: Hindsight[float] = Hindsight(extrapolator.canvas_from)
        self._spacing_s, self._next_s = spacing_s, 0.0
        self._moments: list[Future[Moment]] = []
        self._seen_later: dict[float, np.ndarray] = {}
        self._path: list[np.ndarray] = []

    @property
    def path(self) -> np.ndarray:
        return np.reshape(self._path, (-1, 4))[:, :2]

    def follow(self, frame: Frame, position_s: float) -> None:
        """Call after each frame that was fused."""
        self._extend_path(frame)
        self._hindsight.advance(frame)
        self._seen_later |= _ranges_due(self._hindsight, at_end=False)
        if position_s >= self._next_s and (snapshot := self._extrapolator.snapshot()):
            self._next_s = position_s + self._spacing_s
            self._moments.append(self._pool.submit(self._preview, snapshot, self.path))
            self._hindsight.note(snapshot.stamp, snapshot.canvas.center, snapshot.map_from_world)

    def finish(self, stamp: float) -> tuple[list[Moment], dict[float, np.ndarray]]:
        """The moments before `stamp`, and what was seen after each."""
        self._seen_later |= _ranges_due(self._hindsight, at_end=True)
        moments = [each.result() for each in self._moments]
        return [each for each in moments if each.stamp < stamp], self._seen_later

    def cancel(self) -> None:
        for moment in self._moments:
            moment.cancel()

    def _preview(self, snapshot: Snapshot, path: np.ndarray) -> Moment:
        prediction, volume = self._previewer.predict(snapshot), self._previewer.complete(snapshot)
        return Moment.of(prediction, volume, path)

    def _extend_path(self, frame: Frame) -> None:
        position = (frame.pose if frame.base_pose is None else frame.base_pose)[:, 3]
        if frame.map_from_world is not None:
            if not self.localised:
                self._path, self.localised = [frame.map_from_world @ point for point in self._path], True
            position = frame.map_from_world @ position
        if not self._path or np.linalg.norm(position - self._path[-1]) > _PATH_STEP_M:
            self._path.append(position)


def ranges_seen_later(
    recording: Recording, settings: MappingSettings, moments: Sequence[Moment]
) -> dict[float, np.ndarray]:
    """`Summary.seen_later` for moments that were predicted elsewhere. It fuses the recording again."""
    mapper, waiting = Mapper(settings), list(moments)
    hindsight: Hindsight[float] = Hindsight(mapper.canvas_from)
    seen_later: dict[float, np.ndarray] = {}
    for frame in recording.frames_and_restarts():
        if not isinstance(frame, Frame) or not waiting:
            break
        with suppress(FrameError):
            mapper.add(frame)
            hindsight.advance(frame)
        while waiting and (moment := waiting[0]).stamp < frame.stamp + 1e-3:
            hindsight.note(waiting.pop(0).stamp, moment.center, frame.map_from_world)
        seen_later |= _ranges_due(hindsight, at_end=False)
    return seen_later | _ranges_due(hindsight, at_end=True)


def _ranges_due(hindsight: Hindsight[float], at_end: bool) -> dict[float, np.ndarray]:
    return {stamp: truth.range_m for stamp, truth in hindsight.due(at_end=at_end)}
