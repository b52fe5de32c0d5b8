"""What is worked out from the observed grid and kept between calls, so that the cost follows what has changed."""

import numpy as np

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.notes import Trail
from im2pano3d_ros.planning.roadmap.clearance import Clearance
from im2pano3d_ros.planning.roadmap.graph import PIECES
from im2pano3d_ros.planning.roadmap.roadmap import Roadmap
from im2pano3d_ros.planning.views.cameras import Fan, fans_of
from im2pano3d_ros.planning.views.visibility import Visibility
from im2pano3d_ros.settings.planning import PlanningSettings


class Survey:
    def __init__(self) -> None:
        self.roadmap = Roadmap()
        self.visibility = Visibility(self.roadmap.grid)
        self.fans: list[Fan] = []
        self.trail = np.empty((0, 2))
        self.exhausted = np.zeros(0, bool)
        """For each node: no view from it shows enough. That holds until something changes in range of it."""
        self._trail, self._least_gain = Trail(), 0.0

    def update(self, snapshot: Snapshot, near: Snapshot, config: PlanningSettings) -> None:
        """Only `near`, a part of `snapshot`, is read, unless it lies outside all that was read before."""
        clearance, fans = (
            Clearance.of(config, near.grid.resolution),
            fans_of(near.mounts, config.robot_height),
        )
        self.trail = self._trail.up_to(snapshot)
        if is_new := not self.roadmap.holds(near.grid, clearance):
            self.roadmap.lay_out((near := snapshot).grid, clearance)
            self.visibility = Visibility(self.roadmap.grid)
        # Mounts are measured, and so are never quite the same twice.
        same_fans = len(fans) == len(self.fans) and np.allclose(fans, self.fans, 0, 0.05)
        if is_new or not same_fans or config.min_view_gain != self._least_gain:
            self.fans, self._least_gain = fans, config.min_view_gain
            self.exhausted = np.zeros(len(self.roadmap.graph.lattice.links), bool)
        for box in self.roadmap.update(near.grid, near.floor_seen, self.trail):
            self._refresh(self.roadmap.grid, box)

    def _refresh(self, grid: Grid, box: np.ndarray) -> None:
        self.visibility.update(grid, box)
        graph = self.roadmap.graph
        reach = round(self.fans[0].far_m / grid.resolution) + graph.side
        (x0, y0), (x1, y1) = np.maximum(box + np.array([[-reach], [reach]]), 0) // graph.side
        self.exhausted.reshape(*graph.shape, PIECES)[y0 : y1 + 1, x0 : x1 + 1] = False
