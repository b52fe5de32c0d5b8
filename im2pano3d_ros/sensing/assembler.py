"""Messages in, Frames out: the one path that both the node and replay use."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.sensing.backend import Backend, Message, stamp_ns
from im2pano3d_ros.sensing.camera_queue import CameraQueue, Capture
from im2pano3d_ros.sensing.diagnosis import SILENCE_S, Problem, camera_problems
from im2pano3d_ros.sensing.frame_builder import FrameBuilder, Placed, shares_frame
from im2pano3d_ros.sensing.ledger import Counts, Ledger
from im2pano3d_ros.sensing.tf.locator import CLOCKS_APART_S, Locator
from im2pano3d_ros.sensing.tf.tree import TfTree
from im2pano3d_ros.sensing.timeline import Timeline
from im2pano3d_ros.sensing.topics import CameraTopics
from im2pano3d_ros.settings.sensing import SensingSettings

_log = logging.getLogger(__name__)
_POLL_S = 0.02
"""How soon `take` notices that a wait for colour or TF has run out."""


class Restart(NamedTuple):
    """The frames that follow cannot be fused with those before."""

    reason: str


class Assembler:
    """Any thread may call `receive` and `receive_transforms`, which only queue. One thread calls `take`.

    `clock` times every wait: wall time in a node, and the recorder's time in replay. `queue_bytes` bounds
    the images that wait for TF, for each camera.
    """

    def __init__(
        self,
        settings: SensingSettings,
        cameras: Sequence[CameraTopics],
        backend: Backend,
        *,
        max_range: float = float("inf"),
        warn: Callable[[str], object] = _log.warning,
        clock: Callable[[], float] = time.monotonic,
        queue_bytes: int = 128 << 20,
    ) -> None:
        self._max_range, self._clock, self._started_at = max_range, clock, clock()
        self._changed = threading.Condition()
        self._ledger = Ledger(warn, clock)
        self._tree = TfTree(backend, self._ledger)
        self._locator = Locator(self._tree, settings, self._ledger)
        self._timeline = Timeline()
        self._builders = {
            CameraQueue(topics, backend, self._locator, self._ledger, queue_bytes): FrameBuilder(
                topics, backend, self._ledger
            )
            for topics in cameras
        }
        self._after_restart: Frame | None = None
        self.world_frame = self.map_frame = ""
        """The TF names of the Frames' world and map; empty until there is one."""

    def configure(self, settings: SensingSettings, max_range: float) -> None:
        with self._changed:
            self._locator.settings, self._max_range = settings, max_range

    def receive(self, topic: str, message: Message) -> None:
        """An Image, CompressedImage or CameraInfo on one of the cameras' topics."""
        with self._changed:
            for queue in self._builders:
                queue.receive(topic, message, self._clock())
            self._changed.notify()

    def receive_transforms(self, message: Message, static: bool) -> None:
        with self._changed:
            for transform in message.transforms:
                self._tree.add(transform, static, self._clock())
            if any(queue.waiting for queue in self._builders):
                self._changed.notify()

    def forget_transforms(self) -> None:
        """For a caller that changes to another TF topic. A Restart comes before the next frame."""
        with self._changed:
            self._tree.clear()
            self._locator.forget_correction()
            self._timeline.interrupt("TF now comes from another topic")

    def take(self, timeout_s: float = 0.0) -> Frame | Restart | None:
        """Decode the next frame; None if none is ready in time. Bad frames are counted and skipped."""
        if self._after_restart is not None:
            frame, self._after_restart = self._after_restart, None
            return frame
        deadline = time.monotonic() + timeout_s
        while ready := self._wait(deadline):
            queue, capture = ready
            try:
                return self._assemble(queue, capture)
            except FrameError as error:
                queue.drop(error)
        return None

    def finish(self) -> dict[str, FrameError | None]:
        """At the end of a recording, drop what still waits. Returns why each barren depth topic was so."""
        with self._changed:
            for queue in self._builders:
                while queue.waiting:
                    queue.drop(queue.obstacle(queue.waiting.pop(0), self._clock()), quietly=True)
            barren = [queue for queue in self._builders if queue.delivered_at is None]
            return {queue.topics.depth: queue.last_error for queue in barren}

    def reject(self, error: FrameError) -> None:
        """Count a frame that `take` gave, but that could not be fused."""
        self._ledger.count("assembled", -1)
        self._ledger.drop("", error)

    def counts(self) -> Counts:
        return self._ledger.counts()

    def diagnose(self, published: Mapping[str, str]) -> list[Problem]:
        """What is wrong now. `published` gives the message type of each topic that has a publisher."""
        with self._changed:
            now, settings = self._clock(), self._locator.settings
            problems = {
                problem.key: problem
                for queue in self._builders
                for problem in camera_problems(queue, settings, published, self._started_at, now)
            }
        for key, notice in self._ledger.notices().items():
            if now - notice.seen_at < SILENCE_S:
                problems.setdefault(key, Problem(key, notice.text, blocking=False))
        return list(problems.values())

    def notices(self) -> list[str]:
        """The last warning of each kind since the start."""
        return [notice.text for notice in self._ledger.notices().values()]

    def _wait(self, deadline: float) -> tuple[CameraQueue, Capture] | None:
        with self._changed:
            while True:
                now = self._clock()
                ready = [queue for queue in self._builders if queue.head(now)]
                if ready:
                    queue = min(ready, key=lambda queue: queue.waiting[0].tf_stamp_ns)
                    return queue, queue.waiting.pop(0)
                remaining = deadline - time.monotonic()
                if remaining <= 0:
                    return None
                self._changed.wait(min(remaining, _POLL_S))

    def _assemble(self, queue: CameraQueue, capture: Capture) -> Frame | Restart:
        with self._changed:
            placed = self._place(queue, capture)
            rewinds = self._tree.rewinds
        frame = self._builders[queue].build(placed, self._locator.settings, self._max_range)
        names = placed.placement.names
        reason = self._timeline.advance(queue.topics.depth, capture.tf_stamp_ns, names.world, rewinds)
        self._ledger.count("assembled")
        queue.delivered_at, queue.last_error = self._clock(), None
        self.world_frame, self.map_frame = names.world, names.map or self.map_frame
        if not reason:
            return frame
        self._after_restart = frame
        return Restart(reason)

    def _place(self, queue: CameraQueue, capture: Capture) -> Placed:
        locator, stamp = self._locator, capture.tf_stamp_ns
        placement = locator.place(capture.frame_id, stamp)
        if placement is None:
            raise queue.obstacle(capture, self._clock())
        if capture.lead_s is not None and capture.lead_s < -CLOCKS_APART_S:
            # Images this old may only have been slow to arrive, so they are used.
            topic, offset = queue.topics.depth, locator.describe_offset(capture.lead_s)
            self._ledger.notice(f"clock_offset {topic}", f"Unless {topic} is that slow to arrive, {offset}.")

        def pose_of(message: Message) -> np.ndarray | None:
            if message is None:
                return None
            frame_id = "" if shares_frame(message, capture.depth) else message.header.frame_id
            return locator.other_from_depth(
                frame_id, stamp + stamp_ns(message) - stamp_ns(capture.depth), placement, stamp
            )

        return Placed(capture, placement, pose_of(capture.color), pose_of(capture.labels))
