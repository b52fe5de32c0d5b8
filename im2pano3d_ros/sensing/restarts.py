"""Telling a fresh start, as when a bag loops, from a clock that is set back while the robot drives on."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.sensing.camera_queue import Capture
from im2pano3d_ros.sensing.tf.locator import CameraPoses
from im2pano3d_ros.sensing.tf.tree import JUMP_NS

# Each of these applies to metres and to radians alike.
_SAME_PLACE = 0.25
_SPEED_UP_PER_S = 0.4
_TOP_SPEED_PER_S = 2.5
_LONGEST_PAUSE_S = 1.5


class Restart(NamedTuple):
    """The frames that follow cannot be fused with those before."""

    reason: str


@dataclass
class _Path:
    """One camera's first and last poses."""

    first_ns: int
    first_pose: np.ndarray
    pose: np.ndarray
    arrived_at: float
    before: tuple[np.ndarray, float] | None = None
    """The pose and the arrival before the last."""
    has_moved: bool = False

    def extend(self, pose: np.ndarray, arrived_at: float) -> None:
        self.has_moved = self.has_moved or _motion(self.first_pose, pose).max() > _SAME_PLACE
        self.before, self.pose, self.arrived_at = (self.pose, self.arrived_at), pose, arrived_at

    def continues_to(self, pose: np.ndarray, arrived_at: float) -> bool:
        speed = np.zeros(2)
        if self.before:
            speed = _motion(self.before[0], self.pose) / max(self.arrived_at - self.before[1], 0.01)
        reach = 1.5 * np.minimum(speed, _TOP_SPEED_PER_S) + _SPEED_UP_PER_S
        pause_s = min(arrived_at - self.arrived_at, _LONGEST_PAUSE_S)
        return bool((_motion(self.pose, pose) <= _SAME_PLACE + reach * pause_s).all())

    def begins_again(self, stamp_ns: int, pose: np.ndarray) -> bool:
        """A bag may end where it began, so that its loop has no jump in the pose."""
        is_start = abs(stamp_ns - self.first_ns) <= JUMP_NS
        return self.has_moved and is_start and _motion(self.first_pose, pose).max() <= _SAME_PLACE


class RestartDetector:
    """Sees only images that have a pose, so that a wild stamp cannot cost the map."""

    def __init__(self) -> None:
        self._paths: dict[str, _Path] = {}
        self._world = ""

    def update(self, camera: str, capture: Capture, placement: CameraPoses, back_ns: int) -> Restart | None:
        """`back_ns` is how much older the capture is than the camera's previous one."""
        path, pose, world = self._paths.get(camera), placement.world_from_camera, placement.names.world
        restart = None
        if self._world not in ("", world):
            restart = Restart(f"the fixed frame changed from {self._world} to {world}")
        elif (
            path
            and back_ns > JUMP_NS
            and (path.begins_again(capture.stamp_ns, pose) or not path.continues_to(pose, capture.arrived_at))
        ):
            restart = Restart(f"time jumped back by {back_ns / 1e9:.1f} s, and the robot with it")
        self._world = world
        if restart:
            self._paths.clear()
        if camera in self._paths:
            self._paths[camera].extend(pose, capture.arrived_at)
        else:
            self._paths[camera] = _Path(capture.stamp_ns, pose, pose, capture.arrived_at)
        return restart


def _motion(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The distance and the angle between two poses."""
    cosine = (np.vdot(start[:3, :3], end[:3, :3]) - 1) / 2
    return np.array([math.dist(start[:3, 3], end[:3, 3]), math.acos(min(max(cosine, -1), 1))])
