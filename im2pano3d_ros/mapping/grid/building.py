"""The 2D grids of the whole run, in the map frame.

Three things are kept in step. The submaps are the record of what was measured. The tiles are the present grid as
drawn from them, which snapshots share. The window is the part round the robot, which frames write into.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from im2pano3d_ros.mapping.grid import tiles
from im2pano3d_ros.mapping.grid.frozen import FrozenBuilding
from im2pano3d_ros.mapping.grid.nodes import (
    MOVABLE,
    NODE,
    NUMBERED,
    SET_ASIDE,
    new_nodes,
    one_for_each_place,
    thinned,
)
from im2pano3d_ros.mapping.grid.obstacles import Obstacles
from im2pano3d_ros.mapping.grid.submaps import PlacedSubmaps, Submap
from im2pano3d_ros.mapping.grid.tiles import Box, Key
from im2pano3d_ros.mapping.grid.window import ActiveWindow
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.settings.mapping import MappingSettings

_MERGED_AT_ONCE, _SUBMAPS_A_PLACE = 50, 4
_MARGIN_M = 0.5
"""Frames may write this far outside the box that they ask for."""


class BuildingGrid:
    def __init__(self, settings: MappingSettings) -> None:
        self.resolution = settings.grid_resolution
        self.nodes = np.zeros(0, NODE)
        self.grid = 0
        """Which grid the robot is in."""
        self.unused_grids = count(1)
        self.anchors = Anchors()
        self.movable_from_m = 0.0
        """The odometer at the oldest submap that has not been merged with others."""
        self.placements = 0
        """How often submaps have been moved or regrouped."""
        self._submaps: list[Submap] = []
        """Oldest first. The first `_blocks` of them are merged from many, or were loaded."""
        self._blocks = 0
        self._tiles: dict[Key, np.ndarray] = {}
        self._side = tiles.side(self.resolution)
        self._most_cells = int(settings.max_map_size / self.resolution) // self._side * self._side
        self._margin = math.ceil(_MARGIN_M / self.resolution)
        self._extent: Box | None = None
        self._obstacles = Obstacles()
        self._window: ActiveWindow | None = None
        self._written: Box | None = None
        """What the open submap covers."""
        self._stale: Box | None = None
        """Where the window is newer than the tiles."""
        self.frames_in_submap = 0
        self.is_open = False
        """Whether the newest node's submap still takes frames."""

    @property
    def newest(self) -> int:
        """The number of the newest node, or -1."""
        return int(self.nodes["number"][-1]) if len(self.nodes) else -1

    def open(self, position: np.ndarray, odometer_m: float, **columns: object) -> None:
        """Begin a submap, with the base at (x, y, z). `columns` are the rest of its node."""
        self.close()
        if self._is_crowded():
            self._merge_oldest()
        columns |= {"number": self.newest + 1, "grid": self.grid, "start_m": odometer_m, "end_m": odometer_m}
        self.nodes = np.concatenate([self.nodes, new_nodes(position[None], **columns)])
        self.anchors, self.is_open, self.frames_in_submap = self.anchors_of(self.grid), True, 0

    def make_room(self, box: Box) -> None:
        """Call before each frame. A submap lies within one window, so it ends if a frame reaches beyond that."""
        if self._window and not self._window.box.holds(box.grown(self._margin)):
            self.close()
            self._copy_window()
            self._window = None

    def writable(self, box: Box, odometer_m: float) -> ActiveWindow:
        """The window in which a frame may write to a box, as part of the open submap."""
        box = box.grown(self._margin)
        self._window = self._window or self._window_round(box)
        self.nodes["end_m"][-1] = odometer_m
        self.frames_in_submap += 1
        self._written, self._stale = box.joined(self._written or box), box.joined(self._stale or box)
        if not (self._extent and self._extent.holds(box)):
            self._extent = tiles.extended(self._extent, box, box, self._side, self._most_cells)
        return self._window

    def close(self) -> None:
        """End the open submap, if there is one."""
        if self._window and self._written:
            self._submaps.append(self._window.cut_submap(self.newest, self._written))
        self._written, self.is_open = None, False

    def placed(self, chosen: np.ndarray, nodes: np.ndarray | None = None) -> PlacedSubmaps:
        """The closed submaps of some rows of the table, or of a changed copy of it."""
        return PlacedSubmaps(self._submaps, self.nodes if nodes is None else nodes, chosen, self.resolution)

    def place(self, nodes: np.ndarray, grid: int | None = None) -> None:
        """Take a changed copy of the table, or go to another grid. Only what differs is drawn again."""
        self.close()
        old, grid = self.nodes, self.grid if grid is None else grid
        was_shown, is_shown = old["grid"] == self.grid, nodes["grid"] == grid
        differs = (was_shown != is_shown) | (old["motion"] != nodes["motion"]).any(axis=(1, 2))
        before = self.placed(differs & was_shown).boxes
        self.nodes, self.grid = nodes, grid
        self._redraw(np.vstack([before, self.placed(differs & is_shown).boxes]))

    def underlay(self, blocks: list[Submap], places: np.ndarray) -> None:
        """Put an earlier run's submaps beneath the present grid. `places` are (N, 3) points on their floor."""
        self.close()
        numbers = min(self.nodes["number"][0], 0) - np.arange(len(places), 0, -1)
        rows = new_nodes(places, number=numbers, grid=self.grid, on_storey=True)
        self.nodes = np.concatenate([rows, self.nodes])
        self._submaps[:0] = [replace(block, node=int(numbers[0])) for block in blocks]
        self._blocks += len(blocks)
        self._redraw(self.placed(self.nodes["number"] == numbers[0]).boxes)

    def revise(self, rows: np.ndarray, revised: Callable[[Submap], Submap]) -> None:
        """Replace the submaps of some rows by what a function makes of each."""
        self.close()
        placed = self.placed(rows)
        new = {old: revised(old) for old in placed.submaps}
        self._submaps = [new.get(submap, submap) for submap in self._submaps]
        self._redraw(placed.boxes)

    def anchors_of(self, grid: int) -> Anchors:
        driven = self.nodes[np.searchsorted(self.nodes["number"], 0) :]
        return Anchors(driven["version"].copy(), driven["motion"].copy(), driven["grid"] == grid)

    def cells(self, box: Box) -> np.ndarray:
        self._copy_window()
        return tiles.assemble(self._tiles, box, self._side)

    def freeze(self, slam_obstacles: np.ndarray) -> FrozenBuilding:
        self._copy_window()
        return FrozenBuilding(
            dict(self._tiles), self._extent or Box(0, 0, 1, 1), self.resolution, slam_obstacles
        )

    def _window_round(self, box: Box) -> ActiveWindow:
        """One with room for the same view in any direction."""
        here = Box.round(self.nodes["position"][-1], 0, self.resolution)
        box = here.grown(max(abs(a - b) for a, b in zip(box, here, strict=True)) + self._side // 4)
        box = box.aligned(self._side)
        standing = self.placed(self.nodes["grid"] == self.grid).gather(box)
        return ActiveWindow(box, self.cells(box), standing, self._obstacles, self.resolution)

    def _copy_window(self) -> None:
        if self._window and self._stale:
            box = self._stale.aligned(self._side)
            self._store(self._window.layers.whole[box.slices(self._window.box)], box)
        self._stale = None

    def _store(self, bits: np.ndarray, box: Box) -> None:
        for key, tile in tiles.split(bits, box, self._side).items():
            if tile.any():
                self._tiles[key] = tile.copy()
            else:
                self._tiles.pop(key, None)

    def _redraw(self, boxes: np.ndarray) -> None:
        """Draw the tiles under (N, 4) boxes from the submaps again."""
        self._copy_window()
        self._window, shown = None, self.placed(self.nodes["grid"] == self.grid)
        for box in tiles.in_blocks(boxes, self.resolution):
            box = box.aligned(self._side)
            self._store(shown.draw(box), box)
        self.anchors, self.placements = self.anchors_of(self.grid), self.placements + 1

        if len(shown.boxes):
            newest = Box(*shown.boxes[-1].tolist())
            needed = tiles.bounding(shown.boxes[shown.overlapping(newest.grown(self._most_cells))])
            kept = self._extent and self._extent.within(needed.aligned(self._side).grown(2 * self._side))
            self._extent = tiles.extended(kept, needed, newest, self._side, self._most_cells)
        else:
            self._extent = None

    def _is_crowded(self) -> bool:
        """A path that covers new ground is kept movable for longer, since its loop may be a large one."""
        count = len(self._submaps) - self._blocks
        if count < MOVABLE + _MERGED_AT_ONCE or count % _MERGED_AT_ONCE:
            return False
        places = int(one_for_each_place(self.nodes[-count:]).sum())
        return count > min(_SUBMAPS_A_PLACE * places, NUMBERED - 2 * _MERGED_AT_ONCE)

    def _merge_oldest(self) -> None:
        """Merge the oldest submaps into blocks, so that memory follows the area seen and not the way driven."""
        self._copy_window()
        self.movable_from_m = float(
            self.nodes["start_m"][self._blocks + _MERGED_AT_ONCE - len(self._submaps)]
        )
        end = self._blocks + _MERGED_AT_ONCE
        blocks, oldest = self._submaps[: self._blocks], self._submaps[self._blocks : end]
        is_old = self.nodes["number"] <= oldest[-1].node
        for grid in set(self.nodes["grid"][is_old].tolist()) - {SET_ASIDE}:
            rows = is_old & (self.nodes["grid"] == grid)
            added, earlier = (
                PlacedSubmaps(each, self.nodes, rows, self.resolution) for each in (oldest, blocks)
            )
            touched = {
                n for box in tiles.in_blocks(added.boxes, self.resolution) for n in earlier.overlapping(box)
            }
            under = [earlier.submaps[each] for each in sorted(touched)]
            merged = PlacedSubmaps(under + added.submaps, self.nodes, rows, self.resolution).merge()
            blocks = [block for block in blocks if block not in under] + merged
        self._submaps[:end], self._blocks, self._window = blocks, len(blocks), None
        self.nodes = thinned(self.nodes, [block.node for block in blocks])
