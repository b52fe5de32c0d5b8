"""Level a camera's pose by the floor that it sees.

A mount may be described with the wrong pitch or roll, and a legged robot sways without planar odometry knowing.
A ramp looks much the same, but leaves the walls upright, and its plane does not pass under the robot.
"""

import logging
import math
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from im2pano3d_ros.compiled import f32, inline, kernel
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.sampling import place
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.floor.segmentation import DROP_M

_log = logging.getLogger(__name__)

_MOST_RAD = math.radians(20)
_HARMLESS_RAD = math.radians(1.5)
"""Depth cameras warp a floor by nearly this much, and the floor is followed across such a slope anyway."""
_AVERAGED_FRAMES, _STEADY_FRAMES = 100, 8
_STRIDE_M = 0.05
_STEP = 11
"""Every so many samples are used."""
_LEAST_SHARE = 0.02
"""Of the samples, for a floor or a wall to count."""


class Tilt:
    """The error in one camera's orientation. Rotations are vectors in its optical frame, in radians."""

    def __init__(self) -> None:
        self._mean, self._applied = np.zeros(3), np.zeros(3)
        self._rotation: np.ndarray | None = None
        self._frames, self._spread = 0, 0.0
        self._is_reported = False
        self._position: list[float] | None = None
        self._direction = [0.0, 0.0, 0.0]
        """In which the camera has lately moved."""

    @property
    def _is_steady(self) -> bool:
        """Whether the error has been much the same in every frame."""
        return self._frames >= _STEADY_FRAMES and self._spread < _HARMLESS_RAD / 2

    def remove_constant(self, frame: Frame) -> Frame:
        """The frame, with the error of the mount taken out of its pose."""
        return frame if self._rotation is None else replace(frame, pose=frame.pose @ self._rotation)

    def remove_rest(self, frame: Frame, view: View, height_m: float, is_height_known: bool) -> Frame:
        """Level a frame from `remove_constant`, and its view, if that shows floor about `height_m` below the camera."""
        self._note_motion(frame.pose[:3, 3].tolist())
        # A camera that sways also bobs. For a steady one, a small difference already tells a ramp ahead.
        tolerance_m = DROP_M / 2 if self._is_steady else DROP_M
        eye = frame.pose[:, 3].astype(np.float32)
        x, y, z = _floor_normal(view, eye, f32(height_m), f32(tolerance_m), is_height_known)
        if not z:
            return frame
        sine = math.hypot(x, y)
        is_tilted = sine > _HARMLESS_RAD
        if is_tilted and self._is_on_slope(frame, (x, y, z)):
            return frame
        error = np.array((y, -x, 0)).dot(frame.pose[:3, :3]) * (math.asin(sine) / sine if sine else 1)
        self._average(self._applied + error, frame.camera)
        if is_tilted:
            frame = replace(frame, pose=frame.pose @ _matrix(error))
            place(view, frame.pose.astype(np.float32))
        return frame

    def _note_motion(self, position: list[float]) -> None:
        last = self._position = self._position or position
        if (moved_m := math.dist(position, last)) > _STRIDE_M:
            self._position = position
            self._direction = [(now - then) / moved_m for now, then in zip(position, last, strict=True)]

    def _is_on_slope(self, frame: Frame, normal: tuple[float, float, float]) -> bool:
        """Whether odometry agrees that the floor slopes: the camera climbs along it, or the base leans with it."""
        climb, base = abs(self._direction[2]), frame.base_pose
        if climb > _HARMLESS_RAD and abs(np.dot(self._direction, normal)) < climb:
            return True
        return base is not None and math.dist(base[:3, 2].tolist(), normal) < _HARMLESS_RAD

    def _average(self, error: np.ndarray, camera: str) -> None:
        self._frames += 1
        change = error - self._mean
        share = 1 / min(self._frames, _AVERAGED_FRAMES)
        self._mean += change * share
        self._spread += (math.hypot(*change.tolist()) * (self._frames > 1) - self._spread) * share
        size = math.hypot(*self._mean.tolist())
        wanted = self._mean if size > _HARMLESS_RAD else np.zeros(3)
        # Only in steps, so that a parked camera keeps one pose.
        if math.dist(wanted.tolist(), self._applied.tolist()) > _HARMLESS_RAD / 10:
            self._applied, self._rotation = wanted.copy(), _matrix(wanted)
        if size > _HARMLESS_RAD and self._is_steady and not self._is_reported:
            self._is_reported = True
            pitch, _, roll = np.degrees(self._mean)
            _log.warning(
                "The floor shows that camera '%s' is tilted: its pitch is %.1f degrees further %s than its pose "
                "says, and its roll is off by %.1f. That is now corrected. Check the camera's mount in TF.",
                *(camera, abs(pitch), "up" if pitch > 0 else "down", abs(roll)),
            )


def _matrix(rotation: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(rotation).as_matrix()
    return matrix


@inline
def _dot(a: tuple[float, float, float], b: tuple[float, float, float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _commonest_upward_normal(view: View) -> tuple[float, float, float]:
    """Mean shift, in a window that narrows. Zeros if nothing faces up."""
    up = f32(0), f32(0), f32(1)
    for narrowing in (1, 2, 4, 8, 8):
        least = f32(math.cos(_MOST_RAD / narrowing))
        x = y = z = f32(0)
        for sample in range(0, len(view.kind), _STEP):
            normal = v.vector(view, v.NORMAL, sample)
            if view.kind[sample] == v.SURFACE and _dot(normal, up) > least:
                x, y, z = x + normal[0], y + normal[1], z + normal[2]
        length = max(np.sqrt(x * x + y * y + z * z), f32(1e-6))
        up = x / length, y / length, z / length
    return up


@kernel
def _floor_normal(
    view: View, eye: np.ndarray, height_m: float, tolerance_m: float, is_height_known: bool
) -> tuple[float, float, float]:
    """The floor's normal in the world frame, or zeros if the view shows none that can be taken as level."""
    up = _commonest_upward_normal(view)
    parallel, sine = f32(math.cos(_MOST_RAD / 4)), np.sqrt(up[0] ** 2 + up[1] ** 2)
    underfoot = lower = low_enough = walls_for = walls_against = 0
    for sample in range(0, len(view.kind), _STEP):
        if view.kind[sample] != v.SURFACE:
            continue
        (x, y, z), normal = v.vector(view, v.POINT, sample), v.vector(view, v.NORMAL, sample)
        lean = _dot(normal, up)
        if lean > parallel:
            below_m = _dot((eye[0] - x, eye[1] - y, eye[2] - z), up) - height_m
            underfoot += abs(below_m) <= tolerance_m
            lower += below_m > tolerance_m
            low_enough += below_m > -DROP_M or not is_height_known
        elif abs(lean - normal[2]) > sine / 2:
            # Such a wall faces along the slope, so it is upright only with the correction, or only without.
            walls_for += abs(lean) < sine / 3
            walls_against += abs(normal[2]) < sine / 3
    enough = _LEAST_SHARE * len(view.kind) / _STEP
    if sine > _HARMLESS_RAD and walls_for + walls_against > enough:
        is_floor = walls_for > walls_against and low_enough > enough
    else:
        is_floor = underfoot > max(enough, lower) if is_height_known else underfoot + lower > enough
    return up if is_floor else (f32(0), f32(0), f32(0))
