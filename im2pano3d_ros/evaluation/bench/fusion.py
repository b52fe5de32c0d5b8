"""The time to fuse a frame."""

import math
from collections.abc import Iterator

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.evaluation.bench.cases import Case, first_frames
from im2pano3d_ros.evaluation.bench.peers import OctoMap, Open3d
from im2pano3d_ros.evaluation.bench.timing import Stopwatch, table
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.mapper import Mapper

_FRAMES_A_DRAWING = 6
"""As at 30 frames and 5 predictions a second."""
_OCTOMAP_FRAMES = 3
_HEADER = (
    *("frames", "ours", "ours, drawn", "Open3D", "OctoMap"),
    *("Open3D / ours", "Open3D / ours, drawn", "CPU: ours, drawn", "CPU: Open3D"),
)


def report(cases: list[Case], count: int, config: Config) -> Iterator[str]:
    yield "Fusion: mean ms a frame. 'Drawn' adds a snapshot with its canvas and grid, every sixth frame."
    peers: list[type] = []
    for peer in Open3d, OctoMap:
        try:
            peer(config.max_range)
            peers.append(peer)
        except ImportError as error:
            yield f"{peer.name} is left out ({error}): `pip install {peer.package}` adds it."
    yield ""
    _ours([], first_frames().frames(_FRAMES_A_DRAWING + 1), config)
    yield from table(_HEADER, (_row(case, count, peers, config) for case in cases))


def _row(case: Case, count: int, peers: list[type], config: Config) -> list[str | float]:
    before, frames = case.before(), case.frames(count)
    adding, drawing = _ours(before, frames, config)
    ours = float(np.mean(adding.wall_ms))
    drawn = ours + np.mean(drawing.wall_ms) / _FRAMES_A_DRAWING
    drawn_cpu = np.mean(adding.cpu_ms) + np.mean(drawing.cpu_ms) / _FRAMES_A_DRAWING
    open3d = open3d_cpu = octomap = math.nan
    if Open3d in peers:
        open3d, open3d_cpu = _peer(Open3d(config.max_range), before, frames)
    if OctoMap in peers:
        octomap = _peer(OctoMap(config.max_range), [], frames[:_OCTOMAP_FRAMES])[0]
    return [case.name, ours, drawn, open3d, octomap, open3d / ours, open3d / drawn, drawn_cpu, open3d_cpu]


def _ours(before: list[Frame], frames: list[Frame], config: Config) -> tuple[Stopwatch, Stopwatch]:
    mapper, adding, drawing = Mapper(config), Stopwatch(), Stopwatch()
    for frame in before:
        mapper.add(frame)
    for number, frame in enumerate(frames):
        adding.time(mapper.add, frame)
        if (len(frames) - 1 - number) % _FRAMES_A_DRAWING == 0:
            drawing.time(_draw, mapper)
    return adding, drawing


def _draw(mapper: Mapper) -> object:
    return (snapshot := mapper.snapshot()) and (snapshot.canvas, snapshot.grid)


def _peer(peer: Open3d | OctoMap, before: list[Frame], frames: list[Frame]) -> tuple[float, float]:
    """Its mean times by the clock and the CPU. The first frame goes in once beforehand, to start it up."""
    for frame in *before[-120:], frames[0]:
        peer.prepare(frame)()
    watch = Stopwatch()
    for work in [peer.prepare(frame) for frame in frames]:
        watch.time(work)
    return float(np.mean(watch.wall_ms)), float(np.mean(watch.cpu_ms))
