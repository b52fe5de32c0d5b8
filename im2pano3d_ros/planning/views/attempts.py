"""What has been tried, so that it is not tried for ever."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Anchors
from im2pano3d_ros.planning.anchored import AnchoredPoints

ARRIVED_M, ARRIVED_RAD = 0.3, 0.3
"""A little more than Nav2's default goal tolerances."""

_AVOID_M = 0.6
_AVOID_S = 300.0
"""Doors open and people move on, so a place that could not be reached gets another chance."""


class Attempts:
    def __init__(self) -> None:
        self.looks = AnchoredPoints(2000)
        """Views that were taken, with their yaw."""
        self.blind_spots = AnchoredPoints()
        """Cells that stayed unknown when looked at, with their distance from the camera."""
        self.blockers = AnchoredPoints()
        """Unknown cells that closed a way, and were looked at."""
        self.rejected = AnchoredPoints()
        """Places that the navigator said it cannot reach."""
        self.stalled = AnchoredPoints()
        """Places that the robot got no closer to."""
        self.visited_objects: set[int] = set()
        """The ids of the sought objects that the robot has gone to."""

    def expire(self, stamp: float) -> None:
        self.rejected.expire(stamp, _AVOID_S)
        self.stalled.expire(stamp, _AVOID_S)

    def avoided(self, places: np.ndarray, anchors: Anchors) -> np.ndarray:
        return near_any(places, np.vstack([self.rejected.points(anchors), self.stalled.points(anchors)]))

    def taken(self, places: np.ndarray, yaws: np.ndarray, anchors: Anchors) -> np.ndarray:
        """(places, yaws) whether each view was taken already."""
        taken, (looked_from, looked_to) = np.zeros((len(places), len(yaws)), bool), self.looks.poses(anchors)
        place, look = np.nonzero(cdist(places, looked_from) <= ARRIVED_M)
        np.logical_or.at(taken, place, np.abs(wrap(yaws - looked_to[look, None])) <= ARRIVED_RAD)
        return taken


def is_at(position: np.ndarray, yaw: float, other_position: np.ndarray, other_yaw: float) -> bool:
    return math.dist(position, other_position) <= ARRIVED_M and abs(wrap(yaw - other_yaw)) <= ARRIVED_RAD


def near_any(places: np.ndarray, avoided: np.ndarray) -> np.ndarray:
    """Whether each place is too close to one that is avoided."""
    return (cdist(places, avoided) < _AVOID_M).any(axis=1)
