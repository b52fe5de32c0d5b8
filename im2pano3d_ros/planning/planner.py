"""Planning, as the pipeline calls it."""

import numpy as np

from im2pano3d_ros.mapping.snapshot import OCCUPIED, UNKNOWN, Snapshot
from im2pano3d_ros.networks.panorama import Panorama
from im2pano3d_ros.planning.results import Occupancy, Plan
from im2pano3d_ros.settings.planning import PlanningSettings


class Planner:
    """Call `plan` from one thread at a time. `config` may be replaced between calls."""

    def __init__(self, config: PlanningSettings) -> None:
        self.config = config

    def plan(self, snapshot: Snapshot, panorama: Panorama) -> Plan:
        grid = snapshot.grid
        observed = grid.cells != UNKNOWN
        probability = np.where(observed, grid.cells == OCCUPIED, np.nan).astype(np.float32)
        return Plan(Occupancy(probability, observed, grid.origin, grid.resolution), None, "not written yet")
