"""Places where the path may be broken, and what to do about them until a localiser says more.

A door that closes looks much like a kidnapping, so at first a break only ends the submap. What is seen after it
is then held against the map, and gets a grid of its own once it has proved to be somewhere else.
"""

import logging
import math
from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.mapping.drift import storeys
from im2pano3d_ros.mapping.drift.continuity import FRAMES_TO_CONFIRM, Change
from im2pano3d_ros.mapping.drift.jumps import SMALL_M, Break, Jump, grid_before
from im2pano3d_ros.mapping.drift.matching import ENOUGH_WALL_M, RECENT_M, Match, match
from im2pano3d_ros.mapping.grid.building import BuildingGrid
from im2pano3d_ros.mapping.grid.nodes import SET_ASIDE, moved, regrouped
from im2pano3d_ros.mapping.track import Track

_log = logging.getLogger(__name__)
_LOOK_ROUND_M = 2.0
"""Travel, or turning in radians, after which more than one door or vehicle has been in view."""
_VEHICLE_M, _FURNITURE_M = 10.0, 2.0
"""The longest outlines that are taken for one thing which has come or gone, and for one which has moved."""
_FASTEST_M_S = 10.0


@dataclass
class _Doubt:
    first: int
    """The first node after the break."""
    against: range
    """The numbers of the nodes that it should agree with."""
    since_m: float
    since_s: float
    leap: Jump | None = None
    """How the pose jumped there, if it did."""
    is_too_fast: bool = False
    """Whether no robot could have made that leap."""
    has_agreed: bool = False


