"""The localiser's correction, map from odom. A localiser is slow, so it is never waited for."""

import numpy as np

from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.tf.frame_names import FrameNames
from im2pano3d_ros.sensing.tf.tree import TfTree

SILENT_S = 5.0
"""AMCL and slam_toolbox stamp the correction anew with every scan, even while the robot stands."""


class Localiser:
    """The last sound correction outlives a gap in TF, a step of the clock and a conflict of two publishers."""

    def __init__(self, tree: TfTree, log: FaultLog) -> None:
        self._tree, self._log = tree, log
        self._last: np.ndarray | None = None
        self._slowest_link = ""
        self._updated_at = 0.0

    def correction(self, names: FrameNames, now: float) -> np.ndarray | None:
        """(4, 4) map from world; None if there has been no localiser."""
        links = self._tree.path(names.map, names.world) if names.map else None
        conflict = next(filter(None, (link.conflict(link.newest_ns) for link in links or ())), "")
        if conflict:
            self._log.notice("localiser_conflict", f"Keeping the map's last correction: {conflict}.")
        if links is not None:
            # By stamps, since a localiser whose scans have stopped may go on repeating its last one.
            moving = [link for link in links if not link.static]
            slowest = min(moving, key=lambda link: link.advanced_at, default=None)
            self._slowest_link, self._updated_at = (
                (str(slowest), slowest.advanced_at) if slowest else ("", now)
            )
            if self._last is None or not conflict:
                latest = self._tree.lookup(names.map, names.world, None)
                self._last = self._last if latest is None else latest
        if self._slowest_link and now - self._updated_at > SILENT_S:
            self._log.notice(
                "localiser_stopped",
                f"The localiser has stopped: TF {self._slowest_link} has not been updated for "
                f"{now - self._updated_at:.0f} s. Its last correction is kept, so the map drifts with odometry.",
            )
        return self._last

    def forget(self) -> None:
        self._last, self._slowest_link = None, ""
