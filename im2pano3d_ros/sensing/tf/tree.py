"""The shape of the TF tree and the times that it covers, kept beside a backend's buffer."""

import copy
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.geometry.poses import PoseVector
from im2pano3d_ros.sensing import limits
from im2pano3d_ros.sensing.backend import Backend, Message, pose_vector, stamp_ns
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.tf.buffer import ancestry, route
from im2pano3d_ros.sensing.tf.conflicts import FlipDetector, difference

HISTORY_NS = 10_000_000_000
JUMP_NS = 500_000_000
"""A stamp this far before the newest is a jump in time, and not a message out of order."""
GAP_NS = 2_500_000_000
"""Motion is not interpolated across a longer silence."""
_ALIVE_S = 2.5
"""A link that was heard this recently still has its publisher."""
_NOTABLE_CHANGE, _GROSS_CHANGE = 0.02, 0.1
"""Of a static link, in metres and radians. A nominal mount and a calibrated one differ by less than the second."""


@dataclass
class Link:
    parent: str
    child: str
    static: bool
    oldest_ns: int
    newest_ns: int
    newest: Message
    heard_at: float
    advanced_at: float
    """When `newest_ns` last went up."""
    last_arrival: tuple[int, PoseVector]
    used: bool = False
    """Whether any pose has been looked up through it."""
    gaps: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=4))
    from_the_past: Message = None
    """A transform whose stamp jumped back. A second one in a row shows that the clock has."""
    flips: FlipDetector = field(default_factory=FlipDetector)
    disputed: bool = False
    """Whether it is static, and came twice at once with very different values."""

    def __str__(self) -> str:
        return f"{self.parent} -> {self.child}"

    def is_past(self, stamp: int) -> bool:
        # The buffer drops whole samples, so the very end of its history may be gone already.
        return stamp < max(self.oldest_ns, self.newest_ns - HISTORY_NS + JUMP_NS)

    def in_gap(self, stamp: int) -> bool:
        return any(start < stamp < end for start, end in self.gaps)

    def conflict(self, stamp: int) -> str:
        """Empty, unless two publishers disagree about this link at a stamp."""
        if self.disputed:
            return f"two nodes publish static TF {self} with different values; stop one, and start again"
        if self.flips.is_conflict(stamp):
            return f"TF {self} flips between two poses, so it has two publishers; stop one of them"
        return ""


