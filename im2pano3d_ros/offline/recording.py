"""Any recording, as messages or as Frames."""

import logging
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.readers.bag import Bag
from im2pano3d_ros.offline.readers.discovery import Discovery
from im2pano3d_ros.offline.readers.recorded import Recorded, Source
from im2pano3d_ros.offline.readers.tum import TumFolder
from im2pano3d_ros.sensing.assembler import Assembler, Restart
from im2pano3d_ros.sensing.portable import PortableBackend
from im2pano3d_ros.sensing.topics import CAMERA_INFO, TF_MESSAGE
from im2pano3d_ros.settings.sensing import RecordingSettings, SensingSettings

_log = logging.getLogger(__name__)
_QUEUE_BYTES = 512 << 20
"""More than a node's, since a recording can wait for late TF without falling behind."""
_NO_POSES = "has no poses: record /tf with the robot's odometry, or run a SLAM system on it and record that"


class Recording:
    """A ROS 2 bag, a ROS 1 bag or a TUM-style folder. Use it in a `with` block."""

    def __init__(
        self,
        path: str | PathLike,
        settings: SensingSettings | None = None,
        *,
        max_range: float = float("inf"),
        warn: Callable[[str], object] = _log.warning,
    ) -> None:
        self.path, self._max_range, self.warn = Path(path), max_range, warn
        if self.path.name in ("metadata.yaml", "depth.txt"):
            self.path = self.path.parent
        if not self.path.exists():
            raise InputError(f"{path} does not exist")
        given = {
            name: getattr(settings, name) for name in RecordingSettings.declared() if hasattr(settings, name)
        }
        self._settings = RecordingSettings(**given)
        self._scratch = TemporaryDirectory(prefix="im2pano3d-")
        try:
            self._source = self._open()
            self._find_topics()
        except BaseException:
            self._scratch.cleanup()
            raise
        self._camera_topics = {topic for camera in self.cameras for topic in camera.types()}
        self.types = {topic: self._source.topics[topic] for topic in sorted(self._camera_topics)}
        """Of each topic that `messages` yields."""
        self.types |= {_tf_name(topic): TF_MESSAGE for topic in self._tf_topics}
        self.duration_s = (self._source.end_ns - self._source.start_ns) / 1e9
        self.position_s = 0.0
        """How far `frames` has read."""
        self.assembler = self._new_assembler()
        """Of the latest pass over the frames; it has the counts."""

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def messages(self) -> Iterator[Recorded]:
        """The cameras' topics, and TF as /tf and /tf_static. What is latched comes first."""
        for recorded in self._latched():
            yield self._renamed(recorded._replace(time_ns=self._source.start_ns))
        yield from map(self._renamed, self._source.read({*self._camera_topics, *self._tf_topics}))

    def frames(self) -> Iterator[Frame]:
        return (item for item in self.frames_and_restarts() if isinstance(item, Frame))

    def frames_and_restarts(self) -> Iterator[Frame | Restart]:
        """Raises an InputError at the end, with the cause, if there was not one frame."""
        self.position_s = 0.0
        assembler = self.assembler = self._new_assembler()
        for topic, kind, time_ns, message, _ in self.messages():
            self.position_s = max(self.position_s, (time_ns - self._source.start_ns) / 1e9)
            if kind == TF_MESSAGE:
                assembler.receive_transforms(message, static=topic == "/tf_static")
            else:
                assembler.receive(topic, message)
            yield from iter(assembler.take, None)
        # Nothing more will come, so every wait for colour or labels is over.
        self.position_s += 1
        yield from iter(assembler.take, None)
        self._finish()

    def warnings(self) -> list[str]:
        """All that went wrong or was assumed, one sentence for each kind."""
        return self._source.warnings() + list(self.assembler.notices().values()) + self._barren

    def _open(self) -> Source:
        if not (self.path / "depth.txt").is_file():
            return Bag(self.path, Path(self._scratch.name))
        folder = TumFolder(self.path, self._settings.intrinsics, self._settings.depth_scale)
        # A folder's topics, frames and units are made up here, so a robot's settings for them do not apply.
        no_color = "none" if self._settings.color_topic == "none" else ""
        self._settings = RecordingSettings(color_topic=no_color)
        return folder

    def _find_topics(self) -> None:
        if TF_MESSAGE not in self._source.topics.values():
            raise InputError(f"{self.path} {_NO_POSES}")
        discovery = Discovery(self._source)
        self.cameras = discovery.cameras(self._settings)
        self._tf_topics = discovery.tf_topics(self.cameras[0].depth, self._settings.tf_topic)

    def _new_assembler(self) -> Assembler:
        self._barren: list[str] = []
        return Assembler(
            self._settings,
            self.cameras,
            PortableBackend(),
            max_range=self._max_range,
            warn=self.warn,
            clock=lambda: self.position_s,
            queue_bytes=_QUEUE_BYTES,
        )

    def _latched(self) -> Iterator[Recorded]:
        """The first word on each static link, and each camera's first calibration."""
        seen: set[str] = set()
        firsts = []
        for recorded in self._source.read([topic for topic in self._tf_topics if _is_static(topic)]):
            if children := {transform.child_frame_id for transform in recorded.message.transforms} - seen:
                seen |= children
                firsts.append(recorded)
        yield from reversed(firsts)
        for topic, kind in self.types.items():
            if kind == CAMERA_INFO and (first := next(self._source.read([topic]), None)):
                yield first

    def _renamed(self, recorded: Recorded) -> Recorded:
        if recorded.type != TF_MESSAGE:
            return recorded
        return recorded._replace(topic=_tf_name(recorded.topic))

    def _finish(self) -> None:
        barren = self.assembler.finish()
        causes = [
            f"No frames from {topic}: {error or 'none of its messages can be read'}."
            for topic, error in barren.items()
        ]
        if len(barren) == len(self.cameras):
            lacks_tf = any(error and error.cause == "tf_missing" for error in barren.values())
            if lacks_tf and all(map(_is_static, self._tf_topics)):
                raise InputError(f"{self.path} {_NO_POSES}")
            raise InputError(" ".join(causes + self._source.warnings()))
        self._barren = causes
        for text in self._source.warnings() + causes:
            self.warn(text)


def _tf_name(topic: str) -> str:
    return "/tf_static" if _is_static(topic) else "/tf"


def _is_static(topic: str) -> bool:
    return topic.endswith("static")
