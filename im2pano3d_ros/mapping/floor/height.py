"""The height of the floor under the robot.

Cameras seldom see the floor that the robot stands on, so it starts as a guess, which `FloorSearch` settles. From
then on it follows the base and gentle slopes only, so that a bed is not taken for it, nor the foot of a stairwell.
"""

import math

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.floor.search import GLIMPSE_M2, STAIR_M2, FloorSearch, first_guess
from im2pano3d_ros.mapping.floor.segmentation import DROP_M, GroundGrid, floor_area, trace

_SLOPE_M = 1.5
"""The slope under the robot is that of the floor in view, averaged over this much travel."""
_LOST_M = 8.0
"""After this much travel with level surfaces in view, none of them floor, it is sought afresh."""


class Floor:
    def __init__(self) -> None:
        self.z = math.nan
        """In the world frame. NaN before the first frame."""
        self.seen = False
        """Whether a camera has seen floor at this height."""
        self.revisions = 0
        """How often the first guess has been replaced, which voids all that was judged by it."""
        self._search: FloorSearch | None = None
        self._was_settled = False
        self._slope = 0.0, 0.0
        self._carrier: str | None = None
        """What was last at a known height above the floor: a camera's name, or "" for the base."""
        self._carrier_height_m = self._odometer_m = self._unseen_m = 0.0

    @property
    def is_doubtful(self) -> bool:
        """Whether the robot may be standing on another level than the floor that it sees."""
        return self._search is not None and self._search.is_doubtful

    @property
    def may_be_revised(self) -> bool:
        return self._search is not None and not self._was_settled

    def follow(
        self, frame: Frame, view: View, levels: GroundGrid, odometer_m: float, base_height: float
    ) -> GroundGrid:
        """Update the estimate from one view, and return the ground throughout it. `base_height` is the setting."""
        position, base = frame.pose[:3, 3], frame.base_pose
        moved_m, self._odometer_m = odometer_m - self._odometer_m, odometer_m
        carrier, carrier_z = (frame.camera, position[2]) if base is None else ("", base[2, 3])
        may_search = base is None or base_height < 0
        if math.isnan(self.z):
            self.z, expected_z = first_guess(frame, base_height)
            self._search = FloorSearch(frame, self.z, expected_z) if may_search else None

        # A base rises and falls with the floor. A camera may as well be in someone's hand.
        carried = carrier_z - self._carrier_height_m if carrier == self._carrier else self.z
        self.z, other = (self.z, carried) if base is None else (carried, self.z)
        ground = trace(levels, position, self.z, self._slope)
        if abs(other - self.z) > DROP_M / 3 and floor_area(ground) < GLIMPSE_M2:
            other_ground = trace(levels, position, other, self._slope)
            if floor_area(other_ground) > STAIR_M2:
                self.z, ground = other, other_ground
        if self._search and self._revise(self._search, frame, view, levels, odometer_m):
            ground = trace(levels, position, self.z, self._slope)

        if is_in_view := floor_area(ground) >= GLIMPSE_M2:
            before = self.z
            self._refine(ground, position, moved_m)
            if abs(self.z - before) > DROP_M / 3:
                ground = trace(levels, position, self.z, self._slope)
            self.seen, self._unseen_m = True, 0.0
        elif may_search and not self._search and levels.cells["count"].any():
            self._unseen_m += moved_m
            if self._unseen_m > _LOST_M:
                self._search, self._unseen_m = FloorSearch(frame, self.z, self.z), 0.0
        is_rigid = base is not None or carrier != self._carrier or not self._was_settled
        share = 1.0 if is_rigid else min(moved_m / _LOST_M, 1.0) * is_in_view
        self._carrier = carrier
        self._carrier_height_m += (carrier_z - self.z - self._carrier_height_m) * share
        return ground

    def shift(self, by_m: float) -> None:
        """The world frame has moved up by this much."""
        self.z += by_m

    def _revise(
        self, search: FloorSearch, frame: Frame, view: View, levels: GroundGrid, odometer_m: float
    ) -> bool:
        """Returns whether the search has moved the floor to another level."""
        z = search.update(frame, view, levels, odometer_m)
        is_revised = z is not None and abs(z - self.z) > DROP_M / 2
        if z is not None and is_revised:
            self.revisions += not self._was_settled
            self.z, self.seen = z, False
        if search.is_settled:
            self._search, self._was_settled = None, True
        return is_revised

    def _refine(self, ground: GroundGrid, position: np.ndarray, moved_m: float) -> None:
        """Move only as far as the nearest floor in view demands, since the floor in between is out of sight.

        A glimpse of floor counts for little, since depth is at its worst in corners and between furniture.
        """
        first = ground.cells.take(np.flatnonzero(ground.cells["steps"] == 1)).tolist()
        x, y, z, slope_x, slope_y, *_ = (sorted(field)[len(first) // 2] for field in zip(*first, strict=True))
        (at_x, at_y, _), (old_x, old_y) = position.tolist(), self._slope
        dx, dy, share = x - at_x, y - at_y, min(moved_m / _SLOPE_M, 1.0)
        under = z, z - slope_x * dx - slope_y * dy, z - old_x * dx - old_y * dy
        weight = min(floor_area(ground) / STAIR_M2, 1.0) ** 2 / 2 if self.seen else 1.0
        self.z += (min(max(self.z, min(under)), max(under)) - self.z) * weight
        self._slope = old_x + (slope_x - old_x) * share, old_y + (slope_y - old_y) * share
