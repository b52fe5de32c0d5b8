"""One camera's depth images or clouds, while they wait for their calibration, colour, labels and pose."""

from dataclasses import dataclass

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.backend import Backend, Message, is_cloud, stamp_ns
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.pairing import PairedTopic
from im2pano3d_ros.sensing.tf.locator import Locator
from im2pano3d_ros.sensing.tf.tree import JUMP_NS
from im2pano3d_ros.sensing.topics import CameraTopics

MAX_WAITING = 256
MAX_BACKLOG_S = 0.25
"""After being behind for this long, skip to the newest image that is ready."""


@dataclass(eq=False)
class Capture:
    """A depth image or a cloud, and the messages found for it so far."""

    depth: Message
    frame_id: str
    stamp_ns: int
    """On the camera's clock."""
    tf_stamp_ns: int
    """With `stamp_offset` added."""
    arrived_at: float
    lead_s: float | None
    """How far it was ahead of TF on arrival."""
    time_jumps: int
    """TF's count of them on arrival."""
    previous_stamp_ns: int | None
    paired: bool = False
    depth_info: Message = None
    color: Message = None
    color_info: Message = None
    labels: Message = None


class CameraQueue:
    def __init__(
        self, topics: CameraTopics, backend: Backend, locator: Locator, log: FaultLog, max_bytes: int
    ) -> None:
        self.topics, self._locator, self._log, self._max_bytes = topics, locator, log, max_bytes
        self.depth_info = PairedTopic(topics.depth_info, backend, max_wait_s=0.1)
        self.color = PairedTopic(topics.color, backend, max_wait_s=0.15)
        self.color_info = PairedTopic(topics.color_info, backend, max_wait_s=0.0)
        self.labels = PairedTopic(topics.labels, backend, max_wait_s=0.6)
        self.waiting: list[Capture] = []
        self.heard_at: float | None = None
        self.delivered_at: float | None = None
        self.last_error: FrameError | None = None
        self._newest_ns: int | None = None
        self._needs_info = True
        self._busy_since: float | None = None
        self._placed_ns = (0, 0)
        """The last placed capture's stamp, on both clocks."""
        self._placed_time_jumps = 0

    @property
    def lacks_info(self) -> bool:
        return self._needs_info and self.depth_info.heard_at is None

    def receive(self, topic: str, message: Message, now: float) -> None:
        for paired in (self.depth_info, self.color, self.color_info, self.labels):
            if topic == paired.topic and not is_cloud(message):
                paired.add(message, now)
        if topic == self.topics.depth:
            self._enqueue(message, now)

    def head(self, now: float) -> Capture | None:
        """The next capture that has nothing more to wait for."""
        for capture in self.waiting:
            capture.paired = capture.paired or self._pair(capture, now)
        while self.waiting and not self._is_ready(self.waiting[0], now) and self._has_head_expired(now):
            self.drop(self.explain(self.waiting.pop(0), now))
        if not self.waiting or not self._is_ready(self.waiting[0], now):
            self._busy_since = None
            return None
        if self._busy_since is None:
            self._busy_since = now
        elif now - self._busy_since > MAX_BACKLOG_S:
            self._busy_since = now
            while len(self.waiting) > 1 and self._is_ready(self.waiting[1], now):
                self._skip(0)
        return self.waiting[0]

    def advance_to(self, capture: Capture) -> int:
        """Note that a capture has its pose. Returns how many nanoseconds the clock went back, if it did.

        Raises a FrameError for one that is merely out of order.
        """
        back_ns = self._back_ns(capture)
        if 0 < back_ns <= JUMP_NS:
            raise _out_of_order(back_ns)
        if capture.time_jumps != self._locator.time_jumps:
            capture.lead_s = None
        self._placed_ns = capture.stamp_ns, capture.tf_stamp_ns
        self._placed_time_jumps = self._locator.time_jumps
        return back_ns

    def explain(self, capture: Capture, now: float) -> FrameError:
        """What keeps a capture from becoming a Frame."""
        if self.lacks_info:
            return FrameError(
                "no_camera_info", f"nothing has arrived on {self.topics.depth_info}; set depth_info_topic"
            )
        if capture.time_jumps != self._locator.time_jumps:
            return FrameError("before_tf", "TF's clock was set back while the image waited for its pose")
        error = self._locator.explain(capture.frame_id, capture.tf_stamp_ns, capture.lead_s, now)
        if error.cause == "clock_offset" and not capture.stamp_ns:
            return FrameError(
                "bad_stamp", "its stamp is 0; the driver sets none, or has use_sim_time and no /clock"
            )
        if error.cause == "before_tf" and self._awaits_time_jump(capture):
            return _out_of_order(self._back_ns(capture))
        return error

    def explain_head(self, now: float) -> FrameError | None:
        """What the oldest capture is waiting for, if it is waiting for TF."""
        stuck = self.waiting and self.waiting[0].paired and not self._is_ready(self.waiting[0], now)
        return self.explain(self.waiting[0], now) if stuck else None

    def drop(self, error: FrameError, quietly: bool = False) -> None:
        self.last_error = error
        # At every start, some images come before the first TF.
        self._log.drop(self.topics.depth, error, quietly or error.cause == "before_tf")

    def _enqueue(self, message: Message, now: float) -> None:
        self._log.count("received")
        self.heard_at, stamp, settings = now, stamp_ns(message), self._locator.settings
        self._needs_info = not (is_cloud(message) or settings.intrinsics)
        if stamp < 0:
            self.drop(FrameError("bad_stamp", "its stamp is negative"))
            return
        info = self.depth_info.newest
        frame_id = self.topics.frame or message.header.frame_id or (info.header.frame_id if info else "")
        tf_stamp = stamp + round(settings.stamp_offset * 1e9)
        lead_s = self._locator.lead_s(frame_id, tf_stamp)
        jumps = self._locator.time_jumps
        self.waiting.append(Capture(message, frame_id, stamp, tf_stamp, now, lead_s, jumps, self._newest_ns))
        self._newest_ns = stamp
        held = [each for each in (message, self.color.newest, self.labels.newest) if each is not None]
        capacity = min(max(self._max_bytes // (1 + sum(len(each.data) for each in held)), 4), MAX_WAITING)
        while len(self.waiting) > capacity:
            # Dropping the oldest would starve a camera whose TF is late, so thin where it is densest.
            times = [capture.arrived_at for capture in self.waiting]
            self._skip(min(range(1, len(times) - 1), key=lambda index: times[index + 1] - times[index - 1]))

    def _skip(self, index: int) -> None:
        del self.waiting[index]
        error = FrameError(
            "overrun", "images come faster than they can be placed and fused, so some are skipped"
        )
        self._log.drop(self.topics.depth, error)

    def _pair(self, capture: Capture, now: float) -> bool:
        stamp = capture.stamp_ns
        # A camera_info is only waited for where one comes with every image.
        awaits_info = self._needs_info and self.depth_info.newest_ns == capture.previous_stamp_ns
        awaited = (self.color, self.labels, self.depth_info) if awaits_info else (self.color, self.labels)
        expected = [paired for paired in awaited if paired.is_expected(stamp, capture.arrived_at, now)]
        # Colour is taken as soon as it is there, or a wait for labels would outlast the cache.
        if capture.color is None and self.color not in expected:
            capture.color = self.color.nearest(stamp)
        if expected or self.lacks_info:
            return False
        capture.depth_info, capture.labels = self.depth_info.valid_at(stamp), self.labels.nearest(stamp)
        capture.color_info = self.color_info.valid_at(
            stamp if capture.color is None else stamp_ns(capture.color)
        )
        for paired in (self.color, self.labels):
            if (skew_s := paired.lasting_skew_s(stamp)) is not None:
                text = f"Going on without {paired.topic}: its stamps are {skew_s:.1f} s from the depth's."
                self._log.notice(f"unused {paired.topic}", text)
        return True

    def _back_ns(self, capture: Capture) -> int:
        # A change of stamp_offset moves only one of the two, and is no step of the clock.
        return min(self._placed_ns[0] - capture.stamp_ns, self._placed_ns[1] - capture.tf_stamp_ns)

    def _awaits_time_jump(self, capture: Capture) -> bool:
        """The camera's clock has gone back and TF's not yet, so TF would give a pose from before the jump."""
        return (
            self._back_ns(capture) > JUMP_NS
            and self._locator.time_jumps == self._placed_time_jumps
            and self._locator.lead_s(capture.frame_id, capture.tf_stamp_ns) is not None
        )

    def _is_ready(self, capture: Capture, now: float) -> bool:
        return (
            capture.paired
            and self._locator.is_settled(capture.frame_id, capture.tf_stamp_ns, now)
            and not self._awaits_time_jump(capture)
        )

    def _has_head_expired(self, now: float) -> bool:
        first, *rest = self.waiting[:2]
        if not first.paired and not self.lacks_info:
            return False
        if now - first.arrived_at > self._locator.settings.tf_timeout:
            return True
        # One image with a wild stamp or frame must not hold up those behind it.
        return any(self._is_ready(second, now) or second.tf_stamp_ns < first.tf_stamp_ns for second in rest)


def _out_of_order(back_ns: int) -> FrameError:
    return FrameError("out_of_order", f"it is {back_ns / 1e9:.2f} s older than the one before")
