"""The portable backend's TF buffer."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from im2pano3d_ros.geometry.poses import PoseVector, from_vector, interpolate
from im2pano3d_ros.sensing.backend import Message, pose_vector, stamp_ns

MAX_SAMPLES = 20_000
"""For one link: ten seconds at 2 kHz. It bounds memory when stamps barely advance."""


def ancestry(links: Mapping[str, Any], frame: str) -> list[str]:
    """A frame, its parent and so on to the root. `links` maps each child to something with a `parent`."""
    frames = [frame]
    while frames[-1] in links:
        frames.append(links[frames[-1]].parent)
    return frames


def route(links: Mapping[str, Any], target: str, source: str) -> tuple[list[str], list[str]] | None:
    """The children whose links lead up from each frame to where the two meet; None if they never do."""
    from_target, from_source = ancestry(links, target), ancestry(links, source)
    if from_target[-1] != from_source[-1]:
        return None
    while from_target and from_source and from_target[-1] == from_source[-1]:
        del from_target[-1], from_source[-1]
    return from_target, from_source


@dataclass
class _History:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    values: list[PoseVector] = field(default_factory=list)

    def insert(self, stamp: int, value: PoseVector, history_ns: int) -> None:
        index = bisect_left(self.stamps, stamp)
        repeated = self.stamps[index : index + 1] == [stamp]
        self.stamps[index : index + repeated] = [stamp]
        self.values[index : index + repeated] = [value]
        stale = max(bisect_left(self.stamps, self.stamps[-1] - history_ns), len(self.stamps) - MAX_SAMPLES)
        del self.stamps[:stale], self.values[:stale]

    def at(self, stamp: int) -> PoseVector | None:
        if self.static:
            return self.values[0]
        if not self.stamps[0] <= stamp <= self.stamps[-1]:
            return None
        index = bisect_left(self.stamps, stamp)
        if self.stamps[index] == stamp:
            return self.values[index]
        before, after = self.stamps[index - 1 : index + 1]
        return interpolate(self.values[index - 1], self.values[index], (stamp - before) / (after - before))


class PortableTransformBuffer:
    def __init__(self, history_s: float) -> None:
        self._history_ns = round(history_s * 1e9)
        self._links: dict[str, _History] = {}

    def add(self, transform: Message, static: bool) -> None:
        parent, child = transform.header.frame_id, transform.child_frame_id
        link = self._links.get(child)
        if link is None or static or link.static or link.parent != parent:
            link = self._links[child] = _History(parent, static)
        link.insert(stamp_ns(transform), pose_vector(transform), self._history_ns)

    def lookup(self, target: str, source: str, stamp_ns: int | None) -> np.ndarray | None:
        branches = route(self._links, target, source)
        if branches is None:
            return None
        if stamp_ns is None:
            links = [self._links[child] for branch in branches for child in branch]
            stamp_ns = min((link.stamps[-1] for link in links if not link.static), default=0)
        top_from_target, top_from_source = (self._climb(branch, stamp_ns) for branch in branches)
        if top_from_target is None or top_from_source is None:
            return None
        return np.linalg.inv(top_from_target) @ top_from_source

    def _climb(self, children: list[str], stamp: int) -> np.ndarray | None:
        top_from_frame = np.eye(4)
        for child in children:
            value = self._links[child].at(stamp)
            if value is None:
                return None
            top_from_frame = from_vector(value) @ top_from_frame
        return top_from_frame
