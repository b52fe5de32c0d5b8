"""Finding the calibration, colour and labels that belong to a depth image."""

from im2pano3d_ros.sensing.backend import Backend, Message, stamp_ns

ALIVE_S = 1.5
"""A stream that has been silent for longer is not waited for."""
SAME_INSTANT_NS = 2_000_000
MAX_SKEW_NS = 120_000_000
"""An image further than this from a depth image does not belong to it."""
_CACHE_SIZE = 16


class PairedTopic:
    """The latest messages of a camera_info, colour or label topic, to be matched to depth by their stamps.

    A depth image waits up to `max_wait_s` for its match.
    """

    def __init__(self, topic: str, backend: Backend, max_wait_s: float) -> None:
        self.topic, self._backend, self._max_wait_s = topic, backend, max_wait_s
        self._cache = backend.image_cache(_CACHE_SIZE)
        self.newest: Message = None
        self.newest_ns: int | None = None
        self.heard_at: float | None = None
        self._needed_since: float | None = None
        self._unmatched = 0

    def add(self, message: Message, now: float) -> None:
        stamp = stamp_ns(message)
        if stamp < 0:
            return
        if self.newest_ns is not None and stamp < self.newest_ns:
            self._cache = self._backend.image_cache(_CACHE_SIZE)
        self._cache.add(message)
        self._unmatched += 1
        self.newest, self.newest_ns, self.heard_at = message, stamp, now

    def is_expected(self, stamp: int, arrived_at: float, now: float) -> bool:
        """Whether a better match for a depth image is likely to come, and soon enough to wait for."""
        if self._needed_since is None:
            self._needed_since = arrived_at
        if not self.topic or now - arrived_at >= self._max_wait_s:
            return False
        if self.newest_ns is None or self.heard_at is None:
            return now - self._needed_since < min(self._max_wait_s, 0.15)
        return now - self.heard_at < ALIVE_S and self.newest_ns < stamp - SAME_INSTANT_NS

    def nearest(self, stamp: int) -> Message:
        """The message closest to a stamp, or None if none is close."""
        close = [
            message for message in self._cache.around(stamp) if abs(stamp_ns(message) - stamp) <= MAX_SKEW_NS
        ]
        if close:
            self._unmatched = 0
        return min(close, key=lambda message: abs(stamp_ns(message) - stamp), default=None)

    def lasting_skew_s(self, stamp: int) -> float | None:
        """How far off the stamps are, if messages keep coming and none matches a depth image."""
        if self.newest_ns is None or self._unmatched <= _CACHE_SIZE or self.nearest(stamp) is not None:
            return None
        self._unmatched = 0
        return abs(self.newest_ns - stamp) / 1e9

    def valid_at(self, stamp: int) -> Message:
        """The last message up to a stamp, however old; else the first after it; else None."""
        return next(iter(self._cache.around(stamp + SAME_INSTANT_NS)), None)
