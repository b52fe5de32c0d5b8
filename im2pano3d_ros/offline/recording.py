"""Any recording, as messages or as Frames."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.readers.alignment.levelling import describe_levelling
from im2pano3d_ros.offline.readers.alignment.reprojection import GOOD_FIT
from im2pano3d_ros.offline.readers.bags.bag import Bag, holds_bag
from im2pano3d_ros.offline.readers.bags.discovery import Discovery, is_static_tf
from im2pano3d_ros.offline.readers.bags.survey import BagSample, Levelling, survey
from im2pano3d_ros.offline.readers.folders.folder import Folder
from im2pano3d_ros.offline.readers.folders.formats import find_reader
from im2pano3d_ros.offline.readers.recorded import Recorded, Source
from im2pano3d_ros.sensing.assembler import Assembler, Restart
from im2pano3d_ros.sensing.portable import PortableBackend
from im2pano3d_ros.sensing.topics import CAMERA_INFO, ODOMETRY, POSE_TYPES, TF_MESSAGE, CameraTopics
from im2pano3d_ros.settings.sensing import RecordingSettings, SensingSettings

_log = logging.getLogger(__name__)
_QUEUE_BYTES = 512 << 20
"""More than a node's, since a recording can wait for late TF without falling behind."""
_NO_POSES = "has no poses: record /tf or the robot's odometry topic with it, or run a SLAM system on it and record that"


