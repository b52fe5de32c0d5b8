"""Joins a reliable and a best-effort copy of /tf into one stream.

A process that sends both images and TF, such as a bag player or a simulator's bridge, overwrites some of
its own TF in Fast DDS's small shared memory. A reliable reader then gets nothing until the loss is repaired,
up to three seconds later. The best-effort copy bridges that wait, but only across gaps short enough to
interpolate.
"""

from typing import NamedTuple

from geometry_msgs.msg import TransformStamped

from im2pano3d_ros.sensing.backend import stamp_ns

_MAX_GAP_NS = 150_000_000
_MAX_LINKS = 4096


class _Link(NamedTuple):
    reliable_ns: int
    """The stamp of the latest reliable transform."""
    passed_ns: int
    """The stamp of the latest one that was let through, from either copy."""


class TfMerge:
    """Each method says whether to use a transform."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def admits_reliable(self, transform: TransformStamped) -> bool:
        name, stamp = transform.child_frame_id, stamp_ns(transform)
        link = self._links.get(name)
        if link and link.reliable_ns <= stamp <= link.passed_ns != link.reliable_ns:
            self._remember(name, _Link(stamp, link.passed_ns))
            return False
        self._remember(name, _Link(stamp, stamp))
        return True

    def admits_best_effort(self, transform: TransformStamped) -> bool:
        name, stamp = transform.child_frame_id, stamp_ns(transform)
        link = self._links.get(name)
        if link is None:
            self._remember(name, _Link(-1, stamp))
        elif 0 < stamp - link.passed_ns <= _MAX_GAP_NS:
            self._remember(name, _Link(link.reliable_ns, stamp))
        else:
            return False
        return True

    def _remember(self, name: str, link: _Link) -> None:
        if len(self._links) >= _MAX_LINKS:
            self._links.clear()
        self._links[name] = link
