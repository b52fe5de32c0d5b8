"""The 2D grid of the whole run, in the map frame."""

from collections import deque
from itertools import compress

import numpy as np

from im2pano3d_ros.mapping.clearing import DRIFT, SweepContext
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.evidence.recording import record_view
from im2pano3d_ros.mapping.floor.height import Floor
from im2pano3d_ros.mapping.floor.segmentation import CELL_M, GroundGrid
from im2pano3d_ros.mapping.grid import growth
from im2pano3d_ros.mapping.grid.cells import ERASED, OBSTACLES, Corner, Layers
from im2pano3d_ros.mapping.grid.map_file import SavedMap
from im2pano3d_ros.mapping.grid.obstacles import Marking, Obstacles
from im2pano3d_ros.mapping.grid.submaps import Submap, window
from im2pano3d_ros.mapping.snapshot import Anchors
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
        self._written: tuple[Corner, Corner] | None = None
        """The corners of what the open submap holds, or None if none is open."""

    def visit(self, position: np.ndarray, radius: float, odometer_m: float, version: int) -> None:
        """The robot is at `position`. Call this before `fuse`."""
        if self._written is None or odometer_m - self.submaps[-1].start_m > SUBMAP_M:
            self._open(position, odometer_m, version)
        self.submaps[-1].end_m = odometer_m
        (x, y, _), reach = position.tolist(), radius + CELL_M
        self._prepare((x - reach, y - reach), (x + reach, y + reach))
        self.obstacles.stand(position, radius, self.layers)

    def fuse(
        self,
        view: View,
        ground: GroundGrid,
        context: SweepContext,
        marking: Marking,
        floor: Floor,
        has_drops: bool,
    ) -> None:
        """Add a classified view."""
        map_from_world = marking.map_from_world
        # Plain numbers, since each small NumPy call costs as much as hundreds of samples.
        (a, b, c, d), (e, f, g, h) = map_from_world[:2].tolist()
        half_y, half_x = (cells * CELL_M / 2 for cells in ground.cells.shape)
        x, y = float(ground.x) + half_x, float(ground.y) + half_y
        x, y = a * x + b * y + c * floor.z + d, e * x + f * y + g * floor.z + h
        half_x, half_y = abs(a) * half_x + abs(b) * half_y, abs(e) * half_x + abs(f) * half_y
        low, high = (x - half_x, y - half_y), (x + half_x, y + half_y)
        self._prepare(low, high)

        cells = window(self.layers, low, high)
        record_view(view, ground, context, marking, floor, has_drops, self.layers, self.obstacles, cells)

    def move(self, motions: np.ndarray, jump_m: float) -> None:
        """Move the newest submaps, each by its own motion. Only the part of the grid that they cover is redrawn."""
        self.close()
        moved = list(self.submaps)[-len(motions) :]
        corners = [submap.bounds for submap in moved]
        for submap, motion in zip(moved, motions, strict=True):
            submap.move(motion)
        corners += [submap.bounds for submap in moved]
        moves = self.anchors.now_from_then.copy()
        moves[-len(motions) :] = motions @ moves[-len(motions) :]
        self.anchors = Anchors(self.anchors.versions, moves)

        witnesses = self.obstacles.withdraw(self.newest + 1 - len(motions), self.layers)
        _move_witnesses(witnesses, motions[witnesses["submap"] - self.newest - 1])
        self._redraw(np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1)))
        self.obstacles.restore(witnesses, self.layers)
        self.obstacles.blur(jump_m)

    def move_whole(self, motion: np.ndarray) -> None:
        """Express everything in another frame."""
        self.close()
        old, witnesses = self.layers, self.obstacles.witnesses()
        settled = Submap(np.zeros(3))
        settled.fill(old.settled, _corner(old), old.resolution)
        for submap in (settled, *self.submaps):
            submap.move(motion)
        _move_witnesses(witnesses, motion[None])
        self.anchors = Anchors(self.anchors.versions, motion @ self.anchors.now_from_then)
        self.layers = growth.empty_layers(old.resolution)
        self._rebuild(settled, witnesses)

    def underlay(self, earlier: SavedMap, odometer_m: float) -> None:
        """Put an earlier run's map beneath this one's."""
        self.close()
        settled = Submap(np.zeros(3))
        settled.fill(earlier.bits, earlier.corner, self.layers.resolution)
        witnesses = np.concatenate([earlier.witnesses, self.obstacles.witnesses()])
        witnesses["seen_m"][: len(earlier.witnesses)] = odometer_m - _RELOCALISED_M / DRIFT
        self._rebuild(settled, witnesses)

    def saved(self) -> SavedMap:
        bits = self.layers.whole & (0xFF ^ OBSTACLES ^ ERASED)
        return SavedMap(bits, _corner(self.layers), self.obstacles.witnesses())

    def close(self) -> None:
        """End the open submap, if there is one."""
        if self._written is None:
            return
        layers = self.layers
        left, bottom, right, top = window(layers, *self._written)
        written = layers.recent[bottom:top, left:right]
        self.submaps[-1].fill(
            written, _corner(layers) + np.array([left, bottom]) * layers.resolution, layers.resolution
        )
        written[:] = 0
        self._written = None

    def _open(self, position: np.ndarray, odometer_m: float, version: int) -> None:
        self.close()
        if len(self.submaps) == MOVABLE_SUBMAPS:
            self.submaps.popleft().draw(self.layers, self.layers.settled)
        self.submaps.append(Submap(position, odometer_m))
        self.newest += 1
        self._written = (position[:2].tolist(),) * 2
        versions, moves = self.anchors.versions[-_ANCHORS:], self.anchors.now_from_then[-_ANCHORS:]
        self.anchors = Anchors(np.append(versions, version), np.concatenate([moves, [np.eye(4)]]))

    def _prepare(self, low: Corner, high: Corner) -> None:
        """Make ready to write between two corners."""
        assert self._written is not None
        self._written = list(map(min, self._written[0], low)), list(map(max, self._written[1], high))
        self._cover(low, high)

    def _cover(self, low: Corner, high: Corner) -> None:
        before = self.layers
        self.layers = growth.covering(before, low, high, self.submaps[-1].position[:2], self._max_size_m)
        if self.layers is not before and not growth.holds(self.layers, before):
            # Tiles have been dropped, and their witnesses go with them.
            self.obstacles.replace(self.obstacles.witnesses(), self.layers)

    def _rebuild(self, settled: Submap, witnesses: np.ndarray) -> None:
        """Add a submap to those that are settled, and draw everything again."""
        corners = [submap.bounds for submap in (settled, *self.submaps) if submap.bits.size]
        low, high = np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))
        self._cover(low, high)
        settled.draw(self.layers, self.layers.settled)
        self._redraw(low, high)
        self.obstacles.replace(witnesses, self.layers)

    def _redraw(self, low: np.ndarray, high: np.ndarray) -> None:
        """Draw the free space between two corners from the submaps again."""
        self._cover(low, high)
        layers = self.layers
        left, bottom, right, top = cells = window(layers, low, high)
        layers.whole[bottom:top, left:right] &= OBSTACLES
        layers.whole[bottom:top, left:right] |= layers.settled[bottom:top, left:right]
        bounds = np.array([submap.bounds for submap in self.submaps])
        margin = layers.resolution
        for submap in compress(
            self.submaps, ((bounds[:, 0] < high + margin) & (bounds[:, 1] > low - margin)).all(axis=1)
        ):
            submap.draw(layers, layers.whole, cells)


def _corner(layers: Layers) -> np.ndarray:
    return np.array([layers.column, layers.row]) * layers.resolution


def _move_witnesses(witnesses: np.ndarray, motions: np.ndarray) -> None:
    for names, shift in ((("x", "y", "z"), motions[:, :3, 3]), (("nx", "ny", "nz"), 0)):
        vectors = np.column_stack([witnesses[name] for name in names])
        moved = np.einsum("...ij,...j->...i", motions[:, :3, :3], vectors) + shift
        for name, column in zip(names, moved.T, strict=True):
            witnesses[name] = column