class TfTree:
    """`now` is always the time of arrival, in seconds on a clock that never steps."""

    def __init__(self, backend: Backend, log: FaultLog) -> None:
        self._backend, self._log = backend, log
        self._buffer = backend.transform_buffer(HISTORY_NS / 1e9)
        self._steps_back_at: deque[float] = deque(maxlen=3)
        self.links: dict[str, Link] = {}
        """By child."""
        self.frames: set[str] = set()
        self.version = 0
        """Goes up whenever the tree's shape changes."""
        self.time_jumps = 0
        """How often TF's clock has gone back."""

    def add(self, transform: Message, static: bool, now: float) -> None:
        transform = _without_slashes(transform)
        parent, child = transform.header.frame_id, transform.child_frame_id
        link = self.links.get(child)
        known = link is not None and (link.parent, link.static) == (parent, static)
        if fault := _fault_in_values(transform) or (not known and self._fault_in_shape(parent, child)):
            self._log.notice("bad_transform", f"Ignored TF {parent[:80]} -> {child[:80]}: {fault}.")
        elif link is None:
            self._attach(transform, static, now)
        elif static or not known:
            self._replace(link, transform, static, now)
        elif stamp_ns(transform) >= link.newest_ns - JUMP_NS:
            self._extend(link, transform, now)
        else:
            self._step_back(link, transform, now)

    def path(self, target: str, source: str) -> list[Link] | None:
        """The links between two frames; None if nothing joins the two."""
        branches = route(self.links, target, source)
        if branches is None:
            return None
        links = [self.links[child] for branch in branches for child in branch]
        for link in links:
            link.used = True
        return links

    def moving_links(self, target: str, source: str) -> list[Link] | None:
        """Those of `path` that are not static."""
        links = self.path(target, source)
        return None if links is None else [link for link in links if not link.static]

    def lookup(self, target: str, source: str, stamp: int | None) -> np.ndarray | None:
        """(4, 4) target from source at a stamp, or at the latest for None; None if it is not known."""
        links = self.moving_links(target, source)
        if links is None or target == source:
            return None if links is None else np.eye(4)
        if stamp is None or not links:
            return self._buffer.lookup(target, source, None)
        if any(link.is_past(stamp) or link.in_gap(stamp) or stamp > link.newest_ns for link in links):
            return None
        # tf2 takes a stamp of 0 to mean the latest.
        return self._buffer.lookup(target, source, stamp or min(1, *(link.newest_ns for link in links)))

    def _fault_in_shape(self, parent: str, child: str) -> str:
        if not (
            0 < len(parent) <= limits.MAX_FRAME_ID_LENGTH and 0 < len(child) <= limits.MAX_FRAME_ID_LENGTH
        ):
            return f"a frame's name must have from 1 to {limits.MAX_FRAME_ID_LENGTH} characters"
        if len(self.frames) + len({parent, child} - self.frames) > limits.MAX_TF_FRAMES:
            return f"there are already {limits.MAX_TF_FRAMES} frames, which is the limit"
        return "it would close a loop" if child in ancestry(self.links, parent) else ""

    def _attach(self, transform: Message, static: bool, now: float) -> Link:
        parent, child, stamp = transform.header.frame_id, transform.child_frame_id, stamp_ns(transform)
        arrival = stamp, pose_vector(transform)
        link = self.links[child] = Link(parent, child, static, stamp, stamp, transform, now, now, arrival)
        self.frames |= {parent, child}
        self.version += 1
        self._buffer.add(transform, static)
        return link

    def _replace(self, old: Link, transform: Message, static: bool, now: float) -> None:
        """A frame gets another parent, or a static link is sent again. A moving link stays while it is alive."""
        parent, is_recent = transform.header.frame_id, now - old.heard_at < _ALIVE_S
        change = difference(old.last_arrival[1], pose_vector(transform))
        fault = ""
        if old.parent != parent:
            fault = f"TF frame {old.child} has two parents, {old.parent} and {parent}; stop one publisher."
        elif old.static != static:
            fault = f"TF {old} has two publishers, one static and one moving; stop one of them."
        elif change > _NOTABLE_CHANGE:
            fault = f"Static TF {old} has changed; if it has two publishers, stop one of them."
        if fault:
            self._log.notice("two_publishers", fault)
        if old.static or not is_recent:
            is_twice_at_once = is_recent and static and old.parent == parent
            link = self._attach(transform, static, now)
            link.disputed = is_twice_at_once and (change > _GROSS_CHANGE or old.disputed)

    def _extend(self, link: Link, transform: Message, now: float) -> None:
        stamp, pose = stamp_ns(transform), pose_vector(transform)
        last_stamp, last_pose = link.last_arrival
        link.flips.update(last_pose, pose, last_stamp, stamp, now)
        if pose != last_pose and stamp - link.newest_ns > GAP_NS:
            link.gaps.append((link.newest_ns, stamp))
        if stamp > link.newest_ns:
            link.newest_ns, link.newest, link.advanced_at = stamp, transform, now
        link.oldest_ns, link.heard_at = min(link.oldest_ns, stamp), now
        link.last_arrival, link.from_the_past = (stamp, pose), None
        self._buffer.add(transform, False)

    def _step_back(self, link: Link, transform: Message, now: float) -> None:
        earlier, link.from_the_past = link.from_the_past, transform
        # A jump in a link that no pose has needed, such as another robot's, must not cost the rest.
        if not link.used:
            return
        if earlier is not None:
            self._forget_motion()
            self._attach(earlier, False, now)
            self.add(transform, False, now)
            return
        self._steps_back_at.append(now)
        if len(self._steps_back_at) == 3 and now - self._steps_back_at[0] < _ALIVE_S:
            self._log.notice(
                "two_publishers",
                f"The stamps of TF {link} keep stepping back, as when it has two publishers whose clocks "
                "differ; stop one of them.",
            )

    def _forget_motion(self) -> None:
        """Static links are sent only once, so they stay."""
        self.links = {child: link for child, link in self.links.items() if link.static}
        self.frames = {frame for link in self.links.values() for frame in (link.parent, link.child)}
        self._buffer = self._backend.transform_buffer(HISTORY_NS / 1e9)
        for link in self.links.values():
            self._buffer.add(link.newest, True)
        self.time_jumps += 1
        self.version += 1


def _without_slashes(transform: Message) -> Message:
    """ROS 1 lets a frame's name begin with a slash."""
    if transform.header.frame_id.startswith("/") or transform.child_frame_id.startswith("/"):
        transform = copy.copy(transform)
        transform.header = copy.copy(transform.header)
        transform.header.frame_id = transform.header.frame_id.lstrip("/")
        transform.child_frame_id = transform.child_frame_id.lstrip("/")
    return transform


def _fault_in_values(transform: Message) -> str:
    x, y, z, *rotation = pose_vector(transform)
    if not abs(x) + abs(y) + abs(z) < limits.MAX_TRANSLATION_M:
        return f"its translation is ({x:g}, {y:g}, {z:g})"
    # The tolerance is tf2's.
    if not abs(sum(part * part for part in rotation) - 1) < 0.01:
        return "its rotation is not a unit quaternion"
    return "its stamp is negative" if stamp_ns(transform) < 0 else ""
