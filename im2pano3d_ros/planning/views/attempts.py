"""What has been tried, so that it is not tried for ever."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.planning.notes import Notes

ARRIVED_M, ARRIVED_RAD = 0.3, 0.3
"""A little more than Nav2's default goal tolerances."""

_AVOID_M = 0.6
_AVOID_S = 300.0
"""Doors open and people move on, so a place that could not be reached gets another chance."""


@dataclass
class Goal:
    """The view that the robot is on its way to."""

    position: np.ndarray
    yaw: float
    peeking: bool
    stamp: float
    """When the pose was noted."""
    least_seconds: float
    progress_stamp: float
    version: int


class Attempts:
    def __init__(self) -> None:
        self.looks = Notes()
        """Views that were taken, with their yaw."""
        self.blind_spots = Notes()
        """Cells that a look did not resolve, with their distance from it."""
        self.peeks = Notes()
        """Places from which the robot looked at what blocked its way."""
        self.rejected = Notes()
        """Places that the navigator said it cannot reach."""
        self.stalled = Notes()
        """Places that the robot got no closer to."""

    def expire(self, stamp: float) -> None:
        self.rejected.forget_before(stamp - _AVOID_S)
        self.stalled.forget_before(stamp - _AVOID_S)

    def taken(self, places: np.ndarray, yaws: np.ndarray, anchors: Anchors) -> np.ndarray:
        """(places, yaws) whether each view was taken already."""
        taken = np.zeros((len(places), len(yaws)), bool)
        place, look = np.nonzero(cdist(places, self.looks.points(anchors)) <= ARRIVED_M)
        turn = wrap(yaws - self.looks.yaws(anchors)[look, None])
        np.logical_or.at(taken, place, np.abs(turn) <= ARRIVED_RAD)
        return taken


def is_at(position: np.ndarray, yaw: float, other_position: np.ndarray, other_yaw: float) -> bool:
    return math.dist(position, other_position) <= ARRIVED_M and abs(wrap(yaw - other_yaw)) <= ARRIVED_RAD


def near_any(places: np.ndarray, avoided: np.ndarray) -> np.ndarray:
    """Whether each place is too close to one that is avoided."""
    return (cdist(places, avoided) < _AVOID_M).any(axis=1)
