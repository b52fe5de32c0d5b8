"""What `Extrapolator.predict` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.objects import search
from im2pano3d_ros.planning.objects.results import Place, RoomObject
from im2pano3d_ros.planning.occupancy import predict_occupancy
from im2pano3d_ros.planning.results import NextView, Occupancy
from im2pano3d_ros.planning.roadmap.reachable import Reachable


@dataclass(frozen=True, eq=False)
class Prediction(Panorama):
    """The whole room, and what follows from it for a robot."""

    stamp: float
    """Of the newest frame in it."""
    floor_plan: FloorPlan
    """The building round the robot, as the floor-plan network predicts it."""
    floor_z: float
    """The floor's height under the robot."""
    next_view: NextView | None
    """None when nothing is worth a look; `no_view_reason` then says why."""
    no_view_reason: str
    objects: tuple[RoomObject, ...]
    """Boxes round what is seen, predicted or remembered, in order of id."""
    reachable: Reachable
    """Where the robot can stop, within 50 m of path."""
    _snapshot: Snapshot
    _mask_of: Callable[[Occupancy], Grid]

    @cached_property
    def occupancy(self) -> Occupancy:
        """The whole observed grid, with the floor plan where nothing was observed. It is drawn when first read."""
        return predict_occupancy(self._snapshot, self.floor_plan)

    @cached_property
    def costmap_mask(self) -> Grid:
        """The values of `~/costmap_mask`: in the SLAM map's layout if there is one, else in `occupancy`'s."""
        return self._mask_of(self.occupancy)

    def heat_map(self, name: str | int) -> np.ndarray:
        """(256, 640) the chance that each pixel shows a class, such as "bed"."""
        return search.heat_map(self, name)

    def where(self, name: str | int) -> Place:
        """Where a class, such as "bed", is most likely to be."""
        return search.likeliest_place(self, self.objects, name)
