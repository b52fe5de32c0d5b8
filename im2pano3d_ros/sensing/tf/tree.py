"""The shape of the TF tree and the times that it covers, kept beside a backend's buffer."""

import copy
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.sensing import limits
from im2pano3d_ros.sensing.backend import Backend, Message, stamp_ns
from im2pano3d_ros.sensing.ledger import Ledger
from im2pano3d_ros.sensing.tf import rigid
from im2pano3d_ros.sensing.tf.buffer import ancestry, route

HISTORY_NS = 10_000_000_000
JUMP_NS = 500_000_000
"""A stamp this far before the newest is a jump in time, and not a message out of order."""
GAP_NS = 2_500_000_000
"""Motion is not interpolated across a longer silence."""


@dataclass
class Link:
    parent: str
    child: str
    static: bool
    oldest_ns: int
    newest_ns: int
    newest: Message
    heard_at: float
    used: bool = False
    gaps: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=4))
    suspect: Message = None
    """A transform from the past. A second one in a row shows that time has jumped back."""

    def __str__(self) -> str:
        return f"{self.parent} -> {self.child}"

    def is_past(self, stamp: int) -> bool:
        # The buffer drops whole samples, so the very end of its history may be gone already.
        return stamp < max(self.oldest_ns, self.newest_ns - HISTORY_NS + JUMP_NS)

    def in_gap(self, stamp: int) -> bool:
        return any(start < stamp < end for start, end in self.gaps)


class TfTree:
    def __init__(self, backend: Backend, ledger: Ledger) -> None:
        self._backend, self._ledger = backend, ledger
        self._buffer = backend.transform_buffer(HISTORY_NS / 1e9)
        self.links: dict[str, Link] = {}
        """By child."""
        self.frames: set[str] = set()
        self.version = 0
        """Goes up whenever the tree's shape changes."""
        self.rewinds = 0

    def add(self, transform: Message, static: bool, now: float) -> None:
        transform = _without_slashes(transform)
        parent, child = transform.header.frame_id, transform.child_frame_id
        link = self.links.get(child)
        known = link is not None and (link.parent, link.static) == (parent, static)
        if fault := _fault_in_values(transform) or (not known and self._fault_in_shape(parent, child)):
            self._ledger.notice("bad_transform", f"Ignored TF {parent[:80]} -> {child[:80]}: {fault}.")
        elif link is None or not known or static:
            self._attach(transform, static, now)
        elif stamp_ns(transform) >= link.newest_ns - JUMP_NS:
            self._extend(link, transform, now)
        elif link.suspect is None or not link.used:
            # A jump in a link that no pose has needed, such as another robot's, must not cost the rest.
            link.suspect = transform
        else:
            self._rewind()
            self._attach(link.suspect, False, now)
            self.add(transform, False, now)

    def clear(self) -> None:
        self.links = {}
        self._rewind()

    def moving_links(self, target: str, source: str) -> list[Link] | None:
        """The links between two frames that are not static; None if nothing joins the two."""
        branches = route(self.links, target, source)
        if branches is None:
            return None
        links = [self.links[child] for branch in branches for child in branch if not self.links[child].static]
        for link in links:
            link.used = True
        return links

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

    def _attach(self, transform: Message, static: bool, now: float) -> None:
        parent, child, stamp = transform.header.frame_id, transform.child_frame_id, stamp_ns(transform)
        old = self.links.get(child)
        if old and old.parent != parent:
            self._ledger.notice(
                "two_parents",
                f"TF frame {child} has two parents, {old.parent} and {parent}; stop one publisher.",
            )
        self.links[child] = Link(parent, child, static, stamp, stamp, transform, now)
        self.frames |= {parent, child}
        self.version += 1
        self._buffer.add(transform, static)

    def _extend(self, link: Link, transform: Message, now: float) -> None:
        stamp = stamp_ns(transform)
        if stamp - link.newest_ns > GAP_NS and rigid.from_message(transform) != rigid.from_message(
            link.newest
        ):
            link.gaps.append((link.newest_ns, stamp))
        if stamp >= link.newest_ns:
            link.newest_ns, link.newest = stamp, transform
        link.oldest_ns, link.heard_at, link.suspect = min(link.oldest_ns, stamp), now, None
        self._buffer.add(transform, False)

    def _rewind(self) -> None:
        """Forget all motion. Static links are sent only once, so they stay."""
        self.links = {child: link for child, link in self.links.items() if link.static}
        self.frames = {frame for link in self.links.values() for frame in (link.parent, link.child)}
        self._buffer = self._backend.transform_buffer(HISTORY_NS / 1e9)
        for link in self.links.values():
            self._buffer.add(link.newest, True)
        self.rewinds += 1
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
    x, y, z, *rotation = rigid.from_message(transform)
    if not abs(x) + abs(y) + abs(z) < limits.MAX_TRANSLATION_M:
        return f"its translation is ({x:g}, {y:g}, {z:g})"
    # The tolerance is tf2's.
    if not abs(sum(part * part for part in rotation) - 1) < 0.01:
        return "its rotation is not a unit quaternion"
    return "its stamp is negative" if stamp_ns(transform) < 0 else ""
