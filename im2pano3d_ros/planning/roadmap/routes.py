"""Shortest paths over the roadmap, and how long the robot takes to follow them."""

import math

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.poses import bearing, wrap
from im2pano3d_ros.planning.roadmap.clearance import way_out
from im2pano3d_ros.planning.roadmap.graph import PIECES, Graph, Roadmap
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
        self._cells, self._parent, self.nodes, self.cut_short = _search(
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
        first, last = map(
            self.roadmap.places, _ends(self._cells, self._parent, nodes.astype(np.int32), baseline)
        )
        places, length_m = self.roadmap.places(nodes), self.distance_m(nodes)
        direct_m = np.hypot(*(places - self._position).T)
        # Paths on a lattice zigzag, so one that is nearly straight is taken as straight.
        straight = length_m < 1.09 * direct_m + 0.1
        leave = bearing(np.where(straight[:, None], places, first) - self._position)
        arrive = np.where(straight, leave, bearing(places - last))
        turn = np.abs(wrap(leave - yaw)) + np.abs(wrap(arrive - leave))
        length_m = np.maximum(direct_m, length_m / 1.06)
        return length_m / config.drive_speed + turn / config.turn_speed, arrive


@jit()
def _search(
    graph: Graph, first: np.ndarray, first_cost: np.ndarray, limit: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Each node's distance in cells and its parent; the nodes in order; and whether `limit` was met.

    No link is shorter than a cell, so the open nodes that are within one cell of the nearest are all final.
    """
    cells, links, steps = graph.cells, graph.links, graph.steps
    cost = np.full(len(links), np.inf, np.float32)
    parent = np.empty(len(links), np.int32)
    order, waiting = np.empty_like(parent), np.empty_like(parent)
    done, count, now, cut_short = 0, len(first), 0, False
    for k, node in enumerate(first):
        cost[node], parent[node], waiting[k] = first_cost[k], node, node
    while count:
        start, kept, now = done, 0, now + 1
        for k in range(count):
            if cost[waiting[k]] < now:
                _insert(order, start, done, waiting[k], cost)
                done += 1
            else:
                waiting[kept], kept = waiting[k], kept + 1
        count = kept
        for k in range(start, done):
            node = order[k]
            for bit in range(len(steps)):
                near = node - node % PIECES + steps[bit]
                if not links[node] >> bit & 1 or cost[near] < now:
                    continue
                dx, dy = cells[near, 0] - cells[node, 0], cells[near, 1] - cells[node, 1]
                total = np.float32(cost[node] + math.sqrt(dx * dx + dy * dy))
                if total > limit:
                    cut_short |= cost[near] == np.inf
                elif total < cost[near]:
                    if cost[near] == np.inf:
                        waiting[count], count = near, count + 1
                    cost[near], parent[near] = total, node
    return cost, parent, order[:done], cut_short


@jit(inline="always")
def _insert(order: np.ndarray, start: int, end: int, node: int, cost: np.ndarray) -> None:
    while end > start and (cost[order[end - 1]], order[end - 1]) > (cost[node], node):
        order[end] = order[end - 1]
        end -= 1
    order[end] = node


@jit()
def _ends(cost: np.ndarray, parent: np.ndarray, nodes: np.ndarray, baseline: float) -> np.ndarray:
    """On the path to each of `nodes`, the node that is `baseline` from its start, and that from its end."""
    ends = np.empty((2, len(nodes)), np.int64)
    for k, node in enumerate(nodes):
        lead = last = node
        while parent[lead] != lead and cost[parent[lead]] >= baseline:
            lead = parent[lead]
        while parent[last] != last and cost[node] - cost[last] < baseline:
            last = parent[last]
        ends[0, k], ends[1, k] = lead, last
    return ends
