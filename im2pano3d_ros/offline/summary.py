"""What a report shows. It can be filled from the node's topics as well as from a Prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from im2pano3d_ros.offline.colorings import PICTURES
from im2pano3d_ros.planning.results import NextView, Occupancy
from im2pano3d_ros.prediction import Prediction


class Cloud(NamedTuple):
    points: np.ndarray
    """(N, 3)"""
    colors: np.ndarray
    """(N, 3) uint8; 0 where no colour was seen."""
    labels: np.ndarray
    """(N,) uint8."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary:
    title: str
    pictures: Mapping[str, np.ndarray]
    """An (H, W, 3) uint8 panorama under each name in `colorings.PICTURES`."""
    observed: np.ndarray
    """(H, W) bool: which of their pixels were measured."""
    observed_cloud: Cloud
    predicted_cloud: Cloud
    """Only what was not observed."""
    occupancy: Occupancy
    path: np.ndarray
    """(N, 2) where the robot went, in the frame of the rest."""
    next_view: NextView | None
    facts: Mapping[str, str]
    """The run's counts and timings, as rows of a table."""
    notes: Sequence[str] = ()
    """Warnings, a sentence each."""

    @classmethod
    def of_prediction(cls, prediction: Prediction, **about_the_run: Any) -> "Summary":
        """`about_the_run` is the title, path, facts and notes."""

        def cloud(pixels: np.ndarray) -> Cloud:
            return Cloud(prediction.points[pixels], prediction.colors[pixels], prediction.labels[pixels])

        return cls(
            pictures={name: paint(prediction) for name, paint in PICTURES.items()},
            observed=prediction.observed,
            observed_cloud=cloud(prediction.observed),
            predicted_cloud=cloud(~prediction.observed),
            occupancy=prediction.occupancy,
            next_view=prediction.next_view,
            **about_the_run,
        )
