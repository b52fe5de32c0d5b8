"""What cameras have seen standing at each place in the building: its class, and how high it reaches.

The building's grid ends at the robot's own height, where a sofa looks much like a wall.
"""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import Grid, center_of
from im2pano3d_ros.mapping.snapshot import Anchors, Snapshot
from im2pano3d_ros.networks.panorama.result import Panorama

SPACING_M = 0.1
TALL, OVERHEAD = 1, 2
"""Bits for an upright surface above `TALL_M`, and above `OVERHEAD_M`. Each other class has bit `1 << label`."""
TALL_M, OVERHEAD_M = 1.3, 2.05
BITS = len(Label)

_LOWEST_M = 0.1
_REACH_M = 10.0
_LEVEL_NORMAL_Z = 0.4
_SIDE = round(2 * _REACH_M / SPACING_M)


class Sightings(NamedTuple):
    points: np.ndarray = np.zeros((0, 2))
    """(N, 2) in the output frame, about `SPACING_M` apart."""
    bits: np.ndarray = np.zeros(0, np.uint16)
    """(N,)"""

    @classmethod
    def of_raster(cls, bits: Grid) -> "Sightings":
        """One at the middle of each nonzero cell of a grid of uint16."""
        found = np.flatnonzero(bits.cells.ravel() > 0)
        cells = np.column_stack(np.divmod(found, bits.cells.shape[1])[::-1])
        return cls(center_of(bits, cells), bits.cells.ravel()[found])


class SightingMemory:
    """Collects the measured pixels of one map's panoramas, and moves them with loop closures."""

    def __init__(self) -> None:
        self._noted, self._versions = Sightings(), np.zeros(0, np.int64)
        self._anchors: Anchors | None = None
        self._current = self._noted

    def update(self, snapshot: Snapshot, panorama: Panorama) -> Sightings:
        """Add a panorama, and return everything. At each place the newest classes replace older ones."""
        if snapshot.anchors is not self._anchors:
            self._anchors = snapshot.anchors
            self._current = self._noted._replace(
                points=snapshot.anchors.relocate(self._noted.points, self._versions)
            )
        corner = np.floor((panorama.center[:2] - _REACH_M) / SPACING_M) * SPACING_M
        bits, points = _from_above(
            panorama.points, panorama.normals, panorama.labels, panorama.observed, corner, snapshot.floor_z
        )
        kept = _merge(bits, corner, *self._current)
        new = Sightings(points[bits > 0], bits[bits > 0])
        self._versions = np.append(self._versions[kept], np.full(len(new.bits), snapshot.version))
        # Anchors move a point by all that has happened to its stretch of the path, also before it was noted.
        back = np.linalg.inv(snapshot.anchors.motion_since(snapshot.version))
        noted = new._replace(points=new.points @ back[:2, :2].T + back[:2, 3])
        self._noted, self._current = _joined(self._noted, kept, noted), _joined(self._current, kept, new)
        is_mapped = snapshot.anchors.is_mapped(self._versions)
        return self._current if is_mapped.all() else _joined(self._current, is_mapped, Sightings())


def with_local_heights(sightings: Sightings, snapshot: Snapshot) -> Sightings:
    """Add the heights of all that the local map holds, which includes rooms where no prediction was made."""
    points = snapshot.space.points
    heights = points[:, 2] - snapshot.floor_z
    # The local map gives no normals, so only a thin layer overhead is taken, which is under any ceiling.
    chosen = (heights > TALL_M) & (heights < OVERHEAD_M + 0.1)
    bits = np.where(heights[chosen] > OVERHEAD_M, OVERHEAD, TALL).astype(np.uint16)
    return _joined(sightings, np.ones(len(sightings.bits), bool), Sightings(points[chosen, :2], bits))


def _joined(old: Sightings, kept: np.ndarray, new: Sightings) -> Sightings:
    return Sightings(*(np.concatenate([a.compress(kept, axis=0), b]) for a, b in zip(old, new, strict=True)))


@jit()
def _from_above(
    points: np.ndarray,
    normals: np.ndarray,
    labels: np.ndarray,
    observed: np.ndarray,
    corner: np.ndarray,
    floor_z: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Rasters that start at `corner`: each cell's bits, and the (x, y) of one pixel in it."""
    bits, places = np.zeros((_SIDE, _SIDE), np.uint16), np.empty((_SIDE, _SIDE, 2))
    for v in range(0, points.shape[0], 2):
        for u in range(points.shape[1]):
            if not observed[v, u]:
                continue
            x, y, height = points[v, u, 0], points[v, u, 1], points[v, u, 2] - floor_z
            column, row = (x - corner[0]) / SPACING_M, (y - corner[1]) / SPACING_M
            found = 1 << labels[v, u] if _LOWEST_M < height < OVERHEAD_M and labels[v, u] >= Label.WALL else 0
            if height > TALL_M and abs(normals[v, u, 2]) < _LEVEL_NORMAL_Z:
                found |= OVERHEAD if height > OVERHEAD_M else TALL
            if found and 0 <= column < _SIDE and 0 <= row < _SIDE:
                bits[int(row), int(column)] |= found
                places[int(row), int(column), 0], places[int(row), int(column), 1] = x, y
    return bits, places


@jit()
def _merge(bits: np.ndarray, corner: np.ndarray, old_points: np.ndarray, old_bits: np.ndarray) -> np.ndarray:
    """Fold the old sightings that have been seen again into the raster `bits`, and return a mask of the others."""
    kept = np.ones(len(old_bits), np.bool_)
    for k in range(len(old_bits)):
        column, row = (old_points[k, 0] - corner[0]) / SPACING_M, (old_points[k, 1] - corner[1]) / SPACING_M
        if 0 <= column < _SIDE and 0 <= row < _SIDE and bits[int(row), int(column)]:
            has_class = bits[int(row), int(column)] > TALL | OVERHEAD
            bits[int(row), int(column)] |= old_bits[k] & (TALL | OVERHEAD) if has_class else old_bits[k]
            kept[k] = False
    return kept
