"""What a jump of the localiser means for the path behind the robot.

A localiser says only where the robot is now. Either odometry drifted, and the path must bend; or the robot was
carried off, and the path since then must move; or the localiser was wrong, or now is, and all of it must move.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.geometry.poses import level_pose, yaw_of
from im2pano3d_ros.mapping.drift.continuity import Change
from im2pano3d_ros.mapping.drift.matching import ENOUGH_WALL_M, RECENT_M, Match, match
from im2pano3d_ros.mapping.drift.storeys import grids_at
from im2pano3d_ros.mapping.grid.building import BuildingGrid
from im2pano3d_ros.mapping.grid.nodes import MOVABLE, SET_ASIDE, moved

WORST_DRIFT = 0.05
"""Of odometry, in metres for each metre travelled."""
NEGLIGIBLE_M = 0.025
SMALL_M = 0.3
"""A localiser's own noise stays under this, and the map cannot show what caused so small a jump."""
_LEVER_M = 3.0
"""An error in yaw is weighed by how far it moves a wall this far away."""
_MOST_BREAKS, _MOST_GRIDS = 6, 2
_CLEAR_GAIN_M = 2.0
"""How much less conflict a jump must leave, to show a break that depth did not show at the time."""
_STRETCH = 8
"""How many submaps are compared with the map."""


class Jump(NamedTuple):
    motion: np.ndarray
    """(4, 4) in the map frame."""
    position: np.ndarray
    """(3,) of the robot before it."""

    @property
    def shift(self) -> np.ndarray:
        return self.motion[:3, :3] @ self.position + self.motion[:3, 3] - self.position

    @property
    def size_m(self) -> float:
        """About how far it moves what the robot sees, in the floor's plane."""
        return math.hypot(*self.shift[:2]) + _LEVER_M * abs(yaw_of(self.motion))

    def could_be_drift(self, travelled_m: float) -> bool:
        turn = abs(yaw_of(self.motion))
        return (
            math.hypot(*self.shift[:2]) < SMALL_M + WORST_DRIFT * travelled_m
            and _LEVER_M * turn < SMALL_M + WORST_DRIFT * travelled_m
        )


def bent(nodes: np.ndarray, jump: Jump, odometer_m: float, span_m: float) -> np.ndarray:
    """The table with a jump spread back over the last `span_m` of travel, whose start stays where it is.

    An error in heading swings all that follows it, so each stretch turns the rest about itself, and what
    that leaves of the jump is spread evenly.
    """
    shares = 1 - (odometer_m - (nodes["start_m"] + nodes["end_m"]) / 2) / max(span_m, 1e-9)
    rows = np.flatnonzero((shares * jump.size_m > NEGLIGIBLE_M / 2) & (nodes["number"] >= 0))
    positions, shares = np.vstack([nodes["position"][rows], jump.position]), np.append(shares[rows], 1)
    yaw, local = yaw_of(jump.motion), positions - jump.position
    arms = shares[:, None] * local - np.cumsum(np.diff(shares, prepend=0)[:, None] * local, axis=0)
    shifts = yaw * arms[:, [1, 0, 2]] * (-1, 1, 0)
    shifts += shares[:, None] * (jump.shift - shifts[-1])
    motions = np.array([level_pose(*each) for each in zip(positions + shifts, yaw * shares, strict=True)])
    motions[:, :3, 3] -= np.einsum("nij,nj->ni", motions[:, :3, :3], positions)
    nodes = moved(nodes, rows, motions[:-1])
    nodes["slack_m"] += jump.size_m
    return nodes


