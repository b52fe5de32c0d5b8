"""Keeping people out of the room, in the frames that name them and in those between."""

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from im2pano3d_ros.classes import PERSON, UNLABELLED
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.depth.subsample import stride_for
from im2pano3d_ros.networks.segmentation.shapes import nearest, world_points

_GRID = 48, 64
_BODY_M, _WALKING_M_S, _FURTHEST_M = 0.3, 1.5, 2.0
_MEMORY_S = 5.0


class People:
    """Where one frame's labels put people."""

    def __init__(self, frame: Frame, mask: np.ndarray) -> None:
        self._stamp = frame.stamp
        xy = world_points(frame, _GRID)[nearest(mask, _GRID), :2]
        self._places = KDTree(np.unique(xy[np.isfinite(xy[:, 0])].round(1), axis=0))

    def are_recent(self, stamp: float) -> bool:
        return abs(stamp - self._stamp) < _MEMORY_S

    def labels_for(self, frame: Frame, may_have_walked: bool) -> np.ndarray:
        """PERSON on every pixel of an unlabelled frame that one of them could be at."""
        walked_m = _WALKING_M_S * abs(frame.stamp - self._stamp) if may_have_walked else 0.0
        xy = world_points(frame, _GRID)[..., :2]
        near, measured = np.zeros(_GRID, bool), np.isfinite(xy[..., 0])
        reach_m = min(_BODY_M + walked_m, _FURTHEST_M)
        near[measured] = np.isfinite(self._places.query(xy[measured], distance_upper_bound=reach_m)[0])
        return nearest(only_people(maximum_filter(near, 3)), frame.depth.shape)


def with_margin(frame: Frame, mask: np.ndarray) -> np.ndarray:
    """Fusion takes depth from a block of pixels, but the label from only one of them."""
    return maximum_filter(mask, 2 * stride_for(mask.shape, frame.intrinsics) + 1)


def only_people(mask: np.ndarray) -> np.ndarray:
    return np.where(mask, np.uint8(PERSON), np.uint8(UNLABELLED))
