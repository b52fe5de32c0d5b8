"""Dijkstra's search, over the roadmap or over the cells of a raster."""

import math
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.grid import Grid, cell_of, center_of

NO_WEIGHTS = np.empty(0, np.float32)


class LatticeGraph(NamedTuple):
    """A graph on a raster of squares, with the same number of nodes in each. Nodes are numbered row after row."""

    cells: np.ndarray
    """(nodes, 2) int32 column and row of the cell in which each stands."""
    links: np.ndarray
    """(nodes,) int32, with a bit for each of `steps` that leads to a neighbour."""
    steps: np.ndarray
    """From the first node of a square to each node of the 3 x 3 squares round it."""


class Paths(NamedTuple):
    cost: np.ndarray
    """For each node, in cells; infinite where it was not reached."""
    parent: np.ndarray
    """The node before each reached one. A source is its own parent."""
    reached: np.ndarray
    """The nodes that were reached, cheapest first to within one cell."""
    cut_short: bool
    """Whether the search stopped at its limit with nodes left."""


def lattice_steps(width: int, nodes_per_square: int) -> np.ndarray:
    squares = (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
    return (squares[:, None] * nodes_per_square + np.arange(nodes_per_square)).ravel()


def cheapest_path(weights: Grid, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """(N, 2) centres of the cells from `start` to `goal`; none if there is no way.

    A step costs its length times the weight of the cell that it enters: at least 1, and infinite to block it.
    """
    padded, ends = np.pad(weights.cells, 1, constant_values=np.inf), cell_of(weights, np.array([start, goal]))
    if not ((ends >= 0) & (ends < weights.cells.shape[::-1])).all():
        return np.empty((0, 2))
    cells = np.empty((*padded.shape, 2), np.int32)
    cells[..., 0], cells[..., 1] = np.arange(padded.shape[1]), np.arange(len(padded))[:, None]
    width, all_but_itself = padded.shape[1], np.full(padded.size, 0b111_101_111, np.int32)
    lattice = LatticeGraph(cells.reshape(-1, 2), all_but_itself, lattice_steps(width, 1))
    first, last = (ends + 1) @ np.array([1, width])
    paths = search(lattice, padded.astype(np.float32).ravel(), np.array([first]), np.zeros(1), math.inf, last)
    if paths.cost[last] == math.inf:
        return np.empty((0, 2))
    nodes = [last]
    while nodes[-1] != first:
        nodes.append(paths.parent[nodes[-1]])
    return center_of(weights, lattice.cells[nodes[::-1]] - 1)


@jit()
def search(
    lattice: LatticeGraph,
    weights: np.ndarray,
    sources: np.ndarray,
    costs: np.ndarray,
    limit: float,
    target: int,
) -> Paths:
    """Paths from `sources`, which start at `costs`, up to a cost of `limit` or until `target` (or -1) is reached.

    No link costs less than 1, so all open nodes within 1 of the cheapest are final, and no heap is needed.
    """
    cells, links, steps = lattice
    per_square = len(steps) // 9
    cost, parent = np.full(len(links), np.inf, np.float32), np.empty(len(links), np.int32)
    reached, waiting = np.empty_like(parent), np.empty_like(parent)
    done, count, final_below, cut_short = 0, 0, 0, False
    for k, node in enumerate(sources):
        if cost[node] == np.inf:
            waiting[count], count = node, count + 1
        cost[node], parent[node] = min(cost[node], costs[k]), node
    while count and (target < 0 or cost[target] >= final_below):
        start, kept, final_below = done, 0, final_below + 1
        for k in range(count):
            if cost[waiting[k]] < final_below:
                reached[done], done = waiting[k], done + 1
            else:
                waiting[kept], kept = waiting[k], kept + 1
        count = kept
        for k in range(start, done):
            node = reached[k]
            first = node - node % per_square
            for bit in range(len(steps)):
                near = first + steps[bit]
                if not links[node] >> bit & 1 or cost[near] < final_below:
                    continue
                dx, dy = cells[near, 0] - cells[node, 0], cells[near, 1] - cells[node, 1]
                length = math.sqrt(np.float32(dx * dx + dy * dy))
                total = cost[node] + (length * weights[near] if len(weights) else length)
                if total > limit:
                    cut_short |= cost[near] == np.inf
                elif total < cost[near]:
                    if cost[near] == np.inf:
                        waiting[count], count = near, count + 1
                    cost[near], parent[near] = total, node
    return Paths(cost, parent, reached[:done], cut_short)
