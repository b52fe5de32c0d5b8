"""What the choice of a view keeps between calls, so that its cost follows what has changed."""

import numpy as np

from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.roadmap.clearance import Clearance
from im2pano3d_ros.planning.roadmap.graph import PIECES, Roadmap
from im2pano3d_ros.planning.roadmap.routes import Routes
from im2pano3d_ros.planning.views.attempts import ARRIVED_M
from im2pano3d_ros.planning.views.gain import Cameras, Visibility
from im2pano3d_ros.settings.planning import PlanningSettings

_NEAR_M = 4.0
"""Beyond this, one place in each 2 x 2 squares is enough."""


class Survey:
    """For one layout of grid and one clearance."""

    def __init__(self, snapshot: Snapshot, config: PlanningSettings) -> None:
        self.roadmap = Roadmap(snapshot.grid, Clearance.of(config, snapshot.grid.resolution))
        self.visibility = Visibility(snapshot.grid)
        self.cameras = Cameras(snapshot.mounts, config.robot_height)
        self._spent = np.zeros(len(self.roadmap.graph.links), bool)
        self._least_gain, self._optics = config.min_view_gain, _optics(snapshot)

    def fits(self, snapshot: Snapshot, config: PlanningSettings) -> bool:
        return self.roadmap.fits(snapshot.grid, Clearance.of(config, snapshot.grid.resolution))

    def update(self, snapshot: Snapshot, config: PlanningSettings, trail: np.ndarray) -> None:
        optics = _optics(snapshot)
        moved = optics.shape != self._optics.shape or not np.allclose(optics, self._optics, 0, 0.05)
        if moved or config.min_view_gain != self._least_gain:
            self.cameras = Cameras(snapshot.mounts, config.robot_height)
            self._least_gain, self._optics, self._spent[:] = config.min_view_gain, optics, False
        if (changed := self.roadmap.update(snapshot.grid, trail)) is None:
            return
        self.visibility.update(snapshot.grid, changed)
        graph, range_m = self.roadmap.graph, max(far for _, far in self.cameras.spans)
        reach = round(range_m / snapshot.grid.resolution) + graph.side
        (x0, y0), (x1, y1) = np.maximum(changed + np.array([[-reach], [reach]]), 0) // graph.side
        self._spent.reshape(-1, graph.width, PIECES)[y0 : y1 + 1, x0 : x1 + 1] = False

    def stops(self, routes: Routes, floor_seen: np.ndarray) -> np.ndarray:
        """The nodes at which the robot could stop, nearest first and thinning out with distance."""
        first, far = np.searchsorted(routes.distance_m(routes.nodes), [ARRIVED_M, _NEAR_M], side="right")
        return self.roadmap.stops(routes.nodes[first:], far - first, floor_seen)

    def spend(self, nodes: np.ndarray) -> None:
        """No view from these shows enough. That holds until something changes in range of them."""
        self._spent[nodes] = True

    def unspent(self, nodes: np.ndarray) -> np.ndarray:
        return nodes[~self._spent[nodes]]


def _optics(snapshot: Snapshot) -> np.ndarray:
    """The mounts, which are measured, and so are never quite the same twice."""
    return np.array(
        [
            (m.position[2], m.yaw, m.pitch, m.horizontal_fov, m.vertical_fov, m.max_range)
            for m in snapshot.mounts
        ]
    )
