"""The robot's shortest paths over the roadmap."""

import numpy as np

from im2pano3d_ros.planning.roadmap.clearance import way_out
from im2pano3d_ros.planning.roadmap.roadmap import Roadmap


class Routes:
    """From `here`, up to `horizon_m` long. `squeeze` is that of `way_out`. They last until the next update."""

    def __init__(self, roadmap: Roadmap, here: np.ndarray, horizon_m: float, squeeze: bool = False) -> None:
        self._graph, self.squeeze = roadmap.graph, squeeze
        first = np.unique(self._graph.nodes_at(way_out(roadmap.grid, here, roadmap.clearance, squeeze)))
        first = first[first >= 0]
        self.paths = self._graph.paths_from(first, np.hypot(*(self._graph.places(first) - here).T), horizon_m)
        places = self._graph.places(self.paths.reached)
        can_stop = roadmap.can_stop_at(places)
        self.nodes = self.paths.reached[can_stop]
        """Those at which the robot can stop, nearest first."""
        self.stops = places[can_stop]
        """(N, 2) x and y of `nodes`."""
        self.stops_m = self.paths.cost[self.nodes] * roadmap.grid.resolution
        """The length of the path to each."""

    def distance_m(self, points: np.ndarray) -> np.ndarray:
        """The length of the path to each (x, y), to within a square; infinite where there is none."""
        nodes = self._graph.nodes_at(points)
        return np.where(nodes >= 0, self.paths.cost[nodes] * self._graph.pieces.resolution, np.inf)


def one_per_square(
    points: np.ndarray, side_m: np.ndarray | float, penalty: np.ndarray | float = 0
) -> np.ndarray:
    """Rising indices that thin (N, 2) points to one in each square of a lattice that is fixed in their frame.

    The most central is kept, unless its `penalty`, in squares, puts it behind another.
    """
    scaled = points / np.reshape(side_m, (-1, 1))
    squares = np.floor(scaled)
    order = np.argsort(np.hypot(*(scaled - squares - 0.5).T) + penalty, kind="stable")
    # Complex numbers make one sortable key of a square's place and size.
    keys = squares[:, 0] + 1j * (squares[:, 1] + np.divide(side_m, 1 + np.asarray(side_m)))
    return np.sort(order[np.unique(keys[order], return_index=True)[1]])
