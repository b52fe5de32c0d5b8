"""The 2D grid of the whole run, in the map frame."""

from collections import deque

import numpy as np

from im2pano3d_ros.mapping import free_space, growth
from im2pano3d_ros.mapping.cells import ERASED, OBSTACLES
from im2pano3d_ros.mapping.clearing import DRIFT, Pass
from im2pano3d_ros.mapping.ground import CELL_M, Lattice
from im2pano3d_ros.mapping.map_file import SavedMap
from im2pano3d_ros.mapping.obstacles import Marking, Obstacles
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.mapping.submaps import Submap, window
from im2pano3d_ros.mapping.view import View
from im2pano3d_ros.settings.mapping import MappingSettings

SUBMAP_M = 1.0
MOVABLE_SUBMAPS = 300
_ANCHORS = 4096
_RELOCALISED_M = 0.2
"""How far apart two runs may place one wall."""


class Building:
    """Frames are written into the whole grid and into the newest submap at once, so reading it is a copy.

    Only a loop closure draws the grid again from its submaps.
    """

    def __init__(self, settings: MappingSettings) -> None:
        self.layers = growth.empty_layers(settings.grid_resolution)
        self.obstacles = Obstacles()
        self.submaps: deque[Submap] = deque()
        self.anchors = Anchors()
        self._max_size_m = settings.max_map_size
        self.newest = -1
        """The number of the newest submap, counting all that there have ever been."""
        self._written: tuple[np.ndarray, np.ndarray] | None = None
        """The corners of what the open submap holds, or None if none is open."""

    def visit(self, position: np.ndarray, radius: float, odometer_m: float, stamp: float) -> None:
        """The robot is at `position`. Call this before `fuse`."""
        if self._written is None or odometer_m - self.submaps[-1].start_m > SUBMAP_M:
            self._open(position, odometer_m, stamp)
        self.submaps[-1].end_m = odometer_m
        self._prepare(position[:2] - radius - CELL_M, position[:2] + radius + CELL_M)
        self.obstacles.stand(position, radius, self.layers)

    def fuse(
        self, view: View, ground: Lattice, how: Pass, marking: Marking, floor_z: float, has_drops: bool
    ) -> None:
        """Add a classified view. `floor_z` is in the world frame."""
        map_from_world, robot_height = marking.map_from_world, marking.robot_height
        half = np.array(ground.cells.shape[::-1]) * (CELL_M / 2)
        center = map_from_world[:2] @ (ground.x + half[0], ground.y + half[1], floor_z, 1)
        half = np.abs(map_from_world[:2, :2]) @ half
        self._prepare(center - half, center + half)

        layers, size = self.layers, self.layers.resolution
        x, y = (layers.column + 0.5) * size, (layers.row + 0.5) * size
        map_from_cell = np.array([(size, 0, x), (0, size, y), (0, 0, how.floor_z), (0, 0, 1)], np.float32)
        band = np.float32(min(0.1, robot_height / 2)), np.float32(robot_height)
        survey = free_space.Survey(
            how.world_from_map[:2] @ map_from_cell, how.optical_from_map @ map_from_world, band, has_drops
        )
        self.obstacles.clear(view, how, robot_height, layers)
        free_space.survey_cells(view, ground, survey, layers, window(layers, center - half, center + half))
        self.obstacles.mark(view, ground, marking, layers)

    def move(self, motions: np.ndarray, jump_m: float) -> None:
        """Move each submap by its own motion. Every wall is then unsure by about the jump that caused it."""
        self.close()
        for submap, motion in zip(self.submaps, motions, strict=True):
            submap.move(motion)
        witnesses = self.obstacles.witnesses()
        index = witnesses["submap"] - (self.newest + 1 - len(motions))
        _move_witnesses(witnesses, np.flatnonzero(index >= 0), motions[index[index >= 0]])
        witnesses["seen_m"] -= jump_m / DRIFT
        moves = self.anchors.now_from_then.copy()
        moves[len(moves) - len(motions) :] = motions @ moves[len(moves) - len(motions) :]
        self.anchors = Anchors(self.anchors.stamps, moves)
        self._redraw(witnesses)

    def move_whole(self, motion: np.ndarray) -> None:
        """Express everything in another frame."""
        self.close()
        old, witnesses = self.layers, self.obstacles.witnesses()
        corner = np.array([old.column, old.row]) * old.resolution
        settled = Submap(0, 0, np.zeros(3), old.settled, corner)
        for submap in (settled, *self.submaps):
            submap.move(motion)
        _move_witnesses(witnesses, slice(None), motion[None])
        self.anchors = Anchors(self.anchors.stamps, motion @ self.anchors.now_from_then)
        self.layers = growth.empty_layers(old.resolution)
        if old.settled.any():
            self._settle(settled)
        self._redraw(witnesses)

    def underlay(self, earlier: SavedMap, odometer_m: float) -> None:
        """Put an earlier run's map beneath this one's."""
        self.close()
        self._settle(Submap(0, 0, np.zeros(3), earlier.bits, earlier.corner))
        witnesses = np.concatenate([earlier.witnesses, self.obstacles.witnesses()])
        witnesses["seen_m"][: len(earlier.witnesses)] = odometer_m - _RELOCALISED_M / DRIFT
        self._redraw(witnesses)

    def saved(self) -> SavedMap:
        corner = np.array([self.layers.column, self.layers.row]) * self.layers.resolution
        return SavedMap(self.layers.whole & (0xFF ^ OBSTACLES ^ ERASED), corner, self.obstacles.witnesses())

    def close(self) -> None:
        """End the open submap, if there is one."""
        if self._written is None:
            return
        left, bottom, right, top = window(self.layers, *self._written)
        written = self.layers.recent[bottom:top, left:right]
        self.submaps[-1].bits = written.copy()
        self.submaps[-1].corner = (
            np.array([self.layers.column + left, self.layers.row + bottom]) * self.layers.resolution
        )
        written[:] = 0
        self._written = None

    def _open(self, position: np.ndarray, odometer_m: float, stamp: float) -> None:
        self.close()
        if len(self.submaps) == MOVABLE_SUBMAPS:
            self.submaps.popleft().draw(self.layers, self.layers.settled)
        self.submaps.append(Submap(odometer_m, odometer_m, position))
        self.newest += 1
        self._written = position[:2], position[:2]
        stamps, moves = self.anchors.stamps[-_ANCHORS:], self.anchors.now_from_then[-_ANCHORS:]
        self.anchors = Anchors(
            np.append(stamps, max(stamp, stamps[-1])), np.concatenate([moves, [np.eye(4)]])
        )

    def _prepare(self, low: np.ndarray, high: np.ndarray) -> None:
        """Make ready to write between two corners."""
        assert self._written is not None
        self._written = np.minimum(self._written[0], low), np.maximum(self._written[1], high)
        before = self.layers
        self._cover(low, high)
        if self.layers is not before:
            # Tiles may have been dropped, and their witnesses go with them.
            self.obstacles.replace(self.obstacles.witnesses(), self.layers)

    def _cover(self, low: np.ndarray, high: np.ndarray) -> None:
        self.layers = growth.covering(self.layers, low, high, self.submaps[-1].position[:2], self._max_size_m)

    def _settle(self, submap: Submap) -> None:
        rows, columns = np.nonzero(submap.bits.any(axis=1))[0], np.nonzero(submap.bits.any(axis=0))[0]
        if len(rows):
            submap.bits = np.ascontiguousarray(
                submap.bits[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            )
            submap.corner = submap.corner + np.array([columns[0], rows[0]]) * self.layers.resolution
            self._cover(*submap.bounds(self.layers.resolution))
            submap.draw(self.layers, self.layers.settled)

    def _redraw(self, witnesses: np.ndarray) -> None:
        lows, highs = zip(*(submap.bounds(self.layers.resolution) for submap in self.submaps), strict=True)
        self._cover(np.min(lows, axis=0), np.max(highs, axis=0))
        self.layers.whole[:] = self.layers.settled
        for submap in self.submaps:
            submap.draw(self.layers, self.layers.whole)
        self.obstacles.replace(witnesses, self.layers)


def _move_witnesses(witnesses: np.ndarray, which: np.ndarray | slice, motions: np.ndarray) -> None:
    for names, shift in ((("x", "y", "z"), motions[:, :3, 3]), (("nx", "ny", "nz"), 0)):
        vectors = np.column_stack([witnesses[name][which] for name in names])
        moved = np.einsum("...ij,...j->...i", motions[:, :3, :3], vectors) + shift
        for name, column in zip(names, moved.T, strict=True):
            witnesses[name][which] = column
