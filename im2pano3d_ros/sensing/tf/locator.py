"""Where a camera was at a stamp, or why that is not known."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.geometry.poses import inverse
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.tf.frame_names import FrameNames, find_frame, find_frames, find_frames_for_poses
from im2pano3d_ros.sensing.tf.pose_topic import PoseTopic
from im2pano3d_ros.sensing.tf.tree import Link, TfTree
from im2pano3d_ros.sensing.topics import pose_topic
from im2pano3d_ros.settings.sensing import SensingSettings

CLOCKS_APART_S = 2.0
"""More than this between a camera's stamps and TF's is not put down to latency."""
_REMEMBERED_FRAME_IDS = 256


class CameraPoses(NamedTuple):
    names: FrameNames
    world_from_camera: np.ndarray
    """Of the camera's TF frame, whichever axes that has."""
    world_from_base: np.ndarray | None


class _Chain(NamedTuple):
    """The links from the fixed frame to a camera."""

    names: FrameNames
    links: list[Link]
    moving: list[Link]


class Locator:
    """`frame_id` is always that of a depth image, and `stamp` is in nanoseconds on TF's clock."""

    def __init__(self, tree: TfTree, settings: SensingSettings, log: FaultLog) -> None:
        self._tree, self._log, self.settings = tree, log, settings
        self.poses = PoseTopic(pose_topic(settings), log)
        self._chains: dict[str, _Chain | FrameError] = {}
        self._chains_version: tuple = ()

    @property
    def time_jumps(self) -> int:
        return self._tree.time_jumps + self.poses.tree.time_jumps

    def lead_s(self, frame_id: str, stamp: int) -> float | None:
        """How far a stamp is ahead of the slowest link that its pose needs; None if it needs no moving one."""
        chain = self._chain(frame_id)
        if isinstance(chain, FrameError) or not chain.moving:
            return None
        return (stamp - min(link.newest_ns for link in chain.moving)) / 1e9

    def is_settled(self, frame_id: str, stamp: int, now: float) -> bool:
        """Whether TF has reached a stamp, so that waiting would change nothing."""
        chain = self._chain(frame_id)
        return not isinstance(chain, FrameError) and all(
            stamp <= link.newest_ns and not link.flips.is_undecided(stamp, now) for link in chain.moving
        )

    def place(self, frame_id: str, stamp: int) -> CameraPoses | None:
        chain = self._chain(frame_id)
        if isinstance(chain, FrameError) or any(link.conflict(stamp) for link in chain.links):
            return None
        names = chain.names
        pose = self.world_from(names.camera, names, stamp)
        if pose is None:
            return None
        self._report_guesses(frame_id, names)
        return CameraPoses(names, pose, self.world_from(names.base, names, stamp))

    def world_from(self, frame_id: str, names: FrameNames, stamp: int | None) -> np.ndarray | None:
        """(4, 4) pose of any frame, or None. A stamp of None means the latest."""
        frame = frame_id if frame_id in names else find_frame(self._tree, frame_id)
        if not frame:
            return None
        if not names.tracked:
            return self._tree.lookup(names.world, frame, stamp)
        if frame in (names.world, names.map):
            return self._tree.lookup(names.world, frame, None)
        pose, mount = self.poses.at(stamp), self._tree.lookup(names.tracked, frame, stamp)
        return None if pose is None or mount is None else pose @ mount

    def latest(self, target: str, source: str, names: FrameNames | None) -> np.ndarray | None:
        """(4, 4) target from source, through the pose topic where TF alone does not join them."""
        direct = self._tree.lookup(target.lstrip("/"), source.lstrip("/"), None)
        if direct is not None or names is None:
            return direct
        target_pose, source_pose = (self.world_from(frame, names, None) for frame in (target, source))
        return None if target_pose is None or source_pose is None else inverse(target_pose) @ source_pose

    def explain(self, frame_id: str, stamp: int, lead_s: float | None, now: float) -> FrameError:
        """Why `place` has no answer. `lead_s` is as it was when the image arrived."""
        chain = self._chain(frame_id)
        if isinstance(chain, FrameError):
            return chain
        if conflict := next(filter(None, (link.conflict(stamp) for link in chain.links)), ""):
            return FrameError("tf_conflict", conflict)
        slowest = min(chain.moving, key=lambda link: link.newest_ns, default=None)
        if slowest is None:
            return FrameError("tf_missing", f"the TF buffer has no pose for {chain.names.camera}")
        lead_s = (stamp - slowest.newest_ns) / 1e9 if lead_s is None else lead_s
        if stamp > slowest.newest_ns and now - slowest.heard_at > CLOCKS_APART_S:
            silence = now - slowest.heard_at
            return FrameError(
                "tf_stopped", f"TF {slowest} has been silent for {silence:.0f} s; check its publisher"
            )
        if abs(lead_s) > CLOCKS_APART_S:
            return FrameError("clock_offset", self.describe_offset(lead_s))
        if stamp > slowest.newest_ns:
            return FrameError(
                "tf_late", f"TF {slowest} is {lead_s:.1f} s behind the images; raise tf_timeout"
            )
        if gap := next((link for link in chain.moving if link.in_gap(stamp)), None):
            return FrameError("tf_gap", f"TF {gap} moved while it was silent, so the pose then is unknown")
        return FrameError("before_tf", "the image is older than the first TF")

    def describe_offset(self, lead_s: float) -> str:
        return (
            f"the camera's stamps are {abs(lead_s):.1f} s {'ahead of' if lead_s > 0 else 'behind'} TF's; "
            "synchronise the clocks, give every node the same use_sim_time, or set stamp_offset to "
            f"{self.settings.stamp_offset - lead_s:.1f}"
        )

    def _chain(self, frame_id: str) -> _Chain | FrameError:
        version = self._tree.version, self.poses.tree.version
        if version != self._chains_version or len(self._chains) > _REMEMBERED_FRAME_IDS:
            self._chains, self._chains_version = {}, version
        if frame_id not in self._chains:
            try:
                self._chains[frame_id] = self._find_chain(frame_id)
            except FrameError as error:
                self._chains[frame_id] = error.with_traceback(None)
        return self._chains[frame_id]

    def _find_chain(self, frame_id: str) -> _Chain:
        if self.poses.topic:
            names = find_frames_for_poses(self._tree, frame_id, self.settings, self.poses)
            links = [*self.poses.tree.links.values(), *(self._tree.path(names.tracked, names.camera) or [])]
        else:
            names = find_frames(self._tree, frame_id, self.settings)
            links = self._tree.path(names.world, names.camera) or []
        return _Chain(names, links, [link for link in links if not link.static])

    def _report_guesses(self, frame_id: str, names: FrameNames) -> None:
        if names.camera != frame_id.lstrip("/"):
            self._log.notice(
                "frame_prefix",
                f"TF has no {frame_id[:255]}, so {names.camera} is used; camera_frame overrides.",
            )
        if names.tracked and not (self.poses.child_frame or self.settings.pose_frame):
            self._log.notice(
                "pose_frame",
                f"The poses on {self.poses.topic} are taken as those of {names.tracked}; pose_frame overrides.",
            )
        for setting, found in (("map_frame", names.map), ("base_frame", names.base)):
            wanted = getattr(self.settings, setting)
            if not found and wanted not in ("", "none"):
                self._log.notice(
                    setting, f"TF does not link {setting} {wanted} to {names.world}; going on without."
                )
