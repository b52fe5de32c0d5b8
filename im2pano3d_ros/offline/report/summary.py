"""What a report shows. It can be filled from the node's topics as well as from Predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from im2pano3d_ros.display.colorings import PICTURES, probabilities_picture, ranges
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.display.meshes import Surface
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.offline.hindsight import Hindsight
from im2pano3d_ros.planning.layout.result import Layout
from im2pano3d_ros.planning.objects.results import OBJECT_LABELS, Place, RoomObject
from im2pano3d_ros.planning.results import NextView, Occupancy
from im2pano3d_ros.prediction import Prediction

_MOMENTS = 8
_CLOSEST_S = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Moment:
    """One stop of the time slider. Fields that a Prediction has too mean the same."""

    stamp: float
    center: np.ndarray
    floor_z: float
    range_m: np.ndarray
    """(H, W) along each ray of the panorama."""
    observed: np.ndarray
    labels: np.ndarray
    error: np.ndarray
    pictures: Mapping[str, np.ndarray]
    """An (H, W, 3) uint8 panorama under each name in `colorings.PICTURES`."""
    heat_maps: np.ndarray
    """As `colorings.probabilities_picture` draws them."""
    hidden: Hidden | None
    """None where completion is off."""
    occupancy: Occupancy
    next_view: NextView | None
    no_view_reason: str
    objects: Sequence[RoomObject]
    places: Sequence[Place]
    room_type: np.ndarray
    layout: Layout = field(default_factory=Layout)
    path: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """(N, 2) where the robot has been, in the frame of the rest."""
    elapsed_s: float = 0.0
    """Since the run began."""
    camera: np.ndarray | None = None
    """(H, W, 3) uint8: the camera's newest frame."""
    final_from_then: np.ndarray = field(default_factory=lambda: np.eye(4))
    """How loop closures had moved this moment's frame by the end of the run."""

    @property
    def points(self) -> np.ndarray:
        return self.center + skybox.rays() * self.range_m[..., None]

    @classmethod
    def of(cls, prediction: Prediction, volume: Volume | None) -> "Moment":
        return cls(
            **{
                name: getattr(prediction, name)
                for name in cls.__dataclass_fields__
                if name in dir(prediction)
            },
            range_m=ranges(prediction.points, prediction.center),
            pictures={name: paint(prediction) for name, paint in PICTURES.items()},
            heat_maps=probabilities_picture(prediction),
            hidden=Hidden.of(volume) if volume else None,
            places=[prediction.where(label) for label in OBJECT_LABELS],
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary:
    title: str
    moments: Sequence[Moment]
    """In order of time; the last is the result."""
    surface: Surface | None = None
    """The whole run's mesh, if one was made."""
    hindsight: Hindsight | None = None
    """None where there were no frames to score."""
    facts: Mapping[str, str]
    """The run's counts and timings, as rows of a table."""
    notes: Sequence[str] = ()
    """Warnings, a sentence each."""


def moment_spacing_s(duration_s: float) -> float:
    """A run of any length gets a few moments, so that its report stays small."""
    return max(duration_s / _MOMENTS, _CLOSEST_S)
