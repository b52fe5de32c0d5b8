"""Free space that only unknown cells cut the robot off from.

A sliver between two frames' wedges, or a hole in the depth, has too little area to be worth a view for its own
sake, and yet it can close a corridor.
"""

import math

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import OCCUPIED
from im2pano3d_ros.geometry.poses import bearing
from im2pano3d_ros.geometry.segments import segment_distance
from im2pano3d_ros.planning.roadmap.graph import PIECES
from im2pano3d_ros.planning.roadmap.roadmap import Roadmap

_SQUARES = 2, 4
"""How far a look goes, in the roadmap's squares. From closer, a camera sees too little of the band."""


def peeks(roadmap: Roadmap, reached: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of `stops` that have a node which is not `reached` straight ahead, and the direction that it lies in."""
    at, links, _ = roadmap.graph.lattice
    is_cut_off, is_stop = links != 0, np.zeros(len(links), bool)
    is_cut_off[reached], is_stop[stops] = False, True
    cut_off, width = np.flatnonzero(is_cut_off), roadmap.graph.shape[1]
    targets = _pair(at, width, roadmap.grid.cells, cut_off, is_stop, roadmap.clearance.full)
    nodes = stops[targets[stops] >= 0]
    return nodes, bearing(at[targets[nodes]] - at[nodes])


@jit()
def _pair(
    at: np.ndarray, width: int, cells: np.ndarray, cut_off: np.ndarray, is_stop: np.ndarray, full: int
) -> np.ndarray:
    """For each stop, a node of `cut_off` to look at, or -1. `at` is each node's cell."""
    targets, height = np.full(len(is_stop), -1, np.int32), len(is_stop) // PIECES // width
    least, most = _SQUARES
    for target in cut_off:
        y, x = divmod(target // PIECES, width)
        for row in range(max(y - most, 0), min(y + most + 1, height)):
            for column in range(max(x - most, 0), min(x + most + 1, width)):
                first = (row * width + column) * PIECES
                for node in range(first, first + PIECES * (max(abs(row - y), abs(column - x)) >= least)):
                    if is_stop[node] and targets[node] < 0 and _is_open(at, cells, node, target, full):
                        targets[node] = target
    return targets


@jit()
def _is_open(at: np.ndarray, cells: np.ndarray, start: int, end: int, full: int) -> bool:
    """Whether the robot could drive straight from one node to the other, if all that is unknown were free."""
    x, y, radius = at[start, 0], at[start, 1], math.sqrt(full) - 1e-6
    dx, dy, reach = at[end, 0] - x, at[end, 1] - y, int(radius)
    steps = max(abs(dx), abs(dy))
    for step in range(steps):  # Most pairs have a wall between them, which this finds sooner.
        if cells[y + dy * step // steps, x + dx * step // steps] == OCCUPIED:
            return False
    for row in range(max(y + min(dy, 0) - reach, 0), min(y + max(dy, 0) + reach + 1, len(cells))):
        for column in range(max(x + min(dx, 0) - reach, 0), min(x + max(dx, 0) + reach + 1, cells.shape[1])):
            if cells[row, column] == OCCUPIED and segment_distance(column - x, row - y, dx, dy) < radius:
                return False
    return True
