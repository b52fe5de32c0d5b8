"""How often something happens, and how long it takes."""

import time
from collections import deque
from typing import NamedTuple

import numpy as np

_WINDOW_S = 5.0


class Reading(NamedTuple):
    rate_hz: float
    median_s: float
    worst_s: float


class Meter:
    """One thread notes, and any may read."""

    def __init__(self) -> None:
        self.total = 0
        self._recent: deque[tuple[float, float]] = deque(maxlen=4096)

    def note(self, duration_s: float) -> None:
        self.total += 1
        self._recent.append((time.monotonic(), duration_s))

    def read(self) -> Reading:
        """Over the last five seconds."""
        since = time.monotonic() - _WINDOW_S
        durations = [duration for moment, duration in self._recent.copy() if moment > since]
        if not durations:
            return Reading(0.0, 0.0, 0.0)
        return Reading(len(durations) / _WINDOW_S, float(np.median(durations)), max(durations))
