"""Whether live depth agrees with a map that was loaded from a file."""

from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter

from im2pano3d_ros.mapping.clearing import SweepContext
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.drift.kidnap import AGREES, SEEN_THROUGH, judge_all
from im2pano3d_ros.mapping.grid.map_file import SavedMap

_NEAR_M = 0.15
_ENOUGH_WALL_M = 0.75
_MOST_WITNESSES = 50_000
_SHARE = 0.7
"""Furniture moves, so not everything need agree."""


class MapMatcher:
    def __init__(self, saved: SavedMap, resolution: float, path: Path) -> None:
        self.saved, self.path = saved, path
        self._resolution = resolution
        self._probes = saved.witnesses[:: len(saved.witnesses) // _MOST_WITNESSES + 1].copy()
        occupied = np.zeros(saved.bits.shape, bool)
        occupied[self._cells(saved.witnesses["x"], saved.witnesses["y"])] = True
        self._near_obstacle = maximum_filter(occupied, 2 * round(_NEAR_M / resolution) + 1)

    def agrees(self, view: View, context: SweepContext, map_from_world: np.ndarray) -> bool:
        """What the map holds must still stand, and what stands in the classified view must be in the map."""
        self._probes["seen_m"] = context.odometer_m
        verdicts = judge_all(self._probes, view, context)
        standing = self._probes[verdicts == AGREES]
        if len(standing) < _SHARE * (len(standing) + np.count_nonzero(verdicts == SEEN_THROUGH)):
            return False
        places = np.unique(np.floor(np.column_stack([standing["x"], standing["y"]]) / _NEAR_M), axis=0)
        if len(places) * _NEAR_M < _ENOUGH_WALL_M:
            return False
        points = map_from_world[:2, :3] @ view.patches[v.POINT : v.POINT + 3, view.kind == v.OBSTACLE]
        cells = self._cells(*(points + map_from_world[:2, 3:]))
        expected, known = self._near_obstacle[cells], self.saved.bits[cells] != 0
        return bool(expected.sum() > _SHARE * (expected | known).sum())

    def _cells(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of those points that are on the map."""
        columns, rows = np.floor((np.array([x, y]) - self.saved.corner[:, None]) / self._resolution).astype(
            int
        )
        inside = (
            (rows >= 0)
            & (columns >= 0)
            & (rows < self.saved.bits.shape[0])
            & (columns < self.saved.bits.shape[1])
        )
        return rows[inside], columns[inside]
