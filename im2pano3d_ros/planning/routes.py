"""Shortest paths over the roadmap, and how long the robot takes to follow them."""

import heapq
import math

import numpy as np
from numba import njit

from im2pano3d_ros.planning.clearance import way_out
from im2pano3d_ros.planning.plane import bearing, wrap
from im2pano3d_ros.planning.roadmap import PIECES, Graph, Roadmap
from im2pano3d_ros.settings.planning import PlanningSettings

_HEADING_BASELINE_M = 0.7


class Routes:
    """From `position` to the nodes within `horizon_m`. `squeeze` is that of `way_out`."""

    def __init__(
        self, roadmap: Roadmap, position: np.ndarray, horizon_m: float, squeeze: bool = False
    ) -> None:
        self.roadmap, self._position = roadmap, position
        first = np.unique(roadmap.nodes_at(way_out(roadmap.grid, position, roadmap.clearance, squeeze)))
        first, side_m = first[first >= 0], roadmap.grid.resolution
        offsets = (roadmap.places(first) - position) / side_m
        self._cells, self._parent, self.nodes, self.cut_short = search(
            roadmap.graph, first, np.hypot(*offsets.T), horizon_m / side_m
        )
        """`nodes` are those that were reached, nearest first."""

    def distance_m(self, nodes: np.ndarray) -> np.ndarray:
        """Infinite for one that was not reached, and for -1."""
        return np.where(nodes >= 0, self._cells[nodes] * self.roadmap.grid.resolution, np.inf)

    def travel(
        self, nodes: np.ndarray, yaw: float, config: PlanningSettings
    ) -> tuple[np.ndarray, np.ndarray]:
        """Seconds to turn from `yaw` and drive to each reached node, and the heading on arrival."""
        baseline = _HEADING_BASELINE_M / self.roadmap.grid.resolution
        first, last = map(self.roadmap.places, _ends(self._cells, self._parent, self.nodes, nodes, baseline))
        places, length_m = self.roadmap.places(nodes), self.distance_m(nodes)
        direct_m = np.hypot(*(places - self._position).T)
        # Paths on a lattice zigzag, so one that is nearly straight is taken as straight.
        straight = length_m < 1.09 * direct_m + 0.1
        leave = bearing(np.where(straight[:, None], places, first) - self._position)
        arrive = np.where(straight, leave, bearing(places - last))
        turn = np.abs(wrap(leave - yaw)) + np.abs(wrap(arrive - leave))
        length_m = np.maximum(direct_m, length_m / 1.06)
        return length_m / config.drive_speed + turn / config.turn_speed, arrive


@njit(cache=True, nogil=True)
def search(
    graph: Graph, first: np.ndarray, first_cost: np.ndarray, limit: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Each node's distance in cells and its parent; the nodes in order; and whether `limit` was met."""
    cells, links, steps = graph.cells, graph.links, graph.steps
    cost = np.full(len(links), np.inf, np.float32)
    parent, order, count = np.empty(len(links), np.int32), np.empty(len(links), np.int64), 0
    cost[first], parent[first] = first_cost, first
    heap, cut_short = [(cost[node], node) for node in first], False
    heapq.heapify(heap)
    while heap:
        so_far, node = heapq.heappop(heap)
        if so_far > cost[node]:
            continue
        order[count], count = node, count + 1
        for bit in range(len(steps)):
            if links[node] >> bit & 1:
                near = node - node % PIECES + steps[bit]
                dx, dy = cells[near, 0] - cells[node, 0], cells[near, 1] - cells[node, 1]
                total = np.float32(so_far + math.sqrt(dx * dx + dy * dy))
                if total > limit:
                    cut_short = True
                elif total < cost[near]:
                    cost[near], parent[near] = total, node
                    heapq.heappush(heap, (total, near))
    return cost, parent, order[:count], cut_short


@njit(cache=True, nogil=True)
def _ends(
    cost: np.ndarray, parent: np.ndarray, order: np.ndarray, nodes: np.ndarray, baseline: float
) -> tuple[np.ndarray, np.ndarray]:
    """On the path to each of `nodes`, the node that is `baseline` from its start, and that from its end."""
    lead, last = np.empty_like(parent), nodes.copy()
    for node in order:
        lead[node] = node if parent[node] == node or cost[parent[node]] < baseline else lead[parent[node]]
    for k, node in enumerate(nodes):
        while parent[last[k]] != last[k] and cost[node] - cost[last[k]] < baseline:
            last[k] = parent[last[k]]
    return lead[nodes].astype(np.int64), last
