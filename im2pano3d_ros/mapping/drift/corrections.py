"""Follow `map_from_world`, and move the submaps when it changes.

Changes in quick succession are judged as one, from the table of nodes as it was before the first. So a localiser
that converges in steps has the effect of one that jumps, and one that comes back leaves the map as it was.
"""

import logging
import math
from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.geometry.poses import separation
from im2pano3d_ros.mapping.drift import storeys
from im2pano3d_ros.mapping.drift.breaks import Breaks
from im2pano3d_ros.mapping.drift.continuity import Change
from im2pano3d_ros.mapping.drift.jumps import (
    NEGLIGIBLE_M,
    SMALL_M,
    WORST_DRIFT,
    Break,
    Jump,
    bent,
    closes_loop,
    find_break,
    grid_before,
)
from im2pano3d_ros.mapping.drift.matching import RECENT_M
from im2pano3d_ros.mapping.grid.building import BuildingGrid
from im2pano3d_ros.mapping.grid.nodes import SET_ASIDE, moved, regrouped
from im2pano3d_ros.mapping.track import Track

_log = logging.getLogger(__name__)
_AS_ONE_M, _AS_ONE_S = 2.0, 5.0
"""Changes within this much travel and time of the first are judged as one."""
_MOST_CHECKPOINTS, _MOST_REVIEWS = 8, 3
_NOISE_EVERY_S = 1.0
"""Changes of under half `SMALL_M` are applied no more often, since each draws the surroundings again."""

_FOUND = "The localiser has found the robot %.1f m away, and what it saw while lost has moved there."
_ALL_MOVED = (
    "The localiser jumped %.1f m, which is more than drift, so the whole map has moved with the robot."
)
_LOADED_STAYS = "The localiser jumped %.1f m, which is more than drift. The loaded map stays where it is."


@dataclass(eq=False)
class _Checkpoint:
    """The state before a run of changes."""

    nodes: np.ndarray
    jumps: np.ndarray
    odometer_m: float
    clock_s: float
    changed_m: float
    broken_m: float
    size_m: float = 0.0
    """Of the run, as it was last applied."""
    newest: int = -1
    """The newest node when it was last applied."""
    applied_m: float = 0.0
    """The odometer then."""
    reviews: int = 0
    report: str = ""


