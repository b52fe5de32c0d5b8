"""Examples from an unlabelled recording: what the robot saw later is the truth for what it had seen earlier."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import cast

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.offline.hindsight import Hindsight
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_train.data.room import Example

_EXAMPLE_STEP, _EPISODE = 0.7, 4.0
"""In metres driven plus radians turned."""
_LEAST_NEW_SHARE = 0.02


def recorded_examples(items: Iterable[object], settings: MappingSettings) -> Iterator[Example]:
    """`items` are Frames. Anything else marks a restart, after which earlier poses mean nothing."""
    for are_frames, stretch in groupby(items, lambda item: isinstance(item, Frame)):
        if are_frames:
            yield from _examples(cast(Iterable[Frame], stretch), settings)


def _examples(frames: Iterable[Frame], settings: MappingSettings) -> Iterator[Example]:
    """One map keeps starting afresh, and gives the inputs. Another goes on, and is drawn from the same places later."""
    brief, lasting = Mapper(settings), Mapper(settings)
    hindsight = Hindsight[Canvas](lasting.canvas_from)
    next_example = next_episode = 0.0
    for frame in filter(hindsight.advance, frames):
        if hindsight.progress >= next_episode:
            brief.reset()
            next_episode = hindsight.progress + _EPISODE
        with suppress(FrameError):
            for mapper in lasting, brief:
                mapper.add(replace(frame, map_from_world=None))
        if hindsight.progress >= next_example and (snapshot := brief.snapshot()):
            hindsight.note(snapshot.canvas, snapshot.canvas.center)
            next_example = hindsight.progress + _EXAMPLE_STEP
        yield from _informative(hindsight.due())
    yield from _informative(hindsight.due(at_end=True))


def _informative(pairs: Iterable[tuple[Canvas, Canvas]]) -> Iterator[Example]:
    for observed, truth in pairs:
        if (truth.observed & ~observed.observed).mean() >= _LEAST_NEW_SHARE:
            yield Example(observed, truth)
