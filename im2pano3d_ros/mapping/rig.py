"""The robot's cameras, and where its base is, as learnt from their frames."""

import math
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import inverse, level_pose, wrap, yaw_of
from im2pano3d_ros.mapping.depth.keyframe import Keyframe
from im2pano3d_ros.mapping.depth.sampling import SensorRange
from im2pano3d_ros.mapping.local.stillness import Stillness
from im2pano3d_ros.mapping.snapshot import Mount

MAX_CAMERAS = 16
_SILENT_S = 30.0
"""A camera that sends nothing for this long, while others do, is no longer counted on."""
_LEADER_SILENT_S = 2.0


@dataclass
class CameraState:
    heard_s: float
    reach: SensorRange = field(default_factory=SensorRange)
    base_from_optical: np.ndarray = field(default_factory=lambda: np.eye(4))
    """The base is taken as level, and on the floor."""
    fov: tuple[float, float] = (0.0, 0.0)
    keyframe: Keyframe | None = None
    stillness: Stillness = field(default_factory=Stillness)

    def mount(self, max_range: float) -> Mount:
        reach_m = min(self.reach.depth_m, max_range) if self.reach.limited else max_range
        pitch = math.asin(min(max(self.base_from_optical[2, 2], -1), 1))
        position = self.base_from_optical[:3, 3].copy()
        return Mount(position, wrap(_heading(self.base_from_optical)), pitch, *self.fov, reach_m)


class Rig:
    def __init__(self) -> None:
        self._cameras: dict[str, CameraState] = {}
        self._leader = ""
        """The camera that stands for the base, in frames that do not give one."""

    def check(self, frame: Frame) -> None:
        others = (each for name, each in self._cameras.items() if name != frame.camera)
        if sum(abs(frame.stamp - each.heard_s) <= _SILENT_S for each in others) >= MAX_CAMERAS:
            raise FrameError("camera", f"'{frame.camera}' is one camera more than the limit of {MAX_CAMERAS}")

    def base_of(self, frame: Frame, last_base: np.ndarray | None) -> np.ndarray:
        """The level pose of the base in the world. Its height means nothing."""
        if frame.base_pose is not None:
            return level_pose(frame.base_pose[:3, 3], yaw_of(frame.base_pose))
        if last_base is not None and not self._leads(frame):
            return last_base
        return level_pose(frame.pose[:3, 3], _heading(frame.pose))

    def hear(self, frame: Frame) -> CameraState:
        if self._leads(frame):
            self._leader = frame.camera
        camera = self._cameras[frame.camera] = self._cameras.get(frame.camera) or CameraState(frame.stamp)
        camera.heard_s = frame.stamp
        self._cameras = {
            name: each for name, each in self._cameras.items() if abs(frame.stamp - each.heard_s) <= _SILENT_S
        }
        return camera

    def place(self, frame: Frame, base: np.ndarray, floor_z: float) -> None:
        """Note where the frame's camera is on the robot."""
        camera = self._cameras[frame.camera]
        camera.base_from_optical = inverse(base).dot(frame.pose)
        camera.base_from_optical[2, 3] = frame.pose[2, 3] - floor_z
        (fx, _, cx), (_, fy, cy), _ = frame.intrinsics.tolist()
        height, width = frame.depth.shape
        across = math.atan((cx + 0.5) / fx) + math.atan((width - 0.5 - cx) / fx)
        down = math.atan((cy + 0.5) / fy) + math.atan((height - 0.5 - cy) / fy)
        on_its_side = abs(frame.pose[2, 0]) > 0.7
        camera.fov = (down, across) if on_its_side else (across, down)

    def mounts(self, max_range: float) -> tuple[Mount, ...]:
        return tuple(camera.mount(max_range) for camera in self._cameras.values())

    def _leads(self, frame: Frame) -> bool:
        leader = self._cameras.get(self._leader)
        return (
            leader is None
            or frame.camera == self._leader
            or abs(frame.stamp - leader.heard_s) > _LEADER_SILENT_S
        )


def _heading(from_optical: np.ndarray) -> float:
    """The yaw that a camera faces. One that looks straight down faces the top of its image."""
    x, y, z = from_optical[:3, 2].tolist()
    if abs(z) > 0.99:
        x, y = (from_optical[:2, 1] * z).tolist()
    return math.atan2(y, x)
