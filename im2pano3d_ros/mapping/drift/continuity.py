"""Whether each view follows from the one before. Where it does not, the robot may have been carried off."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import f32, kernel
from im2pano3d_ros.frame import MAX_CAMERAS
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View

FRAMES_TO_CONFIRM = 4
_EVERY = 11
"""One sample in this many is checked."""
_TOLERANCE_M = 0.12
_PASSER_BY_M = 1.0
"""Something this close can hide the whole room."""
_NOTICEABLE, _LARGE = 0.01, 0.05
"""Shares of the image."""


class Change(IntEnum):
    NONE = 0
    SOME = 1
    """Something has moved, or the two views share nothing."""
    MOST = 2
    """Most upright surfaces are no longer where they were."""


class _Reference(NamedTuple):
    view: View
    optical_from_world: np.ndarray


class Continuity:
    def __init__(self) -> None:
        self._last: dict[str, _Reference] = {}
        self._before: dict[str, tuple[_Reference, int]] = {}
        """A camera's last view before most of it changed, and how many since have contradicted that."""

    def update(self, view: View, optical_from_world: np.ndarray, camera: str) -> tuple[Change, bool]:
        """The change since the camera's last view, and whether its surroundings have now changed for good."""
        new, last = _Reference(view, optical_from_world), self._last.get(camera)
        before, contradictions = self._before.pop(camera, (None, 0))
        change = _change(last or new, new)
        if change is None:
            return Change.NONE, False
        self._last.pop(camera, None)
        self._last[camera] = new
        if len(self._last) > MAX_CAMERAS:
            del self._last[next(iter(self._last))]
        if before and _change(before, new) == Change.MOST:
            self._before[camera] = before, contradictions + 1
        elif last and not before and change == Change.MOST:
            self._before[camera] = last, 1
        if is_lasting := self._before.get(camera, (None, 0))[1] >= FRAMES_TO_CONFIRM:
            self._before.clear()
        return change, is_lasting


def _change(old: _Reference, new: _Reference) -> Change | None:
    """None if the new view shows nothing, as when the lens is covered."""
    forwards, backwards = _compare(new.view, *old), _compare(old.view, *new)
    if not forwards[0]:
        return None
    _, upright, agreeing, moved, moved_far = map(sum, zip(forwards, backwards, strict=True))
    samples = len(new.view.kind) / _EVERY
    # What agrees is counted in both directions, and what has come or gone in only one.
    if moved_far > max(_LARGE * samples, agreeing / 2):
        return Change.MOST
    return Change(moved > _NOTICEABLE * samples or (upright > _LARGE * samples and not agreeing))


@kernel
def _compare(view: View, other: View, other_from_world: np.ndarray) -> tuple[int, int, int, int, int]:
    """Counts of `view`'s samples: those with a reading, the upright ones, and of those the ones that `other`
    also shows, that it sees through, and that it sees through at more than a passer-by's distance."""
    read = upright = agreeing = moved = moved_far = 0
    for sample in range(0, len(view.kind), _EVERY):
        read += view.kind[sample] >= v.EMPTY
        if view.kind[sample] < v.SURFACE or abs(view.patches[v.NORMAL + 2, sample]) > 0.5:
            continue
        upright += 1
        seen = v.project(other, *v.transform(other_from_world, *v.vector(view, v.POINT, sample)))
        if other.kind[seen.sample] < v.EMPTY:
            continue
        tolerance_m = f32(_TOLERANCE_M) + v.noise_m(other, seen.depth)
        if v.clearance_m(other, seen) > tolerance_m:
            moved += 1
            moved_far += seen.depth > _PASSER_BY_M
        elif other.kind[seen.sample] >= v.SURFACE:
            agreeing += abs(v.in_front_m(other, seen)) < tolerance_m
    return read, upright, agreeing, moved, moved_far
