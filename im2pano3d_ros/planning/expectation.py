"""What the panoramas so far expect of the space that has not been observed."""

import math

import numpy as np
from scipy.ndimage import affine_transform

from im2pano3d_ros.mapping.snapshot import Anchors, Grid
from im2pano3d_ros.planning.plane import cut
from im2pano3d_ros.planning.sightlines import STEP_M, STEPS, Sightlines, shifted

USUAL_DENSITY = 0.7
"""Obstacles that a line meets in each metre of unknown space indoors, where nothing is predicted."""

_LOG_DENSITY_WEIGHTS = np.array([-0.5, 3.0, 2.8], np.float32)
"""Of a clear line of sight, a wall and a low obstacle: rounded from a fit to runs in generated buildings."""
_SIDE = 384
_SLACK_M = 0.2
"""Corrections to the map add up until they come to this much, since each redrawing blurs."""


class Expectation:
    """A square of 0.1 m cells that follows the robot in large steps.

    It outlasts the panorama, so that a room the robot has left is still ranked by what was predicted in it.
    It records surfaces and not what they hide: the space behind a predicted wall may well be another room.
    """

    def __init__(self) -> None:
        self._cells = np.zeros((_SIDE, _SIDE, 4), np.float32)
        """The strongest evidence yet for each of the three weights, and the latest doubt."""
        self._low = np.zeros(2, np.int64)
        self._stamp = -math.inf
        self._now_from_cells = np.eye(3)

    def add(self, lines: Sightlines, stamp: float, anchors: Anchors) -> None:
        self._move_with_map(lines.center, stamp, anchors)
        low = np.floor(lines.center / STEP_M).astype(np.int64) - STEPS
        self._follow(low, 2 * STEPS)
        wall, obstacle = (shifted(chance, -1) - shifted(chance, 1) for chance in (lines.inside, lines.clear))
        profiles = np.stack([lines.clear, wall, obstacle, lines.doubt_m * lines.in_sight], axis=-1)
        drawn = lines.sample(profiles, low * STEP_M, (2 * STEPS, 2 * STEPS), STEP_M, least_in_sight=0.15)
        column, row = low - self._low
        cells = self._cells[row : row + 2 * STEPS, column : column + 2 * STEPS]
        cells[..., 3] *= np.isnan(drawn[..., 3])
        np.fmax(cells, drawn, out=cells)

    def over(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """At each of the grid's cells, the obstacles to expect in a metre, and the error of a surface there."""
        columns, rows = (
            np.floor((start + (np.arange(count) + 0.5) * grid.resolution) / STEP_M).astype(np.int64) - low
            for start, count, low in zip(grid.origin, grid.cells.shape[::-1], self._low, strict=True)
        )
        part = cut(self._cells, np.array([columns[0], rows[0]]), np.array([columns[-1], rows[-1]]) + 1, 0)
        part = part.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)
        return USUAL_DENSITY * np.exp(part[..., :3] @ _LOG_DENSITY_WEIGHTS), part[..., 3]

    def _follow(self, low: np.ndarray, side: int) -> None:
        if (low < self._low).any() or (low + side > self._low + _SIDE).any():
            shift = low + (side - _SIDE) // 2 - self._low
            self._cells, self._low = cut(self._cells, shift, shift + _SIDE, 0), self._low + shift

    def _move_with_map(self, center: np.ndarray, stamp: float, anchors: Anchors) -> None:
        """Follow the robot's own stretch of the map when a localiser corrects it."""
        origin, *axes = anchors.relocate(np.array([[0.0, 0], [1, 0], [0, 1]]), np.full(3, self._stamp))
        move = np.vstack([np.column_stack([*(axes - origin), origin]), [0, 0, 1]])
        self._now_from_cells, self._stamp = move @ self._now_from_cells, stamp
        cells_from_now = np.linalg.inv(self._now_from_cells)
        rotation, shift = cells_from_now[:2, :2], cells_from_now[:2, 2]
        turned_m = STEPS * STEP_M * abs(rotation - np.eye(2)).max()
        if math.dist(rotation @ center + shift, center) + turned_m < _SLACK_M:
            return
        low = np.floor(center / STEP_M).astype(np.int64) - _SIDE // 2
        offset = rotation @ (low + 0.5) + shift / STEP_M - self._low - 0.5
        channels = [
            affine_transform(channel, rotation[::-1, ::-1], offset[::-1], order=0)
            for channel in np.moveaxis(self._cells, -1, 0)
        ]
        self._cells, self._low, self._now_from_cells = np.stack(channels, axis=-1), low, np.eye(3)
