"""What `Extrapolator.predict` returns."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.networks.floor_plan.result import FloorPlan
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.objects import search
from im2pano3d_ros.planning.objects.results import Place, RoomObject
from im2pano3d_ros.planning.results import NextView, Occupancy


@dataclass(frozen=True, eq=False)
class Prediction(Panorama):
    """The whole room, and what follows from it for a robot."""

    stamp: float
    """Of the newest frame in it."""
    floor_plan: FloorPlan
    """The building round the robot, as the floor-plan network predicts it."""
    floor_z: float
    """The floor's height under the robot."""
    occupancy: Occupancy
    next_view: NextView | None
    """None when nothing is worth a look; `no_view_reason` then says why."""
    no_view_reason: str
    objects: tuple[RoomObject, ...]
    """Boxes round what is seen, predicted or remembered, in order of id."""

    def heat_map(self, name: str | int) -> np.ndarray:
        """(256, 640) the chance that each pixel shows a class, such as "bed"."""
        return search.heat_map(self, name)

    def where(self, name: str | int) -> Place:
        """Where a class, such as "bed", is most likely to be."""
        return search.likeliest_place(self, self.objects, name)
