"""What a change in `map_from_world` means for the building's grid.

A localiser says only where the robot is now. Odometry went wrong somewhere on the way, so a jump is
spread back along the path: the newest submap follows it, and those from before the drift stay.
"""

import numpy as np

from im2pano3d_ros.geometry.poses import separation
from im2pano3d_ros.mapping.grid.building import Building
from im2pano3d_ros.mapping.grid.submaps import spread

_WORST_DRIFT = 0.05
_NEGLIGIBLE_M = 0.025
_LEVER_M = 3.0
"""An error in yaw is weighed by how far it moves a wall this far away."""
_UNNOTICED_M = 15.0
"""A localiser that corrects all the time may still have missed the drift of this much travel."""
_CARRIED_M = 30.0
"""How far a robot that was carried off may go before its localiser notices."""


class Corrections:
    def __init__(self) -> None:
        self.map_from_world: np.ndarray | None = None
        self._changed_m = 0.0
        self._broken_m = 0.0
        """The odometer where odometry last lost its thread. A jump says nothing of the path before."""
        self._lost = False

    def break_path(self, odometer_m: float, lost: bool) -> None:
        """`lost` says that the localiser has yet to notice."""
        self._changed_m = self._broken_m = odometer_m
        self._lost = lost

    def is_odometry_reset(self, new: np.ndarray, base: np.ndarray, last_base: np.ndarray) -> bool:
        """Whether the pose jumped in the world frame, while the correction kept it still in the map's."""
        if self.map_from_world is None:
            return False
        in_world, in_map = (
            separation(base, last_base),
            separation(new @ base, self.map_from_world @ last_base),
        )
        return any(world > 0.15 and still < world / 10 for world, still in zip(in_world, in_map, strict=True))

    def follow(self, new: np.ndarray, base: np.ndarray, odometer_m: float, building: Building) -> None:
        old, self.map_from_world = self.map_from_world, new
        if old is not None and np.array_equal(old, new):
            return
        unchanged_m, self._changed_m = odometer_m - self._changed_m, odometer_m
        if not building.submaps:
            return
        if old is None:
            building.move_whole(new)
            return
        shift_m, turn = separation(new @ base, old @ base)
        if (jump_m := shift_m + _LEVER_M * turn) < _NEGLIGIBLE_M:
            return

        jump = new @ np.linalg.inv(old)
        ago_m = odometer_m - np.array([(submap.start_m + submap.end_m) / 2 for submap in building.submaps])
        unbroken_m = odometer_m - self._broken_m
        drifting_m = max(unchanged_m, min(unbroken_m, _UNNOTICED_M))
        if shift_m > 0.3 + 0.1 * drifting_m or turn > 0.15 + _WORST_DRIFT * drifting_m:
            # No drift is that large: the localiser was wrong about all of the stretch alike.
            wrong_m = unbroken_m if self._lost and unbroken_m < _CARRIED_M else unchanged_m
            motions, jump_m = np.tile(jump, (int(np.sum(ago_m <= wrong_m)), 1, 1)), 0.0
            self.break_path(odometer_m, lost=False)
        else:
            span_m = min(max(unchanged_m, max(shift_m, turn) / _WORST_DRIFT), unbroken_m)
            shares = 1 - ago_m / max(span_m, 1e-9)
            moved = np.flatnonzero(shares * jump_m > _NEGLIGIBLE_M / 2)
            positions = np.array([*(building.submaps[each].position for each in moved), (old @ base)[:3, 3]])
            motions = spread(jump, positions, np.append(shares[moved], 1))[:-1]
        if len(motions):
            building.move(motions, jump_m)
