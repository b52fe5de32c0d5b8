"""The robot's recent path: how far and how long it has gone, and where the panorama is seen from."""

import math
from collections import deque

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import separation
from im2pano3d_ros.mapping.grid.building import BuildingGrid

MAX_JUMP_M = 30.0
_LONGEST_STEP_M = 3.0
_JITTER_M = 0.02
"""A parked robot's pose wanders by less, and must not wind the odometer on."""
_RECENT_FRAMES, _RECENT_S, _RECENT_M = 31, 2.0, 0.5
_TRAIL_STEP_M, _TRAIL_POINTS = 0.1, 4000


class Track:
    def __init__(self) -> None:
        self.base: np.ndarray | None = None
        self.last_base: np.ndarray | None = None
        """At the frame before the newest, which was `step_s` earlier."""
        self.step_s = 0.0
        self.stamp = 0.0
        """Of the newest frame."""
        self.clock_s = 0.0
        """Time since the first frame, which never runs backwards."""
        self.odometer_m = 0.0
        """Distance driven, plus a metre for each radian turned: both make odometry drift."""
        self._counted = np.eye(4)
        self._centers: deque[tuple[float, np.ndarray]] = deque(maxlen=_RECENT_FRAMES)
        self._places: list[list[float]] = []
        self._refused: list[list[float]] = []

    def check(self, frame: Frame) -> None:
        """Refuse a pose far from the last one, unless the frame before was refused for being just there."""
        places = [frame.pose[:3, 3].tolist()]
        if frame.map_from_world is not None:
            places.append((frame.map_from_world[:3] @ frame.pose[:, 3]).tolist())
        if (
            frame.base_pose is not None
            and (reach := math.dist(places[0], frame.base_pose[:3, 3])) > MAX_JUMP_M
        ):
            raise FrameError(
                "base_pose", f"base_pose is {reach:.0f} m from the camera: are both in the world frame?"
            )
        jump_m = max(map(math.dist, places, self._places), default=0.0)
        if jump_m > MAX_JUMP_M and max(map(math.dist, places, self._refused), default=math.inf) > MAX_JUMP_M:
            self._refused = places
            raise FrameError(
                "pose_jump", f"the pose jumped {jump_m:.0f} m, which is believed once a second frame agrees"
            )
        self._places, self._refused = places + self._places[len(places) :], []

    def advance(self, frame: Frame, base: np.ndarray) -> None:
        if self.base is None:
            self.stamp, self._counted = frame.stamp, base
        # Cameras' frames interleave a little out of order. A longer step back is a new timeline.
        step_s = frame.stamp - self.stamp
        if not -1.0 < step_s < 0:
            self.clock_s, self.stamp = self.clock_s + min(max(step_s, 0.0), 60.0), frame.stamp
        self.base, self.last_base, self.step_s = base, self.base, abs(step_s)
        self._centers.append((self.clock_s, frame.pose[:3, 3]))
        moved_m = min(sum(separation(base, self._counted)), _LONGEST_STEP_M)
        if moved_m >= _JITTER_M:
            self.odometer_m, self._counted = self.odometer_m + moved_m, base

    def viewpoint(self) -> np.ndarray:
        """The median of recent camera centres.

        It is one of those centres and close to the newest, so it is never in a wall or left in another room.
        """
        times, centers = (np.array(column) for column in zip(*reversed(self._centers), strict=True))
        recent = (times >= self.clock_s - _RECENT_S) & (
            np.linalg.norm(centers - centers[0], axis=1) <= _RECENT_M
        )
        centers = centers[np.logical_and.accumulate(recent)]
        return centers[np.argmin(np.linalg.norm(centers - np.median(centers, axis=0), axis=1).round(6))]


class Trail:
    """Where the base has been, in the output frame. It moves with the submaps."""

    def __init__(self, building: BuildingGrid) -> None:
        self._building, self._placements = building, 0
        self._noted = np.zeros((0, 3))
        """Each (x, y) as it was, and the version at which it was noted."""
        self._points = np.zeros((0, 2))

    @property
    def points(self) -> np.ndarray:
        """(N, 2) those in the present grid, oldest first."""
        if self._placements != self._building.placements:
            anchors, self._placements = self._building.anchors, self._building.placements
            noted = self._noted[anchors.is_mapped(self._noted[:, 2])]
            self._points = anchors.relocate(noted[:, :2], noted[:, 2])
        return self._points

    def extend(self, position: np.ndarray, version: int) -> None:
        """Note an (x, y), and points on the way to it unless that was too long to have been straight."""
        gap_m = math.dist(self.points[-1], position) if len(self.points) else math.inf
        if gap_m >= _TRAIL_STEP_M:
            steps = round(gap_m / _TRAIL_STEP_M) if gap_m < 10 * _TRAIL_STEP_M else 1
            new = position[None] if steps == 1 else np.linspace(self._points[-1], position, steps + 1)[1:]
            self._points = np.concatenate([self._points, new])[-_TRAIL_POINTS:]
            self._noted = np.concatenate([self._noted, np.insert(new, 2, version, axis=1)])[-_TRAIL_POINTS:]
