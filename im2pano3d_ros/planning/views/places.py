"""The places that a tour may visit, on observed floor and on predicted floor, and the ways between them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid, cell_of, crop, resampled
from im2pano3d_ros.planning.roadmap.clearance import gaps
from im2pano3d_ros.planning.roadmap.graph import PIECES, SQUARE_M, Graph
from im2pano3d_ros.planning.roadmap.search import LatticeGraph, Paths
from im2pano3d_ros.planning.views.maps import PlannerMaps
from im2pano3d_ros.planning.views.visibility import block_maximum

_LIKELY_FLOOR = 0.55
_TOUCHING_M, _SAME_PLACE_M = 0.5, 0.1
_LONGEST_LEG_M = 3.0
"""What is seen on the way is counted at least this often."""
_ZIGZAG, _ZIGZAG_M = 1.12, 0.2
"""A path on the lattice that is no longer than the straight line by this factor and margin is taken as straight."""


class PathTable(NamedTuple):
    """(places, places) arrays."""

    length_m: np.ndarray
    """Infinite where there is no way, and 0 between two that are as good as one."""
    corner: np.ndarray
    """The place to head straight for, on the way from one to another."""


def expected_graph(maps: PlannerMaps, floor: Grid) -> Graph:
    """The roadmap over the extent of `floor`, carried on wherever that chance is high and no obstacle is near."""
    roadmap, coarse, stride = maps.roadmap, maps.visibility.grid, maps.visibility.stride
    side, fine = max(2, round(SQUARE_M / coarse.resolution)), roadmap.graph.pieces
    corners = floor.origin + np.array([(0, 0), floor.cells.shape[::-1]]) * floor.resolution
    low, high = cell_of(fine, corners) // (stride * side) * side
    shift = cell_of(coarse, fine.origin + coarse.resolution / 2)
    window = crop(coarse, low + shift, high + shift)
    likely = resampled(floor, window, 0) > _LIKELY_FLOOR
    least_gap = -(-roadmap.clearance.full // stride**2)
    passable = (window.cells == FREE) | (likely & (window.cells == UNKNOWN))
    passable &= gaps(window.cells == OCCUPIED, least_gap) >= least_gap
    passable |= block_maximum(fine.cells, low, high, stride) >= 0
    graph = Graph(window)
    graph.draw(passable, passable, np.zeros(2, np.int64))
    return graph


def path_table(graph: Graph, places: np.ndarray, from_first_m: np.ndarray) -> PathTable:
    """One search from all the places at once links each to its neighbours, and longer ways chain those links.

    `from_first_m` are known lengths, or infinite. They link the first place even if it is off the graph.
    """
    nodes, direct_m = graph.nodes_at(places), cdist(places, places).astype(np.float32)
    on_graph = np.flatnonzero(nodes >= 0)[::-1]
    paths = graph.paths_from(nodes[on_graph], np.zeros(len(on_graph)), np.inf)
    owner = np.empty(len(paths.cost), np.int64)
    owner[nodes[on_graph]] = on_graph
    length_m = _links(graph.lattice, paths, owner, len(places)) * np.float32(graph.pieces.resolution)
    length_m = np.where(direct_m < _TOUCHING_M, direct_m, np.maximum(length_m, direct_m))
    length_m[0] = length_m[:, 0] = np.minimum(length_m[0], 1.3 * from_first_m + _TOUCHING_M)
    return PathTable(*_chained(length_m, direct_m))


@jit()
def _links(lattice: LatticeGraph, paths: Paths, owner: np.ndarray, count: int) -> np.ndarray:
    """Lengths in cells between the sources whose regions touch. `owner` holds each source's number."""
    (cells, links, steps), lengths = lattice, np.full((count, count), np.inf, np.float32)
    for node in paths.reached:
        owner[node] = owner[paths.parent[node]]
    for node in paths.reached:
        for bit in range(len(steps)):
            near = node - node % PIECES + steps[bit]
            if links[node] >> bit & 1 and owner[near] != owner[node]:
                step = np.hypot(cells[near, 0] - cells[node, 0], cells[near, 1] - cells[node, 1])
                pair = owner[node], owner[near]
                lengths[pair] = min(lengths[pair], paths.cost[node] + step + paths.cost[near])
    return lengths


@jit(fastmath={"nsz"})
def _chained(length_m: np.ndarray, direct_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Floyd and Warshall's table of all pairs, with each way then pulled straight."""
    count = len(length_m)
    hop = np.empty((count, count), np.int32)
    for a in range(count):
        for b in range(count):
            hop[a, b] = b
    for via in range(count):
        onward_m = length_m[via].copy()
        for a in range(count):
            lengths, hops, first_m, first = length_m[a], hop[a], length_m[a, via], hop[a, via]
            for b in range(count):
                total_m, old_m, old = first_m + onward_m[b], lengths[b], hops[b]
                lengths[b], hops[b] = (
                    (total_m if total_m < old_m else old_m),
                    (first if total_m < old_m else old),
                )
    corner, pulled_m = hop.copy(), length_m / np.float32(_ZIGZAG)
    for a in range(count):
        for b in range(count):
            if length_m[a, b] <= _ZIGZAG * direct_m[a, b] + _ZIGZAG_M:
                pulled_m[a, b] = direct_m[a, b] if direct_m[a, b] > _SAME_PLACE_M else 0
        for b in range(count):
            while corner[a, b] != b:
                after = hop[corner[a, b], b]
                if pulled_m[a, after] > min(direct_m[a, after], _LONGEST_LEG_M):
                    break
                corner[a, b] = after
    return pulled_m, corner
