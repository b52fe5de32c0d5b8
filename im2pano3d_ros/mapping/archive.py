"""Maps on file: taking in a loaded one once depth agrees with it, and saving without destroying another."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.drift.matching import RECENT_M, match_cells
from im2pano3d_ros.mapping.drift.storeys import HEADROOM_M
from im2pano3d_ros.mapping.grid.building import BuildingGrid
from im2pano3d_ros.mapping.grid.map_file import SavedGrid, stated_checksum
from im2pano3d_ros.mapping.grid.nodes import one_for_each_place
from im2pano3d_ros.mapping.grid.submaps import PlacedSubmaps, place_unmoved
from im2pano3d_ros.mapping.grid.tiles import Box

_log = logging.getLogger(__name__)


class Archive:
    def __init__(self, resolution: float) -> None:
        self.waiting: dict[SavedGrid, PlacedSubmaps] = {}
        """The loaded grids that depth has yet to agree with."""
        self.extras: dict[int, Mapping[str, np.ndarray]] = {}
        """For each grid that has taken in a loaded one, the arrays that were saved with it."""
        self.held: set[int] = set()
        """The checksums of the files of which a save would keep everything."""
        self._resolution = resolution
        self._checksum: int | None = None
        """Of the last file to be loaded."""
        self._taken_into: set[int] = set()
        self._rise_m = 0.0
        """From that file's heights to this run's. A 2D localiser starts at 0 on any storey."""

    @property
    def carried_over(self) -> list[SavedGrid]:
        """The storeys of a recognised building that the robot has not visited, which a save must keep."""
        return [_raised(grid, self._rise_m) for grid in self.waiting] if self._taken_into else []

    def load(self, grids: list[SavedGrid], checksum: int) -> None:
        if checksum in self.held:
            return
        if self.carried_over:
            self.held.clear()
        self.waiting = {grid: place_unmoved(grid.blocks, self._resolution) for grid in grids}
        self._checksum, self._taken_into, self._rise_m = checksum, set(), 0.0

    def is_loaded_from(self, path: Path) -> bool:
        return self._checksum is not None and stated_checksum(path) == self._checksum

    def check_overwrite(self, path: Path) -> None:
        """Raise InputError if saving to a path would lose what is there."""
        if not (path.is_file() and path.stat().st_size) or (checksum := stated_checksum(path)) in self.held:
            return
        if checksum is None:
            what, cure = "is not a saved map, or is damaged", "save to another file, or delete it first"
        elif checksum == self._checksum:
            what, cure = "was loaded and is not yet recognised", "localise the robot, or save to another file"
        else:
            what = "holds a map that this run has not loaded"
            cure = "load it first to add to it, save to another file, or delete it"
        raise InputError(f"{path} {what}, so saving over it would lose it: {cure}")

    def recognise(self, building: BuildingGrid, box: Box, odometer_m: float) -> None:
        """Take in the loaded grid that best agrees with the present one within a box, if any does."""
        if building.grid in self._taken_into:
            return
        here, seen, found = building.nodes["position"][-1], building.cells(box), []
        for grid, placed in self.waiting.items():
            nearest = np.argsort(np.linalg.norm(grid.places[:, :2] - here[:2], axis=1))[:3]
            rise_m = float(here[2] - np.median(grid.places[nearest, 2]))
            is_level = abs(rise_m - self._rise_m) < HEADROOM_M
            if is_level or not self._taken_into:
                match = match_cells(seen, placed.draw(box), self._resolution)
                if match.is_same_place:
                    found.append(((is_level, match.agreeing_m - match.conflict_m), rise_m, grid))
        if not found or self._checksum is None:
            return
        (is_level, _), rise_m, grid = max(found, key=lambda each: each[0])
        if not is_level:
            self._rise_m = rise_m
        _log.info("Depth agrees with the loaded map, which now counts as measured.")
        for block in grid.blocks:
            # Two runs may place a wall as far apart as odometry does after this much travel.
            block.points["seen_m"] = odometer_m - RECENT_M
        raised = _raised(grid, self._rise_m)
        building.underlay(raised.blocks, raised.places)
        del self.waiting[grid]
        self.extras[building.grid] = grid.extras
        self._taken_into.add(building.grid)
        self.held.add(self._checksum)


def places_of(nodes: np.ndarray, grid: int) -> np.ndarray:
    """(N, 3) points on a grid's floor, a few metres apart."""
    own = nodes[nodes["grid"] == grid]
    places = own["position"][one_for_each_place(own)]
    return places if len(places) else own["position"][-1:]


def _raised(grid: SavedGrid, by_m: float) -> SavedGrid:
    rise = level_pose(np.array([0, 0, by_m]), 0)
    blocks = [replace(block, unmoved_pose=rise @ block.unmoved_pose) for block in grid.blocks]
    return replace(grid, blocks=blocks, places=grid.places + rise[:3, 3])