def closes_loop(building: BuildingGrid, nodes: np.ndarray, bent_nodes: np.ndarray) -> bool | None:
    """Whether bending brings the newest submaps into line with much older ones. None if the map cannot tell."""
    in_grid = nodes["grid"] == building.grid
    newest = in_grid & (nodes["number"] > building.newest - _STRETCH // 2) & (nodes["number"] >= 0)
    older = in_grid & ~newest & ((nodes["end_m"] < nodes["end_m"][-1] - RECENT_M) | (nodes["number"] < 0))
    before, after = (_match(building, each, newest, older) for each in (nodes, bent_nodes))
    if before.is_contradiction and after.is_same_place:
        return True
    return False if before.is_same_place and after.is_contradiction else None


class Break(NamedTuple):
    first: int
    """The number of the first node after it."""
    grid: int | None
    """The grid that the path since then lies in once it has made the jump. None if it fits none."""


def find_break(building: BuildingGrid, nodes: np.ndarray, jump: Jump) -> Break | None:
    """The place from which on the path does not fit the map until it has made the jump, if there is one.

    The robot was carried off there, or its odometry restarted, or it began at the wrong place in a loaded map.
    """
    found = []
    noticed = list(_suspects(nodes))
    for row in sorted({*noticed, *_first_conflict(building, nodes)}):
        numbers, first = nodes["number"], int(nodes["number"][row])
        after, before = (numbers >= first) & (nodes["grid"] != SET_ASIDE), numbers < first
        stretch, jumped = (
            after & (numbers < first + _unbroken(nodes["change"][row:])),
            moved(nodes, after, jump.motion),
        )
        lately = before & (nodes["end_m"] > nodes["start_m"][row] - RECENT_M) & (numbers >= 0)
        lately &= (nodes["grid"] != SET_ASIDE) & (nodes["change"] != Change.MOST)
        local = _match(building, nodes, stretch, lately)
        is_abrupt = Change.MOST in nodes["change"][row - 1 : row + 1]
        grids: list[int | None] = [*grids_at(nodes[:row], jump.position + jump.shift)[:_MOST_GRIDS]]
        for grid in grids or [None]:
            old = before & (nodes["grid"] == grid)
            stays, moves = (_match(building, each, stretch, old) for each in (nodes, jumped))
            # Older walls may differ by drift alone, so they count against a stretch only after a clear break.
            wrong = stays if (is_abrupt or not first) and stays.conflict_m > local.conflict_m else local
            gain_m = wrong.conflict_m - moves.conflict_m
            if moves.is_same_place and not (local.is_same_place or stays.is_same_place):
                gain_m = wrong.conflict_m + moves.agreeing_m
            if row not in noticed and not (moves.is_same_place and gain_m > _CLEAR_GAIN_M):
                continue
            if gain_m > ENOUGH_WALL_M and not moves.is_contradiction:
                found.append((gain_m, Break(first, grid)))
            elif wrong.conflict_m > max(wrong.agreeing_m, 2 * ENOUGH_WALL_M) and (
                is_abrupt or nodes["grid"][row] != grid
            ):
                found.append((0.0, Break(first, None)))
    return max(found, key=lambda each: (each[0], each[1].first))[1] if found else None


def grid_before(nodes: np.ndarray, row: int) -> int:
    """The grid that the robot was in before a row."""
    grids = nodes["grid"][:row]
    return int(next(iter(grids[grids != SET_ASIDE][::-1]), nodes["grid"][-1]))


def _unbroken(changes: np.ndarray) -> int:
    """How many of some submaps to compare with the map: those before depth next changes as much."""
    rises = np.flatnonzero((np.diff(changes.astype(int)) > 0) & (changes[1:] >= changes[0]))
    return min(int(rises[0]) + 1, _STRETCH) if len(rises) else _STRETCH


def _suspects(nodes: np.ndarray) -> Iterator[int]:
    """The rows at which the path may be broken: the newest of those where depth changed most."""
    change, earlier = nodes["change"], np.roll(nodes["change"], 1)
    strength = np.maximum(change, np.where(earlier == Change.MOST, earlier, 0))
    rows = np.flatnonzero((strength > 0) & (nodes["number"] > max(nodes["number"][-1] - MOVABLE, 0)))
    yield from rows[np.argsort(strength[rows], kind="stable")][-_MOST_BREAKS:].tolist()
    if nodes["number"][0] < 0:
        yield int(np.searchsorted(nodes["number"], 0))


def _first_conflict(building: BuildingGrid, nodes: np.ndarray) -> list[int]:
    """The first recent row whose submap contradicts those just before it, and the next row.

    A robot that is carried to a place which looks the same shows it only once it sees more.
    """
    in_grid, rows = nodes["grid"] == building.grid, np.arange(len(nodes))
    recent = in_grid & (nodes["number"] > 0) & (nodes["end_m"] > nodes["end_m"][-1] - RECENT_M)
    for row in rows[recent][-2 * _STRETCH :].tolist():
        earlier = in_grid & (rows < row) & (rows >= row - _STRETCH) & (nodes["number"] >= 0)
        if _match(building, nodes, rows == row, earlier).conflict_m > ENOUGH_WALL_M:
            return rows[row : row + 2].tolist()
    return []


def _match(building: BuildingGrid, nodes: np.ndarray, new: np.ndarray, old: np.ndarray) -> Match:
    return match(building.placed(new, nodes), building.placed(old, nodes))
