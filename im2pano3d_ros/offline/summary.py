"""What a report shows. It is plain enough to be filled from the node's topics as well as from a Prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.planning.results import NextView, Occupancy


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
