"""What `Extrapolator.predict` returns."""

from dataclasses import dataclass

from im2pano3d_ros.networks.panorama import Panorama
from im2pano3d_ros.planning.results import NextView, Occupancy


@dataclass(frozen=True, eq=False)
class Prediction(Panorama):
    """The whole room, and what follows from it for a robot."""

    stamp: float
    """Of the newest frame in it."""
    occupancy: Occupancy
    next_view: NextView | None
    """None when nothing is worth a look; `no_view_reason` then says why."""
    no_view_reason: str
