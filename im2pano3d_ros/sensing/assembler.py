"""Messages in, Frames out: the one path that both the node and replay use."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.sensing.backend import Backend, Message, is_cloud, stamp_ns
from im2pano3d_ros.sensing.camera_queue import CameraQueue, Capture
from im2pano3d_ros.sensing.diagnosis import SILENCE_S, Problem, camera_problems
from im2pano3d_ros.sensing.fault_log import Counts, FaultLog
from im2pano3d_ros.sensing.frame_builder import FrameBuilder, PlacedCapture, shares_frame
from im2pano3d_ros.sensing.restarts import Restart, RestartDetector
from im2pano3d_ros.sensing.tf.frame_names import FrameNames
from im2pano3d_ros.sensing.tf.localiser import Localiser
from im2pano3d_ros.sensing.tf.locator import CLOCKS_APART_S, Locator
from im2pano3d_ros.sensing.tf.tree import TfTree
from im2pano3d_ros.sensing.topics import CameraTopics
from im2pano3d_ros.settings.sensing import SensingSettings

_log = logging.getLogger(__name__)
_POLL_S = 0.02
"""How soon `take` notices that a wait for colour or TF has run out."""


class Assembler:
    """Any thread may call the `receive` methods, which only queue. One thread calls `take`.

    `clock` times every wait: wall time in a node, and the recorder's time in replay. `queue_bytes` bounds
    the images that wait for TF, for each camera. A capture that `wanted` turns down is placed but not decoded.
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
        wanted: Callable[[PlacedCapture], bool] = lambda _: True,
    ) -> None:
        self._max_range, self._clock, self._started_at, self._wanted = max_range, clock, clock(), wanted
        self._changed = threading.Condition()
        log = self._log = FaultLog(warn, clock)
        self._tree = TfTree(backend, log)
        self._locator, self._localiser = Locator(self._tree, settings, log), Localiser(self._tree, log)
        self._restarts = RestartDetector()
        self._builders = {
            CameraQueue(topics, backend, self._locator, log, queue_bytes): FrameBuilder(
                topics, backend, log, settings.intrinsics
            )
            for topics in cameras
        }
        self._ready: deque[Frame | Restart] = deque()
        self._names: FrameNames | None = None
        self._is_last_rejected = False
        self.world_frame = self.map_frame = ""
        """The TF names of the Frames' world and map; empty until there is one."""

    def configure(self, settings: SensingSettings, max_range: float) -> None:
        with self._changed:
            self._locator.settings, self._max_range = settings, max_range

    def receive(self, topic: str, message: Message) -> None:
        """An Image, CompressedImage, PointCloud2 or CameraInfo on one of the cameras' topics."""
        with self._changed:
            for queue in self._builders:
                queue.receive(topic, message, self._clock())
            self._changed.notify()

    def receive_transforms(self, message: Message, static: bool) -> None:
        with self._changed:
            for transform in message.transforms:
                self._tree.add(transform, static, self._clock())
            self._wake_for_pose()

    def receive_pose(self, message: Message) -> None:
        """An Odometry, PoseStamped or PoseWithCovarianceStamped on `pose_topic`."""
        with self._changed:
            self._locator.poses.add(message, self._clock())
            self._wake_for_pose()

    def take(self, timeout_s: float = 0.0) -> Frame | Restart | None:
        """Decode the next frame; None if none is ready in time. Bad frames are counted and skipped."""
        deadline = time.monotonic() + timeout_s
        while not self._ready and (waiting := self._wait(deadline)):
            queue, capture = waiting
            try:
                self._assemble(queue, capture)
            except FrameError as error:
                queue.drop(error)
        return self._ready.popleft() if self._ready else None

    def finish(self) -> dict[str, FrameError | None]:
        """At the end of a recording, drop what still waits. Returns each depth topic that gave no frame, and why."""
        with self._changed:
            for queue in self._builders:
                while queue.waiting:
                    queue.drop(queue.explain(queue.waiting.pop(0), self._clock()), quietly=True)
            unused = [queue for queue in self._builders if queue.delivered_at is None]
            return {queue.topics.depth: queue.last_error for queue in unused}

    def reject(self, error: FrameError) -> None:
        """Count the frame that `take` gave last as dropped. The frames of one cloud count once."""
        if not self._is_last_rejected:
            self._is_last_rejected = True
            self._log.count("assembled", -1)
            self._log.drop("", error)

    def count_lost(self, topic: str, count: int) -> None:
        """Count depth messages that the middleware knows to have been sent, but never got."""
        error = FrameError(
            "lost_in_transport",
            "it was lost on the way here; publish reliably, or give the camera's driver more shared memory "
            "(large_messages) or a compressed transport",
        )
        self._log.drop(topic, error, count=count)

    def lookup(self, target: str, source: str) -> np.ndarray | None:
        """(4, 4) target from source, by the latest TF; None if it is not known."""
        with self._changed:
            return self._locator.latest(target, source, self._names)

    def counts(self) -> Counts:
        return self._log.counts()

    def diagnose(self, published: Mapping[str, str]) -> list[Problem]:
        """What is wrong now. `published` gives the message type of each topic that has a publisher."""
        with self._changed:
            now, settings = self._clock(), self._locator.settings
            problems = {
                problem.key: problem
                for queue in self._builders
                for problem in camera_problems(queue, settings, published, self._started_at, now)
            }
        for key, notice in self._log.notices().items():
            if now - notice.seen_at < SILENCE_S:
                problems.setdefault(key, Problem(key, notice.text, blocking=False))
        return list(problems.values())

    def notices(self) -> dict[str, str]:
        """The last warning of each kind since the start, by its key."""
        return {key: notice.text for key, notice in self._log.notices().items()}

    def _wake_for_pose(self) -> None:
        if any(queue.waiting for queue in self._builders):
            self._changed.notify()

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

    def _assemble(self, queue: CameraQueue, capture: Capture) -> None:
        with self._changed:
            placed = self._place(queue, capture)
        if self._wanted(placed):
            self._ready += self._builders[queue].build(placed, self._locator.settings, self._max_range)
        self._log.count("assembled")
        queue.delivered_at, queue.last_error, self._is_last_rejected = self._clock(), None, False
        names = self._names = placed.placement.names
        self.world_frame, self.map_frame = names.world, names.map or self.map_frame

    def _place(self, queue: CameraQueue, capture: Capture) -> PlacedCapture:
        locator, stamp, topic = self._locator, capture.tf_stamp_ns, queue.topics.depth
        placement = locator.place(capture.frame_id, stamp)
        if placement is None:
            raise queue.explain(capture, self._clock())
        names, back_ns = placement.names, queue.advance_to(capture)
        if restart := self._restarts.update(topic, capture, placement, back_ns):
            self._localiser.forget()
            self._ready.append(restart)
        elif back_ns > 0:
            text = f"The stamps went back by {back_ns / 1e9:.1f} s. The poses go on smoothly, so the map is kept."
            self._log.notice("clock_step", text)
        elif capture.lead_s is not None and capture.lead_s < -CLOCKS_APART_S:
            # Images this old may only have been slow to arrive, so they are used.
            offset = locator.describe_offset(capture.lead_s)
            self._log.notice(f"clock_offset {topic}", f"Unless {topic} is that slow to arrive, {offset}.")

        def pose_of(image: Message) -> np.ndarray | None:
            """At the image's own stamp if TF has it, which allows for the motion since the depth's."""
            if image is None:
                return None
            frame = names.camera if shares_frame(image, capture.depth) else image.header.frame_id
            pose = locator.world_from(frame, names, stamp + stamp_ns(image) - capture.stamp_ns)
            return locator.world_from(frame, names, stamp) if pose is None else pose

        return PlacedCapture(
            capture,
            placement,
            self._localiser.correction(names, self._clock()),
            pose_of(capture.color),
            pose_of(capture.labels),
            self._cloud_pose(queue, capture, names) if is_cloud(capture.depth) else None,
        )

    def _cloud_pose(self, queue: CameraQueue, capture: Capture, names: FrameNames) -> np.ndarray | None:
        """World from a cloud's own frame, if that is not the sensor's."""
        frame = capture.depth.header.frame_id.lstrip("/")
        is_base = frame.rpartition("/")[2] in ("base_link", "base_footprint")
        if not frame or not (is_base or frame in (names.world, names.map, names.base)):
            return None
        if not queue.topics.frame:
            raise FrameError(
                "cloud_origin",
                f"its points are in {frame}, which does not say where they were seen from; set camera_frame "
                "to the sensor's frame",
            )
        return self._locator.world_from(frame, names, capture.tf_stamp_ns)
