"""One camera's depth images, while they wait for their companions and their pose."""

from dataclasses import dataclass

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.backend import Backend, Message, stamp_ns
from im2pano3d_ros.sensing.ledger import Ledger
from im2pano3d_ros.sensing.pairing import Companion
from im2pano3d_ros.sensing.tf.locator import Locator
from im2pano3d_ros.sensing.topics import CameraTopics

MAX_WAITING = 256
MAX_BACKLOG_S = 0.25
"""After being behind for this long, skip to the newest image that is ready."""


@dataclass(eq=False)
class Capture:
    """A depth message, and the messages found for it so far."""

    depth: Message
    frame_id: str
    tf_stamp_ns: int
    """On TF's clock."""
    arrived_at: float
    lead_s: float | None
    """How far it was ahead of TF on arrival."""
    previous_stamp_ns: int | None
    paired: bool = False
    depth_info: Message = None
    color: Message = None
    color_info: Message = None
    labels: Message = None


class CameraQueue:
    def __init__(
        self, topics: CameraTopics, backend: Backend, locator: Locator, ledger: Ledger, max_bytes: int
    ) -> None:
        self.topics, self._locator, self._ledger, self._max_bytes = topics, locator, ledger, max_bytes
        self.depth_info = Companion(topics.depth_info, backend, patience_s=0.1)
        self.color = Companion(topics.color, backend, patience_s=0.15)
        self.color_info = Companion(topics.color_info, backend, patience_s=0.0)
        self.labels = Companion(topics.labels, backend, patience_s=0.6)
        self.waiting: list[Capture] = []
        self.heard_at: float | None = None
        self.delivered_at: float | None = None
        self.last_error: FrameError | None = None
        self.newest_ns: int | None = None
        self._busy_since: float | None = None

    def receive(self, topic: str, message: Message, now: float) -> None:
        for companion in (self.depth_info, self.color, self.color_info, self.labels):
            if topic == companion.topic:
                companion.add(message, now)
        if topic == self.topics.depth:
            self._enqueue(message, now)

    def head(self, now: float) -> Capture | None:
        """The next capture that has nothing more to wait for."""
        for capture in self.waiting:
            capture.paired = capture.paired or self._pair(capture, now)
        while self.waiting and not self._is_ready(self.waiting[0]) and self._is_hopeless(now):
            self.drop(self.obstacle(self.waiting.pop(0), now))
        if not self.waiting or not self._is_ready(self.waiting[0]):
            self._busy_since = None
            return None
        if self._busy_since is None:
            self._busy_since = now
        elif now - self._busy_since > MAX_BACKLOG_S:
            self._busy_since = now
            while len(self.waiting) > 1 and self._is_ready(self.waiting[1]):
                self._shed(0)
        return self.waiting[0]

    def obstacle(self, capture: Capture, now: float) -> FrameError:
        """What keeps a capture from becoming a Frame."""
        if self.depth_info.heard_at is None:
            return FrameError(
                "no_camera_info", f"nothing has arrived on {self.topics.depth_info}; set depth_info_topic"
            )
        error = self._locator.explain(capture.frame_id, capture.tf_stamp_ns, capture.lead_s, now)
        if error.cause == "clock_offset" and not stamp_ns(capture.depth):
            return FrameError(
                "bad_stamp", "its stamp is 0; the driver sets none, or has use_sim_time and no /clock"
            )
        return error

    def holdup(self, now: float) -> FrameError | None:
        """What the oldest capture is waiting for, if it is waiting for TF."""
        stuck = self.waiting and self.waiting[0].paired and not self._is_ready(self.waiting[0])
        return self.obstacle(self.waiting[0], now) if stuck else None

    def drop(self, error: FrameError, quietly: bool = False) -> None:
        self.last_error = error
        # At every start, some images come before the first TF.
        self._ledger.drop(self.topics.depth, error, quietly or error.cause == "before_tf")

    def _enqueue(self, message: Message, now: float) -> None:
        self._ledger.count("received")
        self.heard_at, stamp = now, stamp_ns(message)
        if stamp < 0:
            self.drop(FrameError("bad_stamp", "its stamp is negative"))
            return
        info = self.depth_info.newest
        frame_id = self.topics.frame or message.header.frame_id or (info.header.frame_id if info else "")
        tf_stamp = stamp + round(self._locator.settings.stamp_offset * 1e9)
        lead_s = self._locator.lead_s(frame_id, tf_stamp)
        self.waiting.append(Capture(message, frame_id, tf_stamp, now, lead_s, self.newest_ns))
        self.newest_ns = stamp
        held = [each for each in (message, self.color.newest, self.labels.newest) if each is not None]
        capacity = min(max(self._max_bytes // (1 + sum(len(each.data) for each in held)), 4), MAX_WAITING)
        while len(self.waiting) > capacity:
            # Dropping the oldest would starve a camera whose TF is late, so thin where it is densest.
            times = [capture.arrived_at for capture in self.waiting]
            self._shed(min(range(1, len(times) - 1), key=lambda index: times[index + 1] - times[index - 1]))

    def _shed(self, index: int) -> None:
        del self.waiting[index]
        error = FrameError(
            "overrun", "images come faster than they can be placed and fused, so some are skipped"
        )
        self._ledger.drop(self.topics.depth, error)

    def _pair(self, capture: Capture, now: float) -> bool:
        stamp = stamp_ns(capture.depth)
        # A camera_info is only waited for where one comes with every image.
        in_step = self.depth_info.newest_ns == capture.previous_stamp_ns
        awaited = (self.color, self.labels, self.depth_info) if in_step else (self.color, self.labels)
        due = [companion for companion in awaited if companion.is_due(stamp, capture.arrived_at, now)]
        # Colour is taken as soon as it is there, or a wait for labels would outlast the cache.
        if capture.color is None and self.color not in due:
            capture.color = self.color.nearest(stamp)
        if due or self.depth_info.heard_at is None:
            return False
        capture.depth_info, capture.labels = self.depth_info.in_force(stamp), self.labels.nearest(stamp)
        capture.color_info = self.color_info.in_force(
            stamp if capture.color is None else stamp_ns(capture.color)
        )
        for companion in (self.color, self.labels):
            if (skew_s := companion.lasting_skew_s(stamp)) is not None:
                text = f"Going on without {companion.topic}: its stamps are {skew_s:.1f} s from the depth's."
                self._ledger.notice(f"unused {companion.topic}", text)
        return True

    def _is_ready(self, capture: Capture) -> bool:
        return capture.paired and self._locator.is_settled(capture.frame_id, capture.tf_stamp_ns)

    def _is_hopeless(self, now: float) -> bool:
        first, *rest = self.waiting[:2]
        if not first.paired and self.depth_info.heard_at is not None:
            return False
        if now - first.arrived_at > self._locator.settings.tf_timeout:
            return True
        # One image with a wild stamp or frame must not hold up those behind it.
        return any(self._is_ready(second) or second.tf_stamp_ns < first.tf_stamp_ns for second in rest)
