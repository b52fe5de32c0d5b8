"""Finding the cameras and the poses among a bag's topics, or listing the choices where they cannot be told."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import takewhile

from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.offline.readers.recorded import Source
from im2pano3d_ros.sensing import topics as names
from im2pano3d_ros.sensing.backend import Message
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.portable import PortableBackend
from im2pano3d_ros.sensing.tf.frame_names import find_frames, is_fixed_frame
from im2pano3d_ros.sensing.tf.tree import TfTree
from im2pano3d_ros.sensing.topics import CameraTopics, absolute, per_camera, split_names, without_transport
from im2pano3d_ros.settings.presets import PRESETS
from im2pano3d_ros.settings.sensing import RecordingSettings, SensingSettings

_DEPTH_FORMAT = re.compile(r"^(16UC1|32FC1|64FC1|mono16)(?!.*jpeg)|compressedDepth", re.I)
_COLOR_FORMAT = re.compile(r"rgb|bgr|bayer|yuv|uyvy|yuyv|nv\d\d|8UC[34]|^(jpe?g|png)$", re.I)
_NOT_A_VIEW = re.compile(
    r"(^|[/_])(ir|infra(red)?_?\d?|confidence|disparity|labels?|mask|panorama|colou?ri[sz]ed|colormap|debug)($|[/_])",
    re.I,
)
_NOT_A_POSE = re.compile(r"goal|initial|target|setpoint|command|waypoint", re.I)
_TF_DELAY_NS = 30 * 10**9
"""TF that has not placed the camera this long after the recording began is taken to have no poses."""


class Discovery:
    def __init__(self, source: Source) -> None:
        self._source, self._topics = source, source.topics
        self._first = cache(lambda topic: next((each.message for each in source.read([topic])), None))
        self._infos = self._of_type(names.CAMERA_INFO)
        # Sorted, a raw topic comes before its transports; reversed, compressedDepth before compressed.
        images = sorted(self._of_type(names.COMPRESSED_IMAGE), reverse=True)
        self._images = self._of_type(names.IMAGE) + images
        self._clouds = self._of_type(names.POINT_CLOUD)

    def cameras(self, settings: SensingSettings) -> list[CameraTopics]:
        preset = PRESETS.get(settings.camera)
        wanted = split_names(settings.depth_topic) or ([preset.depth] if preset else [])
        depths = [self._named(name, self._images + self._clouds, "depth_topic") for name in wanted]
        depths = depths or [self._only_depth(needs_info=not settings.intrinsics)]

        def each(setting: str, pool: list[str], find: Callable[[int], str]) -> list[str]:
            if not getattr(settings, setting):
                return [find(index) for index in range(len(depths))]
            return [
                name and self._named(name, pool, setting)
                for name in per_camera(settings, setting, len(depths))
            ]

        depth_infos = each(
            "depth_info_topic", self._infos, lambda index: self._depth_info(depths[index], settings)
        )
        colors = each(
            "color_topic", self._images, lambda index: self._color_for(depths[index], preset and preset.color)
        )
        color_infos = each("color_info_topic", self._infos, lambda index: self._info_for(colors[index]))
        own_labels = self._matching("labels/image", self._images) if len(depths) == 1 else []
        labels = each("labels_topic", self._images, lambda _: own_labels[0] if len(own_labels) == 1 else "")
        frames = per_camera(settings, "camera_frame", len(depths))
        return [
            CameraTopics(*row)
            for row in zip(depths, depth_infos, colors, color_infos, labels, frames, strict=True)
        ]

    def tf_topics(self, camera: CameraTopics, settings: RecordingSettings) -> list[str]:
        """`tf` and `tf_static` in the camera's innermost namespace; in all that hold it, if those lack its pose."""
        pool = self._of_type(names.TF_MESSAGE)
        if settings.tf_topic:
            return [self._named(name, pool, "tf_topic") for name in split_names(settings.tf_topic)]
        innermost, every = [], []
        for leaf in ("tf", "tf_static"):
            found = [topic for topic in pool if topic.endswith(f"/{leaf}")]
            around = [topic for topic in found if camera.depth.startswith(topic.removesuffix(leaf))]
            if not around and len(found) > 1:
                raise _choose("tf_topic", "TF in several namespaces", pool)
            every += around or found
            innermost += sorted(around or found, key=len)[-1:]
        if innermost != every and self._has_poses_in_tf(self.frame_of(camera), innermost, settings):
            return innermost
        return every or pool

    def pose_topic(self, camera: CameraTopics, tf_topics: list[str], settings: SensingSettings) -> str:
        """The topic that the settings name, or else the likeliest one if TF has no poses; else empty."""
        pool = [topic for kind in names.POSE_TYPES for topic in self._of_type(kind)]
        if settings.pose_topic:
            return names.pose_topic(settings) and self._named(settings.pose_topic, pool, "pose_topic")
        found = [topic for topic in pool if not _NOT_A_POSE.search(topic)]
        if not found or self._has_poses_in_tf(self.frame_of(camera), tf_topics, settings):
            return ""
        found = _best(
            _best(found, _nearness(camera.depth)), lambda topic: self._topics[topic] == names.ODOMETRY
        )
        if len(found) > 1:
            raise _choose("pose_topic", "no poses in TF, and several topics of them", found)
        return found[0]

    def frame_of(self, camera: CameraTopics) -> str:
        return camera.frame or self._frame(camera.depth) or self._frame(camera.depth_info) or ""

    def _has_poses_in_tf(self, frame: str, tf_topics: list[str], settings: SensingSettings) -> bool:
        tree, version = TfTree(PortableBackend(), FaultLog(lambda _: None, lambda: 0.0)), 0
        for is_static in (True, False):
            for recorded in self._source.read(
                [each for each in tf_topics if is_static_tf(each) == is_static]
            ):
                if not is_static and recorded.time_ns > self._source.start_ns + _TF_DELAY_NS:
                    break
                for transform in recorded.message.transforms:
                    tree.add(transform, is_static, 0.0)
                if version != tree.version:
                    version = tree.version
                    with suppress(FrameError):
                        return bool(find_frames(tree, frame, settings))
        return False

    def _of_type(self, kind: str) -> list[str]:
        return sorted(topic for topic, its_kind in self._topics.items() if its_kind == kind)

    def _format(self, topic: str) -> str:
        message = self._first(topic)
        return getattr(message, "encoding", "") or getattr(message, "format", "")

    def _frame(self, topic: str) -> str | None:
        message: Message = self._first(topic)
        return message and message.header.frame_id.lstrip("/")

    def _views(self, formats: re.Pattern[str]) -> list[str]:
        """Image topics in one of the formats, each under its best transport."""
        plausible = (topic for topic in self._images if not _NOT_A_VIEW.search(topic))
        return _one_transport_each(topic for topic in plausible if formats.search(self._format(topic)))

    def _matching(self, name: str, pool: list[str]) -> list[str]:
        """The topics that a name can mean: itself, another transport of it, or those in a namespace."""
        if absolute(name) in pool:
            return [absolute(name)]
        found = _one_transport_each(
            topic for topic in pool if without_transport(topic).endswith(absolute(name))
        )
        return [topic for topic in found if without_transport(topic) == absolute(name)] or found

    def _named(self, name: str, pool: list[str], setting: str) -> str:
        found = self._matching(name, pool)
        if len(found) != 1:
            raise _choose(
                setting, f"{'several topics' if found else 'no such topic'} for '{name}'", found or pool
            )
        return found[0]

    def _only_depth(self, needs_info: bool) -> str:
        """Images come before the clouds that are made of them, and a sensor's cloud before a map's."""
        images = self._views(_DEPTH_FORMAT)
        calibrated = [topic for topic in images if self._info_for(topic)]
        clouds = [topic for topic in self._clouds if not is_fixed_frame(self._frame(topic) or "")]
        # Depth that a transport has ruined is chosen last, so that the decoder can say what happened to it.
        ruined = _one_transport_each(topic for topic in self._images if "depth" in topic.lower())
        found = calibrated or (clouds if needs_info else []) or images or clouds or self._clouds or ruined
        if len(found) != 1:
            what = (
                "several depth topics (name more than one to fuse them)"
                if found
                else "no depth images or clouds"
            )
            raise _choose("depth_topic", what, found or self._images)
        return found[0]

    def _depth_info(self, depth: str, settings: SensingSettings) -> str:
        if depth in self._clouds:
            return ""
        if (info := self._info_for(depth)) or settings.intrinsics:
            return info
        raise _choose(
            "depth_info_topic", f"no camera_info for {depth} (set intrinsics if it has none)", self._infos
        )

    def _info_for(self, image: str) -> str:
        if not image or names.info_beside(image) in self._infos:
            return image and names.info_beside(image)
        found = _best(
            (info for info in self._infos if self._frame(info) == self._frame(image)), _nearness(image)
        )
        return found[0] if len(found) == 1 else ""

    def _color_for(self, depth: str, preferred: str | None) -> str:
        if {"rgb", "rgba", "r"} & {field.name for field in getattr(self._first(depth), "fields", ())}:
            return ""
        depths = self._views(_DEPTH_FORMAT)
        others = [
            topic
            for topic in depths
            if depth not in self._clouds and without_transport(topic) != without_transport(depth)
        ]
        found = [
            topic
            for topic in self._views(_COLOR_FORMAT)
            if without_transport(topic) not in map(without_transport, [depth, *depths])
            and all(_nearness(topic)(depth) >= _nearness(topic)(other) for other in others)
        ]
        found = _best((preferred and self._matching(preferred, found)) or found, _nearness(depth))
        found = _best(found, lambda topic: self._frame(topic) == self._frame(depth))
        if len(found) > 1:
            raise _choose("color_topic", f"several colour topics for {depth}", [*found, "none"])
        return found[0] if found else ""


def is_static_tf(topic: str) -> bool:
    return topic.endswith("static")


def _nearness(topic: str) -> Callable[[str], int]:
    """How many levels of namespace another topic shares with this one."""
    return lambda other: sum(takewhile(bool, map(str.__eq__, topic.split("/"), other.split("/"))))


def _best(topics: Iterable[str], score: Callable[[str], int]) -> list[str]:
    scores = {topic: score(topic) for topic in topics}
    return [topic for topic in scores if scores[topic] == max(scores.values())]


def _one_transport_each(topics: Iterable[str]) -> list[str]:
    best: dict[str, str] = {}
    for topic in topics:
        best.setdefault(without_transport(topic), topic)
    return list(best.values())


def _choose(setting: str, what: str, choices: list[str]) -> InputError:
    cure = f"; set {setting} to one of: {', '.join(choices)}" if choices else ""
    return InputError(f"the recording has {what}{cure}")
