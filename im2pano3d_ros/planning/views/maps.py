"""What is worked out from the observed grid and kept between calls, so that the cost follows what has changed."""

import numpy as np

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.roadmap.clearance import Clearance
from im2pano3d_ros.planning.roadmap.graph import PIECES
from im2pano3d_ros.planning.roadmap.roadmap import Roadmap
from im2pano3d_ros.planning.views.cameras import FieldOfView, fields_of_view
from im2pano3d_ros.planning.views.visibility import Visibility
from im2pano3d_ros.settings.planning import PlanningSettings


class PlannerMaps:
    def __init__(self) -> None:
        self.roadmap = Roadmap()
        self.visibility = Visibility(self.roadmap.grid)
        self.cameras: list[FieldOfView] = []
        self.exhausted = np.zeros(0, bool)
        """For each node: no view from it shows enough. That holds until something changes in range of it."""
        self._least_gain = 0.0

    def update(self, snapshot: Snapshot, radius_m: float, config: PlanningSettings) -> None:
        """Read the grid within `radius_m` of the robot; or all of it, if it has outgrown what was read before."""
        near = snapshot.near(radius_m) if radius_m < np.inf else snapshot
        clearance, cameras = (
            Clearance.of(config, near.grid.resolution),
            fields_of_view(near.mounts, config.robot_height),
        )
        if is_new := not self.roadmap.holds(near.grid, clearance):
            self.roadmap.lay_out((near := snapshot).grid, clearance)
            self.visibility = Visibility(self.roadmap.grid)
        # Mounts are measured, and so are never quite the same twice.
        same_cameras = len(cameras) == len(self.cameras) and np.allclose(cameras, self.cameras, 0, 0.05)
        if is_new or not same_cameras or config.min_view_gain != self._least_gain:
            self.cameras, self._least_gain = cameras, config.min_view_gain
            self.exhausted = np.zeros(len(self.roadmap.graph.lattice.links), bool)
        for box in self.roadmap.update(near.grid, near.floor_seen, snapshot.trail):
            self._refresh(self.roadmap.grid, box)

    def _refresh(self, grid: Grid, box: np.ndarray) -> None:
        self.visibility.update(grid, box)
        graph = self.roadmap.graph
        reach = round(self.cameras[0].far_m / grid.resolution) + graph.side
        (x0, y0), (x1, y1) = np.maximum(box + np.array([[-reach], [reach]]), 0) // graph.side
        self.exhausted.reshape(*graph.shape, PIECES)[y0 : y1 + 1, x0 : x1 + 1] = False
