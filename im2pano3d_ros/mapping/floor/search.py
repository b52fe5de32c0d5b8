"""Which of the level surfaces in view is the one that the robot stands on.

A level below the base is a step down, or else the base frame is above the floor. One view cannot tell which, so
the base is trusted until the robot has seen that level all round itself, or has driven onto it.
"""

import logging
import math

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.floor.segmentation import CELL_M, DROP_M, GroundGrid, floor_area, trace

_log = logging.getLogger(__name__)

GLIMPSE_M2, STAIR_M2, _BED_M2 = 0.18, 1.0, 4.0
"""Areas of level surface: the least that counts, more than a stair's, and more than any furniture's."""
_CAMERA_HEIGHTS_M = (0.05, 2.5)
_USUAL_CAMERA_HEIGHT_M = 1.2
_BASE_HEIGHTS_M = (-0.3, 1.2)
"""Below zero, since a camera that is mounted lower than TF says makes the floor seem above the base."""
_LOWEST_CEILING_M = 2.0
"""A level that is further below the expected floor is more likely the ceiling, mirrored in it."""
_MEMORY_M = 8.0


def first_guess(frame: Frame, base_height: float) -> tuple[float, float | None]:
    """The floor's height before any is seen; and the same again if the poses suggest it, else None."""
    camera_z, guesses = float(frame.pose[2, 3]), [0.0]
    if frame.base_pose is not None:
        guesses.insert(0, float(frame.base_pose[2, 3]) - max(base_height, 0))
    for z in guesses:
        is_given = frame.base_pose is not None and base_height >= 0
        if is_given or _CAMERA_HEIGHTS_M[0] + 1e-6 < camera_z - z < _CAMERA_HEIGHTS_M[1]:
            return z, z
    return camera_z - _USUAL_CAMERA_HEIGHT_M, None


