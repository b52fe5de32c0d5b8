"""What the panoramas so far expect of the space that has not been observed."""

import math

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import Grid, cut, laid_over
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.planning.views.sightlines import STEP_M, STEPS, Sightlines, profile_cells, shifted

USUAL_DENSITY = 0.5
"""Obstacles that a line meets in each metre of unknown space indoors, where nothing is predicted."""

GainPrior = Grid
"""Cells of two float32: the obstacles to expect in a metre, and what seeing there is worth (plain space is 1)."""
NO_OUTLOOK = GainPrior(np.empty((0, 0, 2), np.float32), np.zeros(2), STEP_M)

_CLEAR, _WALL, _OBSTACLE, _HIDDEN, _DOUBT, _SOUGHT = range(6)
_LOG_DENSITY_WEIGHTS = -1.1, 4.2, 2.9, -0.5
"""Of a clear line of sight, a wall and a low obstacle: rounded from a fit to runs in generated buildings.
The last is of the completed volume's log odds of floor."""
_DOUBT_WEIGHT = 0.25
"""A square metre of unknown space is worth as much as four metres of surface that are a metre off."""
_SOUGHT_WEIGHT = 20.0
_LEAST_IN_SIGHT = 0.15
_SIDE = 384
_SLACK_M = 0.2
"""Corrections to the map add up until they come to this much, since each redrawing blurs."""


class Expectation:
    """A square of 0.1 m cells that follows the robot in large steps.

    It outlasts the panorama, so that a room the robot has left is still ranked by what was predicted in it.
    It records surfaces and not what they hide: the space behind a predicted wall may well be another room.
    """

    def __init__(self) -> None:
        self._cells = np.zeros((_SIDE, _SIDE, 6), np.float32)
        """The strongest evidence yet of the first three kinds, and the latest of the rest."""
        self._outlook = _appraised(self._cells)
        self._low = np.zeros(2, np.int64)
        self._version = 0
        self._now_from_cells = np.eye(3)

    @property
    def prior(self) -> GainPrior:
        """It holds until the next call of another method."""
        return GainPrior(self._outlook, self._low * STEP_M, STEP_M)

    def add(self, lines: Sightlines, version: int, anchors: Anchors, hidden: Grid | None = None) -> None:
        """`hidden` is from `hidden.floor_odds`."""
        self._move_with_map(lines.center, version, anchors)
        low = np.round(lines.center / STEP_M).astype(np.int64) - STEPS
        if (low < self._low).any() or (low + 2 * STEPS > self._low + _SIDE).any():
            shift = low + STEPS - _SIDE // 2 - self._low
            self._replace(cut(self._cells, shift, shift + _SIDE, 0), self._low + shift)
        if hidden:
            part, odds = laid_over(hidden, self.prior)
            self._cells[..., _HIDDEN][part] = odds
        wall, obstacle = (shifted(chance, -1) - shifted(chance, 1) for chance in (lines.inside, lines.clear))
        latest = (each[:, None] * lines.in_sight for each in (lines.doubt_m, lines.sought))
        profiles = tuple(each.ravel() for each in (lines.clear, wall, obstacle, *latest))
        in_sight = (lines.in_sight > _LEAST_IN_SIGHT).ravel()
        left, bottom = low - self._low
        _draw(profiles, in_sight, profile_cells(STEP_M), left, bottom, self._cells, self._outlook)

    def forget_sought(self) -> None:
        self._cells[..., _SOUGHT] = 0
        self._replace(self._cells, self._low)

    def _replace(self, cells: np.ndarray, low: np.ndarray) -> None:
        self._cells, self._outlook, self._low = cells, _appraised(cells), low

    def _move_with_map(self, center: np.ndarray, version: int, anchors: Anchors) -> None:
        """Follow the robot's own stretch of the map when a localiser corrects it."""
        self._now_from_cells, self._version = (
            _move_since(anchors, self._version) @ self._now_from_cells,
            version,
        )
        cells_from_now = np.linalg.inv(self._now_from_cells)
        rotation, shift = cells_from_now[:2, :2], cells_from_now[:2, 2]
        turned_m = STEPS * STEP_M * abs(rotation - np.eye(2)).max()
        if math.dist(rotation @ center + shift, center) + turned_m < _SLACK_M:
            return
        low = np.floor(center / STEP_M).astype(np.int64) - _SIDE // 2
        offset = rotation @ (low + 0.5) + shift / STEP_M - self._low
        self._replace(_resampled(self._cells, rotation.copy(), offset), low)
        self._now_from_cells = np.eye(3)


def _move_since(anchors: Anchors, version: int) -> np.ndarray:
    origin, *axes = anchors.relocate(np.array([[0.0, 0], [1, 0], [0, 1]]), np.full(3, version))
    return np.vstack([np.column_stack([*(axes - origin), origin]), [0, 0, 1]])


@jit(inline="always")
def _appraise(cells: np.ndarray, row: int, column: int, prior: np.ndarray) -> None:
    log = 0.0
    for k in _CLEAR, _WALL, _OBSTACLE, _HIDDEN:
        log += _LOG_DENSITY_WEIGHTS[k] * cells[row, column, k]
    prior[row, column, 0] = density = USUAL_DENSITY * (math.exp(np.float32(log)) if log else 1)
    # The rays that end here do so on a predicted surface, and resolve its error.
    worth = 1 + _DOUBT_WEIGHT * density * cells[row, column, _DOUBT]
    prior[row, column, 1] = worth * (1 + _SOUGHT_WEIGHT * cells[row, column, _SOUGHT])


@jit()
def _appraised(cells: np.ndarray) -> np.ndarray:
    prior = np.empty((_SIDE, _SIDE, 2), np.float32)
    for row in range(_SIDE):
        for column in range(_SIDE):
            _appraise(cells, row, column, prior)
    return prior


@jit()
def _draw(
    profiles: tuple[np.ndarray, ...],
    in_sight: np.ndarray,
    places: np.ndarray,
    left: int,
    bottom: int,
    cells: np.ndarray,
    prior: np.ndarray,
) -> None:
    clear, wall, obstacle, doubt_m, sought = profiles
    for y in range(len(places)):
        for x in range(len(places)):
            at, row, column = places[y, x], bottom + y, left + x
            if at >= 0 and in_sight[at]:
                for k, value in (_CLEAR, clear[at]), (_WALL, wall[at]), (_OBSTACLE, obstacle[at]):
                    cells[row, column, k] = max(cells[row, column, k], value)
                cells[row, column, _DOUBT], cells[row, column, _SOUGHT] = doubt_m[at], sought[at]
                _appraise(cells, row, column, prior)


@jit()
def _resampled(cells: np.ndarray, rotation: np.ndarray, offset: np.ndarray) -> np.ndarray:
    moved = np.zeros_like(cells)
    for row in range(_SIDE):
        for column in range(_SIDE):
            x = rotation[0, 0] * column + rotation[0, 1] * row + offset[0]
            y = rotation[1, 0] * column + rotation[1, 1] * row + offset[1]
            for k in range(cells.shape[2] if 0 <= x < _SIDE and 0 <= y < _SIDE else 0):
                moved[row, column, k] = cells[int(y), int(x), k]
    return moved
