"""What `Extrapolator.predict` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from im2pano3d_ros.frozen import read_only
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.floor_plan.result import BuildingPlan, FloorPlan
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.costmap_mask import costmap_mask
from im2pano3d_ros.planning.layout.result import Layout
from im2pano3d_ros.planning.layout.tracing import trace_layout
from im2pano3d_ros.planning.objects import search
from im2pano3d_ros.planning.objects.results import Place, RoomObject
from im2pano3d_ros.planning.occupancy import predict_occupancy
from im2pano3d_ros.planning.results import NextView, Occupancy
from im2pano3d_ros.planning.roadmap.reachable import Reachable
from im2pano3d_ros.settings.planning import PlanningSettings


class PredictedBuilding:
    """The results whose cost grows with the building. Each is made when it is first read."""

    def __init__(
        self,
        snapshot: Snapshot,
        floor_plan: FloorPlan,
        whole_building: Callable[[], BuildingPlan],
        slam_map: Grid | None,
        settings: PlanningSettings,
    ) -> None:
        self._whole_building = whole_building
        self._snapshot, self._floor_plan, self._slam_map, self._settings = (
            snapshot,
            floor_plan,
            slam_map,
            settings,
        )

    @cached_property
    def occupancy(self) -> Occupancy:
        return read_only(predict_occupancy(self._snapshot, self._floor_plan))

    @cached_property
    def costmap_mask(self) -> Grid:
        return read_only(costmap_mask(self.occupancy, self._slam_map, self._settings.mask_inflation_radius))

    @cached_property
    def layout(self) -> Layout:
        return trace_layout(self._whole_building())


@dataclass(frozen=True, eq=False)
class Prediction(Panorama):
    """The room and the building, and what follows from it for a robot."""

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
    _building: PredictedBuilding

    @property
    def occupancy(self) -> Occupancy:
        """The whole observed grid, with the floor plan where nothing was observed."""
        return self._building.occupancy

    @property
    def costmap_mask(self) -> Grid:
        """The values of `~/costmap_mask`: in the SLAM map's layout if there is one, else in `occupancy`'s."""
        return self._building.costmap_mask

    @property
    def layout(self) -> Layout:
        """Straight walls, doors and typed rooms, for all that has been mapped and the rooms predicted round it."""
        return self._building.layout

    def heat_map(self, name: str | int) -> np.ndarray:
        """(256, 640) the chance that each pixel shows a class, such as "bed"."""
        return search.heat_map(self, name)

    def where(self, name: str | int) -> Place:
        """Where a class, such as "bed", is most likely to be."""
        return search.likeliest_place(self, self.objects, name, self.reachable.approach)