class FloorSearch:
    """Heights are kept relative to the base where there is one, since it rises and falls with the floor."""

    def __init__(self, frame: Frame, z: float, expected_z: float | None) -> None:
        self.is_settled = False
        """The robot has driven onto floor that it had seen."""
        self.is_doubtful = False
        """The chosen level is in view, but nothing yet shows that the robot stands on it."""
        self._base_z = None if frame.base_pose is None else float(frame.base_pose[2, 3])
        self._chosen = z - self._datum
        self._expected = None if expected_z is None else expected_z - self._datum
        self._expected_m2 = 0.0
        self._levels: dict[tuple[int, int], tuple[float, float, float]] = {}
        """The x, y and height of the lowest level surface that has been seen in each cell."""
        self._searched_m = -math.inf
        self._has_warned = False

    @property
    def _datum(self) -> float:
        return self._base_z or 0.0

    def update(self, frame: Frame, view: View, levels: GroundGrid, odometer_m: float) -> float | None:
        """The floor's height in the world frame, if this view changes the choice of level."""
        if self._expected_m2 >= GLIMPSE_M2 and odometer_m - self._searched_m < CELL_M / 2:
            return None
        self._searched_m, position = odometer_m, frame.pose[:3, 3]
        if self._base_z is not None and frame.base_pose is not None:
            self._base_z = float(frame.base_pose[2, 3])
        if self._expected is not None:
            expected = trace(levels, position, self._datum + self._expected, (0.0, 0.0))
            self._expected_m2 = max(self._expected_m2, floor_area(expected))
        robot = position if frame.base_pose is None else frame.base_pose[:3, 3]
        chosen = self._choose(self._remember(levels, position) - (*robot[:2], 0))
        if chosen is None:
            chosen = min(self._chosen, _lowest_point(view) - self._datum)
        if abs(chosen - self._chosen) < DROP_M / 2:
            return None
        self._chosen = chosen
        return self._datum + chosen

    def _remember(self, levels: GroundGrid, camera: np.ndarray) -> np.ndarray:
        """Add a view's levels. Returns (N, 3) all those round the camera that could be its floor."""
        for _, x, y, z, *_ in levels.cells[levels.cells["count"] > 0].tolist():
            if self._base_z is not None:
                fits = _BASE_HEIGHTS_M[0] < self._base_z - z < _BASE_HEIGHTS_M[1]
            else:
                fits = self._expected is None or self._expected - z < _LOWEST_CEILING_M
            if fits and _CAMERA_HEIGHTS_M[0] < camera[2] - z < _CAMERA_HEIGHTS_M[1]:
                cell, height = (round(x / CELL_M), round(y / CELL_M)), z - self._datum
                if height < self._levels.get(cell, (0, 0, math.inf))[2] + DROP_M:
                    self._levels[cell] = x, y, height
        here = camera[:2].tolist()
        self._levels = {cell: at for cell, at in self._levels.items() if math.dist(at[:2], here) < _MEMORY_M}
        return np.reshape(list(self._levels.values()), (-1, 3))

    def _choose(self, levels: np.ndarray) -> float | None:
        """The height of the best level, given each one's (x, y) from the robot. None if nothing suggests any."""
        has_base, expected, self.is_doubtful = self._base_z is not None, self._expected, False
        for height in levels[np.hypot(levels[:, 0], levels[:, 1]) < 0.6 * CELL_M, 2]:
            # A camera in someone's hand passes over furniture too.
            if has_base or len(_plane_at(levels, height)) * CELL_M**2 > _BED_M2:
                self.is_settled = True
                return self._chosen if abs(height - self._chosen) < DROP_M else float(height)
        plane = _lowest_plane(levels)
        if not len(plane):
            return expected
        height, surrounds = float(np.median(plane[:, 2])), _surrounds_origin(plane)
        if not (has_base or surrounds):
            stage = _lowest_plane(levels[levels[:, 2] > height + DROP_M])
            if len(stage) * CELL_M**2 > _BED_M2 and _surrounds_origin(stage):
                return float(np.median(stage[:, 2]))
        if self._expected_m2 >= (GLIMPSE_M2 if has_base else STAIR_M2):
            return expected
        if surrounds:
            return height
        if expected is not None:
            is_at_zero = abs(self._datum + height) < DROP_M
            if self._expected_m2 >= GLIMPSE_M2 or (height > expected and len(plane) * CELL_M**2 < _BED_M2):
                return expected
            if has_base and not is_at_zero:
                self._warn(expected - height)
                return expected
        self.is_doubtful = True
        return height

    def _warn(self, below_m: float) -> None:
        if below_m > DROP_M and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "The only floor in view is %.2f m below the base, so it counts as a drop until the robot has "
                "turned round. If the base frame is that far above the floor, set base_height.",
                below_m,
            )


def _plane_at(levels: np.ndarray, height: float) -> np.ndarray:
    return levels[np.abs(levels[:, 2] - height) < DROP_M]


def _lowest_plane(levels: np.ndarray) -> np.ndarray:
    """The levels of the lowest plane that is not dwarfed by another, if it is more than a glimpse."""
    if len(levels) * CELL_M**2 < GLIMPSE_M2:
        return levels[:0]
    heights = np.sort(levels[:, 2])
    counts = np.searchsorted(heights, heights + 2 * DROP_M) - np.arange(len(heights))
    first = np.argmax(counts >= counts.max() / 3)
    plane = _plane_at(levels, heights[first + counts[first] // 2])
    return plane if len(plane) * CELL_M**2 >= GLIMPSE_M2 else levels[:0]


def _surrounds_origin(points: np.ndarray) -> bool:
    """Whether no straight edge could have the origin on one side and all the points on the other."""
    bearings = np.sort(np.arctan2(points[:, 1], points[:, 0]))
    return bool(np.diff(bearings, append=bearings[0] + math.tau).max() < 0.97 * math.pi)


def _lowest_point(view: View) -> float:
    """The height below which a view shows next to nothing."""
    heights = view.patches[v.POINT + 2, view.kind == v.SURFACE]
    return float(np.quantile(heights, 0.01)) if len(heights) else math.inf
