"""The building's grid as snapshots hold it: shared tiles, which are put together only when they are read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.grid import cells, overlay, tiles
from im2pano3d_ros.mapping.grid.tiles import Box, Key
from im2pano3d_ros.mapping.validation import read_only


@dataclass(frozen=True, eq=False)
class FrozenBuilding:
    """The `BuildingLayers` of a snapshot."""

    tiles: Mapping[Key, np.ndarray]
    extent: Box
    resolution: float
    slam_obstacles: np.ndarray

    def near(self, center: np.ndarray, radius_m: float) -> "FrozenBuilding":
        return replace(
            self, extent=Box.round(center, min(radius_m, 1e6), self.resolution).within(self.extent)
        )

    @cached_property
    def measured(self) -> Grid:
        return self._placed(cells.occupancy(self._bits))

    @cached_property
    def grid(self) -> Grid:
        if not self.slam_obstacles.size:
            return self.measured
        values = cells.occupancy(self._bits)
        overlay.overlay(values, self.extent, self.slam_obstacles)
        return self._placed(values)

    @cached_property
    def floor_seen(self) -> np.ndarray:
        return self._where(cells.FLOOR_SEEN, cells.FLOOR_SEEN)

    @cached_property
    def voids(self) -> np.ndarray:
        return self._where(cells.VOID | cells.FLOOR_SEEN, cells.VOID)

    @cached_property
    def tall(self) -> np.ndarray:
        return self._where(cells.TALL, cells.TALL)

    @cached_property
    def drops(self) -> np.ndarray:
        return self._where(cells.DROP_SEEN, cells.DROP_SEEN)

    @cached_property
    def _bits(self) -> np.ndarray:
        return tiles.assemble(self.tiles, self.extent, tiles.side(self.resolution))

    def _where(self, mask: int, value: int) -> np.ndarray:
        return read_only((self._bits & mask) == value, bool)

    def _placed(self, values: np.ndarray) -> Grid:
        origin = np.array(self.extent[:2]) * self.resolution
        return Grid(read_only(values, np.int8), read_only(origin, float), self.resolution)
