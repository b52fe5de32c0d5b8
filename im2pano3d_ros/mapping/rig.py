"""The robot's cameras, and where its base is, as learnt from their frames."""

import logging
import math
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import MAX_CAMERAS, Frame
from im2pano3d_ros.geometry.poses import inverse, level_pose, wrap, yaw_of
from im2pano3d_ros.mapping.depth.body import remove_body
from im2pano3d_ros.mapping.depth.keyframe import Keyframe
from im2pano3d_ros.mapping.depth.sampling import SensorRange, sample
from im2pano3d_ros.mapping.depth.view import SURELY_READ_M, View
from im2pano3d_ros.mapping.floor.height import Floor
from im2pano3d_ros.mapping.floor.search import first_guess
from im2pano3d_ros.mapping.floor.segmentation import REACH_M
from im2pano3d_ros.mapping.floor.tilt import Tilt
from im2pano3d_ros.mapping.local.stillness import Stillness
from im2pano3d_ros.mapping.snapshot import Mount
from im2pano3d_ros.settings.mapping import MappingSettings

_log = logging.getLogger(__name__)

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
    tilt: Tilt = field(default_factory=Tilt)
    placings: int = 0
    """How many frames have set `base_from_optical`."""

    def observe(
        self, frame: Frame, base: np.ndarray, floor: Floor, settings: MappingSettings
    ) -> tuple[Frame, View]:
        """The frame with its pose levelled by the floor, and its samples less those on the robot itself."""
        frame = self.tilt.remove_constant(frame)
        view = sample(frame, settings, self.reach)
        if self.placings:
            height_m = self.base_from_optical[2, 3]
        else:
            height_m = frame.pose[2, 3] - (
                floor.z if floor.seen else first_guess(frame, settings.base_height)[0]
            )
        frame = self.tilt.remove_rest(frame, view, height_m, floor.seen)
        remove_body(view, base[:2, 3], floor.z, settings)
        return frame, view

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
        self._has_checked_coverage = False

    @property
    def camera_count(self) -> int:
        return len(self._cameras)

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

    def place(self, frame: Frame, base: np.ndarray, floor_z: float, settings: MappingSettings) -> None:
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
        camera.placings += 1
        # By one camera's second frame, the others have sent their first.
        if camera.placings > 1 and not self._has_checked_coverage:
            self._has_checked_coverage = True
            _warn_of_blind_heights(self.mounts(settings.max_range), settings)

    def levelled(self, frame: Frame) -> Frame:
        """The frame, with what is known of the error in its camera's mount taken out of its pose."""
        camera = self._cameras.get(frame.camera)
        return camera.tilt.remove_constant(frame) if camera else frame

    def mounts(self, max_range: float) -> tuple[Mount, ...]:
        return tuple(camera.mount(max_range) for camera in self._cameras.values())

    def _leads(self, frame: Frame) -> bool:
        leader = self._cameras.get(self._leader)
        return (
            leader is None
            or frame.camera == self._leader
            or abs(frame.stamp - leader.heard_s) > _LEADER_SILENT_S
        )


def _warn_of_blind_heights(mounts: tuple[Mount, ...], settings: MappingSettings) -> None:
    """Say so if no camera sees the top of the robot's height from nearby, or the floor from anywhere."""
    near_m, far_m = min(settings.max_range, SURELY_READ_M), min(settings.max_range, REACH_M)
    highest, lowest = -math.inf, math.inf
    for mount in mounts:
        up, down = (min(max(mount.vertical_fov / 2 + side * mount.pitch, 0), math.pi / 2) for side in (1, -1))
        highest = max(highest, mount.position[2] + near_m * math.tan(up))
        lowest = min(lowest, mount.position[2] - far_m * math.tan(down))
    if highest < settings.robot_height:
        _log.warning(
            "No camera sees above a height of %.2f m within %g m, and robot_height is %.2f m, so the space under "
            "a table top or a shelf between those heights may be mapped as free. Tilt a camera up, or add one.",
            highest,
            near_m,
            settings.robot_height,
        )
    if lowest > 0:
        _log.warning(
            "No camera sees below a height of %.2f m, so drops and lower obstacles are missed. Tilt a camera down.",
            lowest,
        )


def _heading(from_optical: np.ndarray) -> float:
    """The yaw that a camera faces. One that looks straight down faces the top of its image."""
    x, y, z = from_optical[:3, 2].tolist()
    if abs(z) > 0.99:
        x, y = (from_optical[:2, 1] * z).tolist()
    return math.atan2(y, x)
