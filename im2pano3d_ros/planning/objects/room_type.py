"""The room's type, averaged over the last metre or so of the robot's path."""

import math

import numpy as np

from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.panorama.result import Panorama

_MEMORY_M, _MEMORY_S = 0.6, 30.0
"""A panorama's weight falls by a factor of e with each."""
_HYSTERESIS = 3.0
"""How many times as likely another type must be to take the lead."""


class RoomTypeFilter:
    def __init__(self) -> None:
        self._votes, self._leader = np.zeros(1), 0
        self._last: tuple[np.ndarray, int, float] | None = None

    def update(self, snapshot: Snapshot, panorama: Panorama) -> np.ndarray:
        """(8,) probabilities. The leading type stays just ahead of any that has not clearly overtaken it."""
        kept = 0.0
        if self._last:
            position, version, stamp = self._last
            then = snapshot.anchors.relocate(position[None], np.array([version]))[0]
            moved_m, passed_s = math.dist(then, snapshot.base_position), abs(snapshot.stamp - stamp)
            kept = math.exp(-moved_m / _MEMORY_M - passed_s / _MEMORY_S)
        # The more of the room a panorama has seen, the more its opinion is worth.
        weight = (panorama.observed[::8, ::8].mean() + 0.02) ** 2
        self._votes = kept * self._votes + weight * panorama.room_type
        if not self._last or self._votes.max() > _HYSTERESIS * self._votes[self._leader]:
            self._leader = int(self._votes.argmax())
        self._last = snapshot.base_position, snapshot.version, snapshot.stamp

        shown = self._votes.copy()
        if shown.argmax() != self._leader:
            shown[self._leader] = 1.01 * shown.max()
        return (shown / shown.sum()).astype(np.float32)
