"""Examples from an unlabelled recording: what the robot saw later is the truth for what it had seen earlier."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import cast

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.canvas import Canvas
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.mapping.poses import separation
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_train.data.room import Example

# Progress is metres driven plus radians turned, so that speed, frame rate and pauses do not matter.
_KEYFRAME_STEP = 0.05
_EXAMPLE_STEP = 0.7
_EPISODE = 4.0
_HINDSIGHT = 10.0
_LEAST_NEW_SHARE = 0.02


@dataclass(frozen=True)
class _Waiting:
    observed: Canvas
    due: float


def recorded_examples(items: Iterable[object], settings: MappingSettings) -> Iterator[Example]:
    """`items` are Frames. Anything else marks a restart, after which earlier poses mean nothing."""
    for are_frames, stretch in groupby(items, lambda item: isinstance(item, Frame)):
        if are_frames:
            yield from _examples(cast(Iterable[Frame], stretch), settings)


def _examples(frames: Iterable[Frame], settings: MappingSettings) -> Iterator[Example]:
    """One map keeps starting afresh, and gives the inputs. Another goes on, and is drawn from the same places later."""
    brief, lasting = Mapper(settings), Mapper(settings)
    waiting: deque[_Waiting] = deque()
    next_example = next_episode = 0.0
    for progress, frame in _keyframes(frames):
        if progress >= next_episode:
            brief.reset()
            next_episode = progress + _EPISODE
        with suppress(FrameError):
            lasting.add(frame)
            brief.add(frame)
        if progress >= next_example and (snapshot := brief.snapshot()):
            waiting.append(_Waiting(snapshot.canvas, progress + _HINDSIGHT))
            next_example = progress + _EXAMPLE_STEP
        while waiting and waiting[0].due <= progress:
            yield from _in_hindsight(waiting.popleft().observed, lasting)
    for late in waiting:
        yield from _in_hindsight(late.observed, lasting)


def _keyframes(frames: Iterable[Frame]) -> Iterator[tuple[float, Frame]]:
    """Frames in odometry's own frame, since a loop closure would move the truth away from its example."""
    progress = 0.0
    poses: dict[str, np.ndarray] = {}
    for frame in frames:
        moved = sum(separation(frame.pose, poses[frame.camera])) if frame.camera in poses else 0.0
        if frame.camera not in poses or _KEYFRAME_STEP <= moved < np.inf:
            poses[frame.camera] = frame.pose
            progress += moved / len(poses)
            yield progress, replace(frame, map_from_world=None)


def _in_hindsight(observed: Canvas, lasting: Mapper) -> Iterator[Example]:
    truth = lasting.canvas_from(observed.center)
    if (truth.observed & ~observed.observed).mean() >= _LEAST_NEW_SHARE:
        yield Example(observed, truth)
