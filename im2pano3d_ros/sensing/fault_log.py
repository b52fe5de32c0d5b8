"""What was received, what was dropped and why, and what the user should hear of."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from im2pano3d_ros.errors import FrameError

REPEAT_S = 30.0
"""A lasting fault is warned of this often."""


class Counts(NamedTuple):
    """Of depth images."""

    received: int
    assembled: int
    dropped: Mapping[str, int]
    """By cause."""


class Notice(NamedTuple):
    text: str
    seen_at: float
    warned_at: float


class FaultLog:
    """Safe to use from any thread. Keys come from a fixed set of causes and topics, so it stays small."""

    def __init__(self, warn: Callable[[str], object], clock: Callable[[], float]) -> None:
        self._warn, self._clock = warn, clock
        self._lock = threading.Lock()
        self._totals: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._notices: dict[str, Notice] = {}

    def count(self, total: str, change: int = 1) -> None:
        with self._lock:
            self._totals[total] += change

    def drop(self, topic: str, error: FrameError, quietly: bool = False, count: int = 1) -> None:
        with self._lock:
            self._dropped[error.cause] += count
        if not quietly:
            self.notice(
                f"{error.cause} {topic}".strip(), f"Dropped a frame{topic and ' of '}{topic}: {error}."
            )

    def notice(self, key: str, text: str) -> None:
        """Warn, unless the same key was warned of in the last `REPEAT_S`."""
        now = self._clock()
        with self._lock:
            last = self._notices.get(key)
            warned_at = last.warned_at if last and now - last.warned_at < REPEAT_S else None
            self._notices[key] = Notice(text, now, now if warned_at is None else warned_at)
        if warned_at is None:
            self._warn(text)

    def counts(self) -> Counts:
        with self._lock:
            return Counts(self._totals["received"], self._totals["assembled"], dict(self._dropped))

    def notices(self) -> dict[str, Notice]:
        with self._lock:
            return dict(self._notices)
