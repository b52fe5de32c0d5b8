"""Poses from Odometry or PoseStamped messages, in place of TF's."""

from types import SimpleNamespace

import numpy as np

from im2pano3d_ros.geometry.poses import from_vector
from im2pano3d_ros.sensing.backend import Message, pose_vector
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.portable import PortableBackend
from im2pano3d_ros.sensing.tf.tree import Link, TfTree


class PoseTopic:
    """The poses are a TF tree of their own, with one link, so they are checked and interpolated as TF is."""

    def __init__(self, topic: str, log: FaultLog) -> None:
        self.topic, self._end = topic, f"the pose on {topic}"
        self.tree = TfTree(PortableBackend(), log)
        self.child_frame = ""
        """The frame whose pose the messages give, if they say so."""
        self.looks_optical = False
        """Whether the first pose had y down, as an optical frame has in a world with z up."""

    @property
    def link(self) -> Link | None:
        return self.tree.links.get(self._end)

    def add(self, message: Message, now: float) -> None:
        pose = getattr(message.pose, "pose", message.pose)  # Odometry wraps it with a covariance.
        transform = SimpleNamespace(
            header=SimpleNamespace(stamp=message.header.stamp, frame_id=message.header.frame_id or "odom"),
            child_frame_id=self._end,
            transform=SimpleNamespace(translation=pose.position, rotation=pose.orientation),
        )
        is_first = self.link is None
        self.tree.add(transform, False, now)
        if is_first and self.link is not None:
            self.child_frame = getattr(message, "child_frame_id", "")
            self.looks_optical = bool(from_vector(pose_vector(transform))[2, 1] < -0.7)

    def at(self, stamp: int | None) -> np.ndarray | None:
        return self.tree.lookup(self.link.parent, self._end, stamp) if self.link else None