class Breaks:
    def __init__(self, building: BuildingGrid, track: Track) -> None:
        self.change = Change.NONE
        """The greatest of the last few frames."""
        self._building, self._track = building, track
        self._calmer_frames = 0
        self._doubt: _Doubt | None = None
        self._last_leap: _Doubt | None = None

    def doubt(self, first: int, against: range) -> None:
        """Hold the path from one node on against some earlier nodes, for the next stretch of travel."""
        self._doubt = _Doubt(first, against, self._track.odometer_m, self._track.clock_s)

    def mended_by(self, jump: Jump) -> Break | None:
        """Where odometry lately leapt, if the localiser's jump makes up for just that."""
        doubt, nodes = self._last_leap, self._building.nodes
        if not (doubt and doubt.leap and _undoes(jump, doubt.leap)) or doubt.first > self._building.newest:
            return None
        if self._track.odometer_m - doubt.since_m > RECENT_M:
            return None
        return Break(doubt.first, grid_before(nodes, int(np.searchsorted(nodes["number"], doubt.first))))

    def dismiss(self) -> None:
        """The robot is leaving its storey, where the last break was."""
        self._doubt = None

    def update(self, change: Change, step: Jump, step_s: float) -> float | None:
        """Take a frame's change, and the base's step to it in the map frame.

        If the step undoes a leap, and the frames in between are set aside, returns the clock at that leap.
        """
        building, doubt = self._building, self._doubt
        excess_m = math.hypot(*step.shift) - _FASTEST_M_S * step_s if step_s else 0.0
        is_leap = step.size_m > max(2 * SMALL_M, _FASTEST_M_S * step_s / 2) and (
            change > Change.NONE or excess_m > 0
        )
        self._calmer_frames = self._calmer_frames + 1 if change < self.change else 0
        if not (is_leap or change > self.change or self._calmer_frames > FRAMES_TO_CONFIRM):
            return None
        building.close()
        is_rise, self.change, self._calmer_frames = change > self.change, change, 0
        nodes, first = building.nodes, building.newest + 1
        is_too_fast = excess_m > 2 * SMALL_M
        if is_leap and doubt and doubt.leap and self._set_aside_glitch(doubt, doubt.leap, step, is_too_fast):
            return doubt.since_s
        if is_leap:
            since = self._track.odometer_m, self._track.clock_s
            self._doubt = self._last_leap = _Doubt(first, range(-(2**62), first), *since, step, is_too_fast)
        elif is_rise and (not doubt or doubt.has_agreed or (change == Change.MOST and not doubt.leap)):
            lately = (nodes["end_m"] > self._track.odometer_m - RECENT_M) & (nodes["number"] >= 0)
            self.doubt(first, range(nodes["number"][lately].min(initial=first), first))
        return None

    def review(self, position: np.ndarray, is_localised: bool) -> bool:
        """Call between submaps. Returns whether the robot has proved not to be where its odometry led."""
        building, doubt = self._building, self._doubt
        if not doubt or doubt.first > building.newest:
            return False
        nodes, travelled_m = building.nodes, self._track.odometer_m - doubt.since_m
        since, found = self._since(doubt), self._match(doubt, nodes)
        doubt.has_agreed = not found.is_contradiction
        if travelled_m > (_LOOK_ROUND_M * 2 if found.is_same_place else RECENT_M):
            self._doubt = None
        if found.is_same_place:
            return False

        for grid in storeys.grids_at(nodes, position):
            if grid != building.grid and _is_same(
                match(building.placed(since), building.placed(nodes["grid"] == grid))
            ):
                _log.info("Depth agrees with a grid that was set aside, so the robot is in that one again.")
                building.place(regrouped(nodes, since, grid), grid)
                self._doubt = None
                return False

        is_abrupt = not doubt.leap and nodes["change"][since][:1].sum() == Change.MOST
        if not _is_elsewhere(found, travelled_m >= _LOOK_ROUND_M, bool(is_abrupt)):
            return False
        if doubt.leap and not is_localised:
            realigned = moved(nodes, nodes["number"] < doubt.first, doubt.leap.motion)
            if self._match(doubt, realigned).is_same_place:
                _log.warning("Odometry jumped while the robot stayed in place, so the map has moved with it.")
                building.place(realigned)
                self._doubt = None
                return True
        _log.warning(
            "Depth contradicts the map all round: the robot was moved, or its odometry has jumped. The grid so far "
            "is set aside, and comes back once the localiser finds the robot, or depth agrees with it again."
        )
        grid = next(building.unused_grids)
        building.place(regrouped(nodes, since, grid), grid)
        return True

    def _since(self, doubt: _Doubt) -> np.ndarray:
        nodes = self._building.nodes
        return (nodes["number"] >= doubt.first) & (nodes["grid"] == self._building.grid)

    def _match(self, doubt: _Doubt, nodes: np.ndarray) -> Match:
        building, numbers = self._building, nodes["number"]
        old = (
            (numbers >= doubt.against.start)
            & (numbers < doubt.against.stop)
            & (nodes["grid"] == building.grid)
        )
        return match(building.placed(self._since(doubt), nodes), building.placed(old, nodes))

    def _set_aside_glitch(self, doubt: _Doubt, leap: Jump, step: Jump, is_too_fast: bool) -> bool:
        building = self._building
        if doubt.first > building.newest or not _undoes(step, leap):
            return False
        nodes, found = building.nodes, self._match(doubt, building.nodes)
        if found.conflict_m < ENOUGH_WALL_M and (
            found.is_same_place or not (is_too_fast and doubt.is_too_fast)
        ):
            return False
        _log.warning(
            "The pose jumped %.1f m and came back, so the frames in between are set aside.",
            math.hypot(*leap.shift),
        )
        grid = grid_before(nodes, int(np.searchsorted(nodes["number"], doubt.first)))
        building.place(regrouped(nodes, nodes["number"] >= doubt.first, SET_ASIDE), grid)
        self._doubt = self._last_leap = None
        return True


def _undoes(second: Jump, first: Jump) -> bool:
    return Jump(second.motion @ first.motion, first.position).size_m < first.size_m / 2


def _is_same(found: Match) -> bool:
    """Stricter than for a loaded map, since storeys are often much alike."""
    return found.is_same_place and found.conflict_m < _FURNITURE_M + found.agreeing_m / 20


def _is_elsewhere(found: Match, has_looked_round: bool, is_abrupt: bool) -> bool:
    """A door or a vehicle only comes or goes, and takes time to. After a kidnapping, walls do both at once."""
    if min(found.appeared_m, found.vanished_m) > _FURNITURE_M:
        # People, and drift, can each account for one of these signs.
        return has_looked_round + is_abrupt + (found.conflict_m > 2 * found.agreeing_m) >= 2
    return has_looked_round and found.conflict_m > max(_VEHICLE_M, found.agreeing_m)