class Recording:
    """A ROS 2 bag, a ROS 1 bag, or a folder of depth images and poses. Use it in a `with` block."""

    def __init__(
        self,
        path: str | PathLike,
        settings: SensingSettings | None = None,
        *,
        max_range: float = float("inf"),
        warn: Callable[[str], object] = _log.warning,
    ) -> None:
        self.path, self._max_range, self.warn = Path(path), max_range, warn
        if not self.path.exists():
            raise InputError(f"{path} does not exist")
        given = {
            name: getattr(settings, name) for name in RecordingSettings.declared() if hasattr(settings, name)
        }
        self.settings = RecordingSettings(**given)
        """Those given, with what was found out of the poses."""
        self.levelled_from_world = np.eye(4)
        """(4, 4) how the latest frame's world was turned from the recording's own."""
        self._levellings: list[Levelling | None] = []
        """For the start and for each restart, as far as any pass has come."""
        self._surveyed: Iterator[BagSample] = iter(())
        self._notes: dict[str, str] = {}
        with ExitStack() as stack:
            self._source = self._open(Path(stack.enter_context(TemporaryDirectory(prefix="im2pano3d-"))))
            stack.callback(self._source.close)
            if isinstance(self._source, Bag):
                self._find_topics()
            self._cleanup = stack.pop_all()
        self.types = {topic: self._source.topics[topic] for topic in self._topics_of(self.cameras)}
        """Of each topic that `messages` yields."""
        self.types |= {_tf_name(topic): TF_MESSAGE for topic in self._tf_topics}
        self.duration_s = (self._source.end_ns - self._source.start_ns) / 1e9
        self.position_s = 0.0
        """How far `frames` has read."""
        self.assembler = self._new_assembler(self.settings, self.cameras, lambda: self.position_s, warn=warn)
        """Of the latest pass over the frames; it has the counts."""

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self._surveyed = iter(())
        self._cleanup.close()

    def messages(self) -> Iterator[Recorded]:
        """The cameras' topics, any topic of poses, and TF as /tf and /tf_static. What is latched comes first."""
        return self._messages(self.cameras)

    def frames(self) -> Iterator[Frame]:
        """Every frame. After a restart their `restarts` is higher, so that `Extrapolator.add` starts afresh."""
        restarts = 0
        for item in self.frames_and_restarts():
            if isinstance(item, Restart):
                restarts += 1
                self._note("restart", f"At {self.position_s:.1f} s, {item.reason}, so the maps start afresh.")
            else:
                yield replace(item, restarts=restarts) if restarts else item

    def frames_and_restarts(self) -> Iterator[Frame | Restart]:
        """Raises an InputError at the end, with the cause, if there was not one frame."""
        self.position_s, restarts = 0.0, 0
        self.assembler = self._new_assembler(
            self.settings, self.cameras, lambda: self.position_s, warn=self.warn
        )
        for position_s, item in self._assemble(self.assembler, self.cameras):
            self.position_s = position_s
            if isinstance(item, Restart):
                restarts += 1
                yield item
            elif item:
                levelling = self._levelling(restarts)
                yield levelling.apply(item) if levelling else item
        self._finish()

    def frame_id(self, is_localised: bool) -> str:
        """The name of the frames' world, or of their map. It is not TF's own name if a bag's world was levelled."""
        name = self.assembler.map_frame if is_localised else self.assembler.world_frame
        return f"{name}_levelled" if self._levellings and self._levellings[-1] else name

    def warnings(self) -> list[str]:
        """All that went wrong or was assumed, one sentence for each kind."""
        return [*self._source.warnings(), *self.assembler.notices().values(), *self._notes.values()]

    def _open(self, scratch: Path) -> Source:
        is_table = self.path.is_file() and not holds_bag(self.path)
        folder = self.path.parent if is_table else self.path
        is_bag = holds_bag(folder) and not (folder / "depth.txt").is_file()
        if is_bag or (reader := find_reader(folder)) is None:
            self.path = folder if self.path.name == "metadata.yaml" else self.path
            return Bag(self.path, scratch)
        poses = self.path if is_table and self.path.name not in ("depth.txt", "rgb.txt") else None
        self.path = folder
        if name := self.settings.trajectory:
            poses = inside if (inside := self.path / name).is_file() else Path(name).expanduser()
            if not poses.is_file():
                raise InputError(f"the trajectory {name} does not exist")
        source = Folder(folder, reader(folder, poses), self.settings)
        # A folder's topics, frames and units are made up here, so a robot's settings for them do not apply.
        self.settings = RecordingSettings(camera_axes="optical", level=False)
        self.cameras, self._tf_topics = [source.camera], ["/tf"]
        self.levelled_from_world = source.levelled_from_world
        return source

    def _find_topics(self) -> None:
        if not {TF_MESSAGE, *POSE_TYPES} & set(self._source.topics.values()):
            raise InputError(f"{self.path} {_NO_POSES}")
        discovery = Discovery(self._source)
        self.cameras = discovery.cameras(self.settings)
        self._tf_topics = discovery.tf_topics(self.cameras[0], self.settings)
        pose_topic = discovery.pose_topic(self.cameras[0], self._tf_topics, self.settings)
        self.settings = replace(self.settings, pose_topic=pose_topic)
        self._choose_axes(discovery.frame_of(self.cameras[0]))

    def _choose_axes(self, camera_frame: str) -> None:
        """Visual SLAM starts at the identity, whether its poses are an optical frame's or a body's. Motion tells."""
        given = self.settings
        self._surveyed = self._survey(given)
        first = next(self._surveyed)
        self._surveyed, error = chain([first], self._surveyed), first.reprojection_error()
        is_unnamed = self._source.topics.get(given.pose_topic, ODOMETRY) != ODOMETRY and not given.pose_frame
        if given.camera_axes != "auto" or len(self.cameras) > 1 or (error < GOOD_FIT / 5 and not is_unnamed):
            return
        tracked = camera_frame if is_unnamed else given.pose_frame
        choices = [replace(given, camera_axes=axes, pose_frame=tracked) for axes in ("optical", "body")]
        errors = [next(self._survey(choice)).reprojection_error() for choice in choices]
        if min(errors) < min(GOOD_FIT, error / 1.5, max(errors) / 1.5):
            self.settings = choices[int(np.argmin(errors))]
            self._surveyed = self._survey(self.settings)
            self._note(
                "axes",
                f"The depth fits the motion only if the poses are the camera's own, with {self.settings.camera_axes} "
                "axes, so they are read so; camera_axes overrides.",
            )

    def _survey(self, settings: SensingSettings) -> Iterator[BagSample]:
        camera = self.cameras[0]
        cameras = [CameraTopics(camera.depth, camera.depth_info, frame=camera.frame)]

        def assemble(wanted: Callable) -> Iterator[tuple[float, Frame | Restart | None]]:
            now_s = 0.0
            assembler = self._new_assembler(
                settings, cameras, lambda: now_s, warn=lambda _: None, wanted=wanted
            )
            for now_s, item in self._assemble(assembler, cameras):
                yield now_s, item

        return survey(assemble)

    def _levelling(self, restarts: int) -> Levelling | None:
        if not self.settings.level:
            return None
        while len(self._levellings) <= restarts:
            self._levellings.append(levelling := Levelling.of(next(self._surveyed, BagSample())))
            self.levelled_from_world = levelling.levelled_from_world if levelling else np.eye(4)
            if levelling:
                self._note("level", describe_levelling(self.levelled_from_world))
        return self._levellings[restarts]

    def _new_assembler(
        self, settings: SensingSettings, cameras: list[CameraTopics], clock: Callable[[], float], **more: Any
    ) -> Assembler:
        more |= {"clock": clock, "max_range": self._max_range, "queue_bytes": _QUEUE_BYTES}
        return Assembler(settings, cameras, PortableBackend(), **more)

    def _assemble(
        self, assembler: Assembler, cameras: list[CameraTopics]
    ) -> Iterator[tuple[float, Frame | Restart | None]]:
        """The seconds read so far, with None before each message, and with each frame or restart.

        The caller sets the assembler's clock to those seconds.
        """
        position_s = 0.0
        for recorded in self._messages(cameras):
            position_s = max(position_s, (recorded.time_ns - self._source.start_ns) / 1e9)
            yield position_s, None
            if recorded.type == TF_MESSAGE:
                assembler.receive_transforms(recorded.message, static=recorded.topic == "/tf_static")
            elif recorded.type in POSE_TYPES:
                assembler.receive_pose(recorded.message)
            else:
                assembler.receive(recorded.topic, recorded.message)
            yield from ((position_s, item) for item in iter(assembler.take, None))
        # Nothing more will come, so every wait for colour or labels is over.
        yield position_s + 1, None
        yield from ((position_s + 1, item) for item in iter(assembler.take, None))

    def _topics_of(self, cameras: list[CameraTopics]) -> list[str]:
        return sorted(
            {*(topic for camera in cameras for topic in camera.types()), self.settings.pose_topic} - {""}
        )

    def _messages(self, cameras: list[CameraTopics]) -> Iterator[Recorded]:
        topics = self._topics_of(cameras)
        latched = (recorded._replace(time_ns=self._source.start_ns) for recorded in self._latched(topics))
        for recorded in chain(latched, self._source.read({*topics, *self._tf_topics})):
            yield (
                recorded._replace(topic=_tf_name(recorded.topic)) if recorded.type == TF_MESSAGE else recorded
            )

    def _latched(self, topics: list[str]) -> Iterator[Recorded]:
        """The first word on each static link, and each camera's first calibration."""
        yield from self._static_links
        for topic in topics:
            if self._source.topics[topic] == CAMERA_INFO and (
                first := next(self._source.read([topic]), None)
            ):
                yield first

    @cached_property
    def _static_links(self) -> list[Recorded]:
        seen: set[str] = set()
        firsts = []
        for recorded in self._source.read(list(filter(is_static_tf, self._tf_topics))):
            if children := {transform.child_frame_id for transform in recorded.message.transforms} - seen:
                seen |= children
                firsts.append(recorded)
        return firsts[::-1]

    def _note(self, key: str, text: str) -> None:
        self._notes[key] = text
        self.warn(text)

    def _finish(self) -> None:
        unused = self.assembler.finish()
        causes = {
            topic: f"No frames from {topic}: {error or 'none of its messages can be read'}."
            for topic, error in unused.items()
        }
        if len(unused) == len(self.cameras):
            lacks_tf = any(error and error.cause == "tf_missing" for error in unused.values())
            if lacks_tf and not self.settings.pose_topic and all(map(is_static_tf, self._tf_topics)):
                raise InputError(f"{self.path} {_NO_POSES}")
            raise InputError(" ".join([*causes.values(), *self._source.warnings()]))
        self._notes |= causes
        for text in (*self._source.warnings(), *causes.values()):
            self.warn(text)


def _tf_name(topic: str) -> str:
    return "/tf_static" if is_static_tf(topic) else "/tf"
