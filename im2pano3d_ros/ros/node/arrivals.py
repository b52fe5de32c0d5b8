"""When each depth image arrived, and its exact stamp, which a Frame's float seconds cannot hold."""

import time
from collections import deque
from typing import NamedTuple

_REMEMBERED = 2048
_TOLERANCE_NS = 2_000


class Arrival(NamedTuple):
    stamp_ns: int
    monotonic_s: float


class Arrivals:
    def __init__(self) -> None:
        self._recent: deque[Arrival] = deque(maxlen=_REMEMBERED)

    def note(self, stamp_ns: int) -> None:
        self._recent.append(Arrival(stamp_ns, time.monotonic()))

    def find(self, stamp_s: float) -> Arrival:
        wanted_ns = round(stamp_s * 1e9)
        # A copy, since the executor may append meanwhile.
        matches = (
            each for each in reversed(self._recent.copy()) if abs(each.stamp_ns - wanted_ns) < _TOLERANCE_NS
        )
        return next(matches, Arrival(wanted_ns, time.monotonic()))
