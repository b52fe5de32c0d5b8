"""The height of the floor under the robot.

It starts as a guess: the base's height, else 0. What the cameras see confirms or replaces it. Once it
is settled it follows slopes only, so that a bed is not taken for it, nor the foot of a stairwell.
"""

import math
import statistics

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.floor.segmentation import CELL_M, GroundGrid, trace

_CAMERA_HEIGHTS_M = (0.05, 2.5)
_USUAL_CAMERA_HEIGHT_M = 1.2
_SAME_M = 0.12
_NEW_VIEW_M = 1.5
"""After this much travel, the same area of floor counts as more evidence."""
_LOST_M = 8.0
"""After this much travel with level surfaces in view, none of them floor, it is sought afresh."""

# Areas of level surface, in square metres.
_GLIMPSE, _MORE_THAN_A_STAIR, _MORE_THAN_A_TABLE, _SETTLED, _OVERWHELMING = 0.18, 1.0, 2.5, 4.0, 15.0


class Floor:
    def __init__(self) -> None:
        self.z = math.nan
        self.revisions = 0
        """How often the first guess has been replaced, which voids all that was judged by it."""
        self._slope = 0.0, 0.0
        self._above: tuple[str, float] | None = None
        """What was last at a known height above the floor (the base, or a camera), and that height."""
        self._guess: float | None = None
        self._was_settled = False
        self._odometer_m = 0.0
        self._support = self._unsupported_m = self._rival_area = 0.0
        self._rival_z, self._lowest_z = math.nan, math.inf

    @property
    def seen(self) -> bool:
        return self._support > 0

    @property
    def _is_settled(self) -> bool:
        """It takes more for a floor above the first guess, since that may be a bed."""
        raised = self._guess is not None and self.z > self._guess + _SAME_M and not self._was_settled
        return self._support >= (_OVERWHELMING if raised else _SETTLED)

    def follow(self, frame: Frame, view: View, levels: GroundGrid, odometer_m: float) -> GroundGrid:
        """Update the estimate from one view, and return the ground throughout it."""
        position = frame.pose[:3, 3]
        moved_m, self._odometer_m = odometer_m - self._odometer_m, odometer_m
        carrier, carrier_z = (
            ("", frame.base_pose[2, 3]) if frame.base_pose is not None else (frame.camera, position[2])
        )
        novelty = min(moved_m / _NEW_VIEW_M, 1.0)
        if math.isnan(self.z):
            self.z, self._guess = first_guess(frame)
            novelty = 1.0

        # A base rises and falls with the floor. A camera may as well be in someone's hand.
        carried = carrier_z - self._above[1] if self._above and self._above[0] == carrier else self.z
        self.z, other = (carried, self.z) if frame.base_pose is not None else (self.z, carried)
        ground = trace(levels, position, self.z, self._slope)
        if abs(other - self.z) > 0.02 and _floor_area(ground) < _GLIMPSE:
            other_ground = trace(levels, position, other, self._slope)
            if _floor_area(other_ground) > _MORE_THAN_A_STAIR:
                self.z, ground = other, other_ground
        if not self._is_settled and self._search(view, levels, ground, position, novelty):
            ground = trace(levels, position, self.z, self._slope)

        if (area := _floor_area(ground)) >= _GLIMPSE:
            self._refine(ground, position, moved_m)
            self._support, self._unsupported_m = max(self._support + area * novelty, area), 0.0
            self._was_settled |= self._is_settled
        elif levels.cells["count"].any():
            self._unsupported_m += moved_m
            if self._unsupported_m > _LOST_M:
                self._start_search()
        if (
            frame.base_pose is not None
            or not self._above
            or self._above[0] != carrier
            or not self._was_settled
        ):
            self._above = carrier, carrier_z - self.z
        elif area >= _GLIMPSE:
            self._above = (
                carrier,
                self._above[1] + (carrier_z - self.z - self._above[1]) * min(moved_m / 5, 1),
            )
        return ground

    def shift(self, by_m: float) -> None:
        """The world frame has moved."""
        self.z += by_m

    def _start_search(self) -> None:
        self._support = self._unsupported_m = 0.0
        self._rival_z, self._rival_area = math.nan, 0.0
        self._lowest_z = math.inf

    def _search(
        self, view: View, levels: GroundGrid, ground: GroundGrid, position: np.ndarray, novelty: float
    ) -> bool:
        """Replace the estimate if this view gives enough reason to."""
        heights = view.patches[v.POINT + 2, ::5][view.kind[::5] == v.SURFACE]
        if len(heights):
            self._lowest_z = min(
                self._lowest_z, float(np.partition(heights, len(heights) // 100)[len(heights) // 100])
            )
        supported = (self.seen or _floor_area(ground) >= _GLIMPSE) and self._lowest_z < self.z + _SAME_M
        others = levels.cells.take(np.flatnonzero((levels.cells["count"] > 0) & (ground.cells["steps"] <= 0)))
        z, area = _lowest_plane(others, position)
        if area and abs(z - self.z) > _SAME_M / 2:
            earlier = self._rival_area if abs(z - self._rival_z) < _SAME_M else 0.0
            self._rival_z, self._rival_area = z, max(earlier + area * novelty, area)
            if self._rival_area >= self._area_needed(z, supported):
                return self._replace(z)
        return not supported and self._lowest_z < self.z - 2 * _SAME_M and self._replace(self._lowest_z)

    def _area_needed(self, z: float, supported: bool) -> float:
        """How much of a plane at `z` must have been seen for it to replace the estimate."""
        is_guess = self._guess is not None and abs(self.z - self._guess) < _SAME_M
        if self._guess is not None and abs(z - self._guess) < _SAME_M:
            return _GLIMPSE if not supported else _OVERWHELMING if z > self.z else _MORE_THAN_A_STAIR
        if z < self.z:
            return (
                _GLIMPSE
                if not supported
                else _OVERWHELMING
                if is_guess
                else max(self._support, _MORE_THAN_A_STAIR)
            )
        if supported:
            return math.inf
        if self._lowest_z < z - 2 * _SAME_M:
            return _OVERWHELMING
        return _MORE_THAN_A_TABLE if is_guess else _GLIMPSE

    def _replace(self, z: float) -> bool:
        self.revisions += abs(z - self.z) > _SAME_M and not self._was_settled
        self.z, self._support, self._rival_area = z, 0.0, 0.0
        return True

    def _refine(self, ground: GroundGrid, position: np.ndarray, moved_m: float) -> None:
        """Move only as far as the nearest floor in view demands, since the floor in between is out of sight."""
        first = ground.cells.take(np.flatnonzero(ground.cells["steps"] == 1)).tolist()
        x, y, z, slope_x, slope_y, *_ = (sorted(field)[len(first) // 2] for field in zip(*first, strict=True))
        (at_x, at_y, _), (old_x, old_y) = position.tolist(), self._slope
        dx, dy, share = x - at_x, y - at_y, min(moved_m / _NEW_VIEW_M, 1.0)
        under = z, z - slope_x * dx - slope_y * dy, z - old_x * dx - old_y * dy
        self.z += (min(max(self.z, min(under)), max(under)) - self.z) * (0.5 if self.seen else 1.0)
        self._slope = old_x + (slope_x - old_x) * share, old_y + (slope_y - old_y) * share


def first_guess(frame: Frame) -> tuple[float, float | None]:
    """The floor's height before any is seen; and the same again if odometry suggests it, else None."""
    camera_z, guess = (
        float(frame.pose[2, 3]),
        0.0 if frame.base_pose is None else float(frame.base_pose[2, 3]),
    )
    if _CAMERA_HEIGHTS_M[0] < camera_z - guess < _CAMERA_HEIGHTS_M[1]:
        return guess, guess
    return camera_z - _USUAL_CAMERA_HEIGHT_M, None


def _floor_area(ground: GroundGrid) -> float:
    return np.count_nonzero(ground.cells["steps"] > 0) * CELL_M**2


def _median(values: np.ndarray) -> float:
    """`np.median` takes ten times as long on a few values."""
    return statistics.median(values.tolist())


def _lowest_plane(levels: np.ndarray, position: np.ndarray) -> tuple[float, float]:
    """The height under `position`, and the area, of the lowest level plane that is not dwarfed by another."""
    if len(levels) * CELL_M**2 < _GLIMPSE:
        return math.nan, 0.0
    rise = _median(levels["slope_x"]) * (levels["x"] - position[0])
    rise += _median(levels["slope_y"]) * (levels["y"] - position[1])
    heights = np.sort(levels["z"] - rise)
    counts = np.searchsorted(heights, heights + _SAME_M) - np.arange(len(heights))
    first = np.argmax(counts >= 0.3 * counts.max())
    plane = heights[first : first + counts[first]]
    plane = heights[np.abs(heights - _median(plane)) < _SAME_M]
    return _median(plane), len(plane) * CELL_M**2
