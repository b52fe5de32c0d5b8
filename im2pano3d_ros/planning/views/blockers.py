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
from im2pano3d_ros.planning.roadmap.graph import PIECES, Graph, Roadmap

_SQUARES = 2, 4
"""How far a look goes, in the roadmap's squares. From closer, a camera sees too little of the band."""


def peeks(roadmap: Roadmap, reached: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of `stops` that have a node which is not `reached` straight ahead, and the direction that it lies in."""
    graph = roadmap.graph
    is_cut_off, is_stop = graph.links != 0, np.zeros(len(graph.links), bool)
    is_cut_off[reached], is_stop[stops] = False, True
    targets = _pair(graph, roadmap.grid.cells, np.flatnonzero(is_cut_off), is_stop, roadmap.clearance.full)
    nodes = stops[targets[stops] >= 0]
    return nodes, bearing(graph.cells[targets[nodes]] - graph.cells[nodes])


@jit()
def _pair(graph: Graph, cells: np.ndarray, cut_off: np.ndarray, is_stop: np.ndarray, full: int) -> np.ndarray:
    targets, height = np.full(len(is_stop), -1, np.int32), len(is_stop) // PIECES // graph.width
    least, most = _SQUARES
    for target in cut_off:
        y, x = divmod(target // PIECES, graph.width)
        for row in range(max(y - most, 0), min(y + most + 1, height)):
            for column in range(max(x - most, 0), min(x + most + 1, graph.width)):
                first = (row * graph.width + column) * PIECES
                for node in range(first, first + PIECES * (max(abs(row - y), abs(column - x)) >= least)):
                    if is_stop[node] and targets[node] < 0 and _is_open(graph, cells, node, target, full):
                        targets[node] = target
    return targets


@jit()
def _is_open(graph: Graph, cells: np.ndarray, start: int, end: int, full: int) -> bool:
    """Whether the robot could drive straight from one node to the other, if all that is unknown were free."""
    x, y, radius = graph.cells[start, 0], graph.cells[start, 1], math.sqrt(full) - 1e-6
    dx, dy, reach = graph.cells[end, 0] - x, graph.cells[end, 1] - y, int(radius)
    steps = max(abs(dx), abs(dy))
    for step in range(steps):  # Most pairs have a wall between them, which this finds sooner.
        if cells[y + dy * step // steps, x + dx * step // steps] == OCCUPIED:
            return False
    for row in range(max(y + min(dy, 0) - reach, 0), min(y + max(dy, 0) + reach + 1, len(cells))):
        for column in range(max(x + min(dx, 0) - reach, 0), min(x + max(dx, 0) + reach + 1, cells.shape[1])):
            if cells[row, column] == OCCUPIED and segment_distance(column - x, row - y, dx, dy) < radius:
                return False
    return True
