"""What recent panoramas expect of the space that has not been observed."""

import math

import numpy as np
from scipy.ndimage import affine_transform

from im2pano3d_ros.mapping.snapshot import Anchors, Grid
from im2pano3d_ros.planning.plane import cut
from im2pano3d_ros.planning.sightlines import STEP_M, STEPS, Sightlines

OPEN, DOUBT = 0, 1
"""Channels: the chance that a cell is floor in a room that was predicted, and the expected error there."""

_SIDE = 384
_SLACK_M = 0.2
"""Corrections to the map add up until they come to this much, since each redrawing blurs."""


class Expectation:
    """A square of 0.1 m cells that follows the robot in large steps. NaN is no estimate.

    It outlasts the panorama, so that a room the robot has left is still ranked by what was predicted in it.
    """

    def __init__(self) -> None:
        self._cells = np.full((_SIDE, _SIDE, 2), np.nan, np.float32)
        self._low = np.zeros(2, np.int64)
        self._stamp = -math.inf
        self._now_from_cells = np.eye(3)

    def add(self, sightlines: Sightlines, stamp: float, anchors: Anchors) -> None:
        self._move_with_map(sightlines.center, stamp, anchors)
        low = np.floor(sightlines.center / STEP_M).astype(np.int64) - STEPS
        self._follow(low, 2 * STEPS)
        profiles = np.stack(
            [sightlines.floor * sightlines.inside, sightlines.doubt_m, sightlines.in_sight], axis=-1
        )
        drawn = sightlines.sample(profiles, low * STEP_M, (2 * STEPS, 2 * STEPS), STEP_M)
        column, row = low - self._low
        old = self._cells[row : row + 2 * STEPS, column : column + 2 * STEPS]
        said = ~np.isnan(drawn[..., 0])
        new, trust, before = drawn[said, :2], drawn[said, 2:], old[said]
        old[said] = np.where(np.isnan(before), new, before + trust * (new - before))

    def over(self, grid: Grid) -> np.ndarray:
        """(rows, columns, 2) the channels at each of the grid's cells."""
        columns, rows = (
            np.floor((start + (np.arange(count) + 0.5) * grid.resolution) / STEP_M).astype(np.int64) - low
            for start, count, low in zip(grid.origin, grid.cells.shape[::-1], self._low, strict=True)
        )
        part = cut(
            self._cells, np.array([columns[0], rows[0]]), np.array([columns[-1], rows[-1]]) + 1, np.nan
        )
        return part.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)

    def _follow(self, low: np.ndarray, side: int) -> None:
        if (low < self._low).any() or (low + side > self._low + _SIDE).any():
            shift = low + (side - _SIDE) // 2 - self._low
            self._cells, self._low = cut(self._cells, shift, shift + _SIDE, np.nan), self._low + shift

    def _move_with_map(self, center: np.ndarray, stamp: float, anchors: Anchors) -> None:
        """Follow the robot's own stretch of the map when a localiser corrects it."""
        origin, *axes = anchors.relocate(np.array([[0.0, 0], [1, 0], [0, 1]]), np.full(3, self._stamp))
        move = np.vstack([np.column_stack([*(axes - origin), origin]), [0, 0, 1]])
        self._now_from_cells, self._stamp = move @ self._now_from_cells, stamp
        cells_from_now = np.linalg.inv(self._now_from_cells)
        rotation, shift = cells_from_now[:2, :2], cells_from_now[:2, 2]
        if (
            math.dist(rotation @ center + shift, center) + STEPS * STEP_M * abs(rotation - np.eye(2)).max()
            < _SLACK_M
        ):
            return
        low = np.floor(center / STEP_M).astype(np.int64) - _SIDE // 2
        offset = rotation @ (low + 0.5) + shift / STEP_M - self._low - 0.5
        channels = [
            affine_transform(
                self._cells[..., channel], rotation[::-1, ::-1], offset[::-1], order=0, cval=np.nan
            )
            for channel in (OPEN, DOUBT)
        ]
        self._cells, self._low, self._now_from_cells = np.stack(channels, axis=-1), low, np.eye(3)
