"""Why nothing comes out, in a sentence that says what to change."""

import difflib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from im2pano3d_ros.sensing.camera_queue import CameraQueue
from im2pano3d_ros.sensing.topics import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DEPTH_TYPES,
    IMAGE,
    POSE_TYPES,
    TF_MESSAGE,
    without_transport,
)
from im2pano3d_ros.settings.presets import PRESETS
from im2pano3d_ros.settings.sensing import SensingSettings

SILENCE_S = 3.0


class Problem(NamedTuple):
    key: str
    """Stays the same while the problem lasts, as the text may not."""
    text: str
    blocking: bool
    """Whether it keeps a camera's frames from coming out."""


def camera_problems(
    queue: CameraQueue, settings: SensingSettings, published: Mapping[str, str], started_at: float, now: float
) -> Iterator[Problem]:
    def silent(heard_at: float | None) -> bool:
        return now - (started_at if heard_at is None else heard_at) >= SILENCE_S

    topics = queue.topics
    # Colour is optional, so its absence is only news if it was asked for or has been there.
    expects_color = queue.color.heard_at is not None or settings.camera or settings.color_topic
    if silent(queue.heard_at):
        text = _silent_topic(topics.depth, queue.heard_at, published, now, DEPTH_TYPES)
        yield Problem(
            f"silent {topics.depth}", f"{text} {_depth_cure(queue, settings, published)}".strip(), True
        )
    elif silent(queue.delivered_at):
        yield from _why_no_frames(queue, published, now)
    elif topics.color and expects_color and silent(queue.color.heard_at):
        text = _silent_topic(topics.color, queue.color.heard_at, published, now)
        yield Problem(f"silent {topics.color}", f"{text} Going on with depth alone.", False)


def similar_topics(topic: str, published: Mapping[str, str], types: tuple[str, ...]) -> list[str]:
    candidates = [name for name, kind in published.items() if kind in types and name != topic]
    return difflib.get_close_matches(topic, candidates, n=4, cutoff=0)


def _silent_topic(
    topic: str,
    heard_at: float | None,
    published: Mapping[str, str],
    now: float,
    types: tuple[str, ...] = (IMAGE, COMPRESSED_IMAGE),
) -> str:
    if heard_at is not None:
        return f"{topic} has been silent for {now - heard_at:.0f} s."
    if topic not in published:
        similar = similar_topics(topic, published, types)
        return f"Nothing publishes {topic}" + (f"; similar topics: {', '.join(similar)}." if similar else ".")
    if published[topic] not in types:
        return f"{topic} carries {published[topic]}, not {types[0]}."
    return f"{topic} has a publisher, but nothing has arrived: it is idle, or the network loses its messages."


def _depth_cure(queue: CameraQueue, settings: SensingSettings, published: Mapping[str, str]) -> str:
    depth = queue.topics.depth
    hint = PRESETS[settings.camera].hint if settings.camera else ""
    if queue.heard_at is not None or depth in published:
        return hint or "Check the camera's driver."
    if f"{depth}/compressedDepth" in published:
        return "Set depth_transport to compressedDepth."
    for name, preset in PRESETS.items():
        if any(
            without_transport(topic) == f"/{preset.depth}" != without_transport(depth) for topic in published
        ):
            return f"Set camera to {name}."
    return hint or "Start the camera's driver, or set camera or depth_topic."


def _why_no_frames(queue: CameraQueue, published: Mapping[str, str], now: float) -> Iterator[Problem]:
    topics = queue.topics
    if queue.lacks_info:
        text = _silent_topic(topics.depth_info, None, published, now, (CAMERA_INFO,))
        yield Problem(f"no_camera_info {topics.depth}", f"{text} Depth needs it; set depth_info_topic.", True)
    elif error := queue.last_error or queue.explain_head(now):
        text = f"No frames from {topics.depth}: {error}."
        if error.cause == "tf_missing":
            text += _other_sources_of_poses(published)
        yield Problem(f"{error.cause} {topics.depth}", text, True)


def _other_sources_of_poses(published: Mapping[str, str]) -> str:
    tf = sorted(name for name, kind in published.items() if kind == TF_MESSAGE and name.endswith("/tf"))
    poses = sorted(name for name, kind in published.items() if kind in POSE_TYPES)
    text = f" TF is published on {', '.join(tf[:6])}." if tf else ""
    if other := next((name for name in tf if name != "/tf"), ""):
        text += f" To read {other}, launch in its namespace, or remap: -r /tf:={other} -r /tf_static:={other}_static."
    if "/tf" in tf:
        text += " To read /tf from a namespace, launch with shared_tf:=true."
    return text + (
        f" To use a topic's poses, set pose_topic to one of {', '.join(poses[:6])}." if poses else ""
    )
