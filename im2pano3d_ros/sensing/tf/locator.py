"""Where a camera was at a stamp, or why that is not known."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.ledger import Ledger
from im2pano3d_ros.sensing.tf.frame_names import FrameNames, find_frame, find_frames
from im2pano3d_ros.sensing.tf.rigid import BODY_FROM_OPTICAL
from im2pano3d_ros.sensing.tf.tree import JUMP_NS, Link, TfTree
from im2pano3d_ros.settings.sensing import SensingSettings

CLOCKS_APART_S = 2.0
"""More than this between a camera's stamps and TF's is not put down to latency."""
_REMEMBERED_FRAME_IDS = 256


class Placement(NamedTuple):
    names: FrameNames
    world_from_optical: np.ndarray
    world_from_base: np.ndarray | None
    map_from_world: np.ndarray | None


class Locator:
    def __init__(self, tree: TfTree, settings: SensingSettings, ledger: Ledger) -> None:
        self._tree, self._ledger, self.settings = tree, ledger, settings
        self._found: dict[str, tuple[FrameNames, list[Link]] | FrameError] = {}
        self._found_for = (tree.version, settings)
        self._is_body: dict[str, bool] = {}
        self._correction: tuple[str, int, np.ndarray] | None = None

    def lead_s(self, frame_id: str, stamp: int) -> float | None:
        """How far a stamp is ahead of the slowest link that its pose needs."""
        found = self._find(frame_id)
        if isinstance(found, FrameError) or not found[1]:
            return None
        return (stamp - min(link.newest_ns for link in found[1])) / 1e9

    def is_settled(self, frame_id: str, stamp: int) -> bool:
        """Whether TF has reached a stamp, so that waiting would change nothing."""
        found = self._find(frame_id)
        return not isinstance(found, FrameError) and all(stamp <= link.newest_ns for link in found[1])

    def place(self, frame_id: str, stamp: int) -> Placement | None:
        found = self._find(frame_id)
        if isinstance(found, FrameError):
            return None
        names = found[0]
        pose = self._optical_pose(names.world, names.camera, stamp)
        if pose is None:
            return None
        self._report_guesses(frame_id, names)
        base = self._tree.lookup(names.world, names.base, stamp) if names.base else None
        return Placement(names, pose, base, self._map_from_world(names, stamp))

    def other_from_depth(
        self, frame_id: str, stamp: int, depth: Placement, depth_stamp: int
    ) -> np.ndarray | None:
        """Another image's optical frame from the depth's, with any known motion between their stamps."""
        frame = find_frame(self._tree, frame_id) if frame_id else depth.names.camera
        for at in (stamp, depth_stamp) if frame else ():
            pose = self._optical_pose(depth.names.world, frame, at)
            if pose is not None:
                return np.linalg.inv(pose) @ depth.world_from_optical
        return None

    def explain(self, frame_id: str, stamp: int, lead_s: float | None, now: float) -> FrameError:
        """Why `place` has no answer. `lead_s` is as it was when the image arrived."""
        found = self._find(frame_id)
        if isinstance(found, FrameError):
            return found
        slowest = min(found[1], key=lambda link: link.newest_ns, default=None)
        if slowest is None:
            return FrameError("tf_missing", f"the TF buffer has no pose for {found[0].camera}")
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
        if gap := next((link for link in found[1] if link.in_gap(stamp)), None):
            return FrameError("tf_gap", f"TF {gap} moved while it was silent, so the pose then is unknown")
        return FrameError("before_tf", "the image is older than the first TF")

    def describe_offset(self, lead_s: float) -> str:
        return (
            f"the camera's stamps are {abs(lead_s):.1f} s {'ahead of' if lead_s > 0 else 'behind'} TF's; "
            "synchronise the clocks, give every node the same use_sim_time, or set stamp_offset to "
            f"{self.settings.stamp_offset - lead_s:.1f}"
        )

    def forget_correction(self) -> None:
        self._correction = None

    def _find(self, frame_id: str) -> tuple[FrameNames, list[Link]] | FrameError:
        version, settings = self._found_for
        if (
            version != self._tree.version
            or settings is not self.settings
            or len(self._found) > _REMEMBERED_FRAME_IDS
        ):
            self._found, self._found_for = {}, (self._tree.version, self.settings)
        if frame_id not in self._found:
            try:
                names = find_frames(self._tree, frame_id, self.settings)
                self._found[frame_id] = names, self._tree.moving_links(names.world, names.camera) or []
            except FrameError as error:
                self._found[frame_id] = error.with_traceback(None)
        return self._found[frame_id]

    def _optical_pose(self, world: str, frame: str, stamp: int) -> np.ndarray | None:
        pose = self._tree.lookup(world, frame, stamp)
        if pose is None:
            return None
        if frame not in self._is_body:
            # A body frame has z up and y level; an optical one only if it stares at the ceiling.
            # This is decided once, as a camera may turn any way later.
            self._is_body[frame] = "optical" not in frame and bool(pose[2, 2] > max(0.4, 2 * abs(pose[2, 1])))
        axes = self.settings.camera_axes
        return (
            pose @ BODY_FROM_OPTICAL if axes == "body" or (axes == "auto" and self._is_body[frame]) else pose
        )

    def _map_from_world(self, names: FrameNames, stamp: int) -> np.ndarray | None:
        """The latest correction: a localiser is slow, and is never waited for."""
        correction = self._tree.lookup(names.map, names.world, None) if names.map else None
        if correction is None and self._correction:
            # It outlives a gap in TF, but not a fresh start.
            world, used_at, last = self._correction
            correction = last if world == names.world and stamp > used_at - JUMP_NS else None
        self._correction = None if correction is None else (names.world, stamp, correction)
        return correction

    def _report_guesses(self, frame_id: str, names: FrameNames) -> None:
        if names.camera != frame_id.lstrip("/"):
            self._ledger.notice(
                "frame_prefix",
                f"TF has no {frame_id[:255]}, so {names.camera} is used; camera_frame overrides.",
            )
        if self.settings.camera_axes == "auto" and self._is_body[names.camera]:
            self._ledger.notice(
                "body_frame",
                f"{names.camera} has z up, so it is taken to look along its x; camera_axes overrides.",
            )
        for setting, found in (("map_frame", names.map), ("base_frame", names.base)):
            wanted = getattr(self.settings, setting)
            if not found and wanted not in ("", "none"):
                self._ledger.notice(
                    setting, f"TF does not link {setting} {wanted} to {names.world}; going on without."
                )