class Corrections:
    def __init__(self, building: BuildingGrid, breaks: Breaks, track: Track) -> None:
        self.map_from_world: np.ndarray | None = None
        self.jumps = np.eye(4)
        """The product of all its changes."""
        self._building, self._breaks, self._track = building, breaks, track
        self._applied, self._applied_s = self.jumps, -math.inf
        """That product, and the clock, when submaps were last moved."""
        self._changed_m = 0.0
        """The odometer at its last change."""
        self._stepped = -math.inf, np.eye(4)
        """The odometer, and the base's pose in the world frame, at its last change of more than a cell."""
        self._broken_m = 0.0
        """The odometer where odometry last lost its thread. Drift since then says nothing of the path before."""
        self._run: _Checkpoint | None = None
        self._checkpoints: list[_Checkpoint] = []
        """Of earlier runs, which the localiser may yet take back."""

    def absorb_odometry_reset(self, new: np.ndarray) -> bool:
        """Whether the pose jumped in the world frame, while the correction kept it still in the map's."""
        track = self._track
        if is_reset := track.last_base is not None and self._cancels(new, track.last_base, SMALL_M / 2, 0.1):
            self.map_from_world, track.last_base = new, None
            self._building.close()
        return is_reset

    def _cancels(self, new: np.ndarray, since: np.ndarray, least: float, share: float) -> bool:
        """Whether a correction leaves less than a share of the base's way or turn since an earlier pose."""
        old, base = self.map_from_world, self._track.base
        if old is None or base is None:
            return False
        pairs = list(zip(separation(base, since), separation(new @ base, old @ since), strict=True))
        return any(a > least and b < share * a for a, b in pairs) and all(b < a + SMALL_M for a, b in pairs)

    def _slipped_m(self, new: np.ndarray, step: Jump) -> float | None:
        """If a step makes up for wheels that spin, for how much of the odometer they have spun."""
        track, (stepped_m, stepped_base) = self._track, self._stepped
        if track.base is None or track.last_base is None or step.size_m > 3 * SMALL_M:
            return None
        if step.size_m > 2 * NEGLIGIBLE_M:
            self._stepped = track.odometer_m, track.base
        if self._cancels(new, track.last_base, NEGLIGIBLE_M / 5, 0.5):
            return 0.0
        spun_m = track.odometer_m - stepped_m
        return (
            spun_m if spun_m < _AS_ONE_M / 2 and self._cancels(new, stepped_base, NEGLIGIBLE_M, 0.5) else None
        )

    def follow(self, new: np.ndarray, position: np.ndarray) -> bool:
        """Take a frame's correction. `position` is (x, y, z, 1) of the floor under the base, in the world frame.

        Returns whether the correction shows that the robot was carried off.
        """
        old, building, track = self.map_from_world, self._building, self._track
        if old is not None and np.abs(old - new).max() < 1e-9:
            return False
        if old is None or not len(building.nodes):
            self.map_from_world = new
            if len(building.nodes):
                building.place(moved(building.nodes, building.nodes["number"] >= 0, new))
            return False

        step = Jump(new @ np.linalg.inv(old), old[:3] @ position)
        if abs(rise_m := step.shift[2]) > math.hypot(*step.shift[:2]):
            step.motion[2, 3] -= rise_m  # It is a lift, which odometry does not feel.
        slipped_m, self.map_from_world = self._slipped_m(new, step), new
        if slipped_m is None:
            return self._accumulate(step, new[:3] @ position)
        if slipped_m and step.size_m > SMALL_M / 2:
            building.place(bent(building.nodes, step, track.odometer_m, slipped_m))
        self._changed_m = track.odometer_m
        return False

    def review(self, here: np.ndarray) -> bool:
        """Call once a frame has shown a break, since the localiser may have known of it before depth did.

        `here` is (x, y, z) of the floor under the base, in the map frame. Returns as `follow` does.
        """
        runs = [*self._checkpoints[-1:], self._run]
        run = next((each for each in reversed(runs) if each and each.size_m > SMALL_M), None)
        if not run or run.report == _FOUND or run.reviews == _MOST_REVIEWS:
            return False
        if self._track.odometer_m - run.applied_m > SMALL_M:
            return False
        run.reviews += 1
        return self._apply(self._resume(run), here)

    def _accumulate(self, step: Jump, here: np.ndarray) -> bool:
        run, track = self._current_run(step), self._track
        self.jumps, self._changed_m = step.motion @ self.jumps, track.odometer_m
        if undone := next((each for each in self._checkpoints if self._takes_back(each, here)), None):
            return self._apply(self._resume(undone), here)
        unapplied_m = self._since(self._applied, here).size_m
        if run.report or max(run.size_m, self._since(run.jumps, here).size_m) > SMALL_M:
            is_due = unapplied_m > NEGLIGIBLE_M
        else:
            is_due = step.size_m > (
                NEGLIGIBLE_M if track.clock_s > self._applied_s + _NOISE_EVERY_S else SMALL_M / 2
            )
        return is_due and self._apply(run, here)

    def _resume(self, run: _Checkpoint) -> _Checkpoint:
        """Make an earlier run the present one again, so that it includes all changes since."""
        if run in self._checkpoints:
            del self._checkpoints[self._checkpoints.index(run) :]
        self._run = run
        return run

    def _current_run(self, step: Jump) -> _Checkpoint:
        run, track = self._run, self._track
        if (
            run
            and track.odometer_m - run.odometer_m < _AS_ONE_M
            and track.clock_s - run.clock_s < _AS_ONE_S
            and not self._is_broken_since(run)
            and not (run.report == _FOUND and step.size_m > 3 * SMALL_M)
        ):
            return run
        if run and run.size_m > SMALL_M / 2:
            self._checkpoints = [*self._checkpoints, run][-_MOST_CHECKPOINTS:]
        state = track.odometer_m, track.clock_s, self._changed_m, self._broken_m
        self._run = _Checkpoint(self._building.nodes, self.jumps, *state)
        return self._run

    def _is_broken_since(self, run: _Checkpoint) -> bool:
        nodes = self._building.nodes
        since = np.searchsorted(nodes["number"], max(run.newest + 1, run.nodes["number"][-1]))
        return Change.MOST in nodes["change"][since + 1 :]

    def _since(self, jumps: np.ndarray, here: np.ndarray) -> Jump:
        """All changes since `self.jumps` had an earlier value, as one."""
        back = jumps @ np.linalg.inv(self.jumps)
        return Jump(np.linalg.inv(back), back[:3, :3] @ here + back[:3, 3])

    def _takes_back(self, run: _Checkpoint, here: np.ndarray) -> bool:
        """Drift can also undo an earlier correction, but only slowly, and never exactly."""
        if run.report == _FOUND and self._is_broken_since(run):
            return False  # The robot has been carried back.
        left_m, drift_m = (
            self._since(run.jumps, here).size_m,
            WORST_DRIFT * (self._track.odometer_m - run.odometer_m),
        )
        return left_m < NEGLIGIBLE_M / 2 or (
            drift_m < run.size_m and left_m < min(run.size_m / 3, SMALL_M + drift_m)
        )

    def _rewound(self, run: _Checkpoint) -> np.ndarray:
        """The table as it would be if the correction had not changed since a checkpoint."""
        nodes = self._building.nodes
        later = nodes["number"] > run.nodes["number"][-1]
        undo = run.jumps @ np.linalg.inv(nodes["motion"][later] @ nodes["jumps"][later])
        nodes = moved(nodes, later, undo)
        _, now, then = np.intersect1d(nodes["number"], run.nodes["number"], True, return_indices=True)
        for column in "position", "motion", "slack_m":
            nodes[column][now] = run.nodes[column][then]
        return nodes

    def _apply(self, run: _Checkpoint, here: np.ndarray) -> bool:
        building, odometer_m, jump = self._building, self._track.odometer_m, self._since(run.jumps, here)
        building.close()
        nodes, was_large = self._rewound(run), run.size_m > SMALL_M
        run.size_m, run.newest, run.applied_m = jump.size_m, building.newest, odometer_m
        self._applied, self._applied_s, self._broken_m = self.jumps, self._track.clock_s, run.broken_m
        unchanged_m, unbroken_m = odometer_m - run.changed_m, odometer_m - run.broken_m
        # A localiser that corrects all the time may still have missed some drift.
        could_be_drift = jump.could_be_drift(max(unchanged_m, min(unbroken_m, RECENT_M), unbroken_m / 2))
        # People and drift leave conflicts too, so the map is asked only about what drift does not easily explain.
        is_ordinary = could_be_drift and math.hypot(*jump.shift[:2]) < 2 * SMALL_M
        if not is_ordinary and (found := self._breaks.mended_by(jump) or find_break(building, nodes, jump)):
            self._recover(nodes, found, jump)
            return self._report(run, _FOUND, jump)

        span_m = min(
            max(unchanged_m, jump.size_m / WORST_DRIFT), unbroken_m, odometer_m - building.movable_from_m
        )
        bent_nodes = bent(nodes, jump, odometer_m, span_m)
        verdict = None if is_ordinary else closes_loop(building, nodes, bent_nodes)
        is_drift = could_be_drift if verdict is None else verdict

        first = int(run.nodes["number"][-1]) + 1
        if is_drift and was_large and building.grid not in run.nodes["grid"]:
            grid = storeys.choose_grid(run.nodes, grid_before(run.nodes, len(run.nodes)), here)
            self._rejoin(bent_nodes, first, building.grid if grid is None else grid)
        elif is_drift:
            building.place(bent_nodes)
        elif nodes["number"][0] >= 0:
            building.place(moved(nodes, nodes["number"] >= 0, jump.motion))
            self._report(run, _ALL_MOVED, jump)
        else:
            building.place(moved(nodes, nodes["number"] >= first, jump.motion))
            self._breaks.doubt(first, against=range(nodes["number"][0], 0))
            self._report(run, _LOADED_STAYS, jump)
        return False

    def _recover(self, nodes: np.ndarray, found: Break, jump: Jump) -> None:
        """Move the path from a break on. What was seen while the robot was being carried is set aside."""
        building, row = self._building, int(np.searchsorted(nodes["number"], found.first))
        nodes, self._broken_m = (
            moved(nodes, nodes["number"] >= found.first, jump.motion),
            nodes["start_m"][row],
        )
        # Wheels that are off the floor do not wind the odometer on.
        upset = (np.abs(nodes["start_m"] - nodes["start_m"][row]) < SMALL_M) & (
            nodes["change"] == Change.MOST
        )
        carried = np.logical_or.accumulate(upset) & np.logical_or.accumulate(upset[::-1])[::-1]
        grid = found.grid
        if grid is None:
            grid = building.grid if building.grid not in nodes["grid"][:row] else next(building.unused_grids)
        self._rejoin(regrouped(nodes, carried, SET_ASIDE), found.first, grid)

    def _rejoin(self, nodes: np.ndarray, first: int, grid: int) -> None:
        """Place the table, with the present grid's rows from node `first` on in another grid, or the same."""
        building = self._building
        if grid != building.grid:
            self._breaks.doubt(first, against=range(nodes["number"][0], first))
        rows = (nodes["number"] >= first) & (nodes["grid"] == building.grid)
        building.place(regrouped(nodes, rows, grid), grid)

    def _report(self, run: _Checkpoint, message: str, jump: Jump) -> bool:
        """Warn once for each run. Returns whether this was the first time."""
        is_new, run.report = run.report != message, message
        if is_new:
            _log.warning(message, math.hypot(*jump.shift))
        return is_new
