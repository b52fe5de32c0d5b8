"""Which grid a place belongs in, by its height. A grid can hold ramps, but not one floor above another."""

import math

import numpy as np

from im2pano3d_ros.mapping.grid.nodes import SET_ASIDE

HEADROOM_M = 1.8
"""Two floors with less between them are parts of one storey."""
_STEEPEST_RAMP = 0.15
_SILL_M = 0.04


def lift_m(start: np.ndarray, end: np.ndarray) -> float:
    """The difference in height of two (x, y, z) points if the way between them is mostly up or down, else 0."""
    rise_m = abs(float(end[2] - start[2]))
    return rise_m if rise_m > math.dist(start[:2], end[:2]) else 0.0


def is_on_storey(nodes: np.ndarray, grid: int, position: np.ndarray) -> bool:
    """Whether a new node may stand for its grid's height: it is not in a lift, on stairs or on their landing."""
    if len(nodes) and _rise_m(nodes["position"][-1:], position)[0] > _SILL_M:
        return False
    return bool((_rise_m(_places(nodes, grid), position) < HEADROOM_M / 2).all())


def grids_at(nodes: np.ndarray, position: np.ndarray) -> list[int]:
    """The grids that could hold a point on the floor, those with the most nodes at its height first."""
    level = nodes["on_storey"] & (np.abs(nodes["position"][:, 2] - position[2]) < HEADROOM_M)
    grids, counts = np.unique(nodes["grid"][level & (nodes["grid"] != SET_ASIDE)], return_counts=True)
    return [
        grid
        for grid in grids[np.argsort(-counts, kind="stable")].tolist()
        if _rise_m(_places(nodes, grid), position).max() < HEADROOM_M
    ]


def choose_grid(nodes: np.ndarray, grid: int, position: np.ndarray) -> int | None:
    """`grid` if it can hold a point on the floor, or else another that can. None calls for a new one."""
    fitting = grids_at(nodes, position)
    if grid in fitting or not (fitting or len(_places(nodes, grid))):
        return grid
    return fitting[0] if fitting else None


def _places(nodes: np.ndarray, grid: int) -> np.ndarray:
    return nodes["position"][nodes["on_storey"] & (nodes["grid"] == grid)]


def _rise_m(places: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The difference in height from each place that no ramp could make up."""
    x, y, z = (places - position).T
    return np.abs(z) - _STEEPEST_RAMP * np.hypot(x, y)
