"""How well two depth images agree once one is moved into the other's camera. It tests units and conventions."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import map_coordinates

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import inverse

Pair = tuple[Frame, Frame]

GOOD_FIT = 0.03
"""A typical relative error in depth below which poses and depth can be said to agree."""
_CLEARLY_BETTER = 1.3
"""The ratio of two typical errors that tells a right explanation from a wrong one."""
_NOISE, _OUTLIER = 0.001, 0.1
"""Relative errors are not told apart below the first, or above the second."""
_LEAST_OVERLAP = 0.05


def thinned(frame: Frame, rows: int = 120) -> Frame:
    """Only the depth, in about `rows` rows, and NaN where there is no reading."""
    step = max(len(frame.depth) // rows, 1)
    depth = frame.depth[::step, ::step]
    depth = np.where((depth > 0) & (depth < np.inf), depth, np.nan).astype(np.float32)
    return Frame(depth, frame.intrinsics / [[step], [step], [1]], frame.pose)


def rays_of(frame: Frame) -> np.ndarray:
    """(H, W, 3) each pixel's ray in the optical frame, with a z of 1."""
    rows, columns = np.indices(frame.depth.shape)
    return np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(frame.intrinsics).T


def reprojection_errors(pairs: Sequence[Pair], units_per_metre: Sequence[float] = (1.0,)) -> np.ndarray:
    """(scales, points) the log of the relative error in depth; NaN where the second image does not show a point.

    The frames are `thinned`, and their depth is in any unit.
    """
    errors = [np.empty((len(units_per_metre), 0))]
    for first, second in pairs:
        sparse, motion = thinned(first, 24), inverse(second.pose) @ first.pose
        points = (rays_of(sparse) * sparse.depth[..., None])[np.isfinite(sparse.depth)] @ motion[:3, :3].T
        moved = points + np.multiply.outer(units_per_metre, motion[:3, 3])[:, None]
        x, y, z = np.moveaxis(moved @ second.intrinsics.T, 2, 0)
        z = np.where(z > 0, z, np.nan)
        pixels = np.nan_to_num([y / z, x / z], nan=-1).clip(-1, 1e5)
        seen = map_coordinates(second.depth, pixels, order=1, cval=np.nan)
        errors.append(np.log(np.minimum(np.abs(z / seen - 1), _OUTLIER) + _NOISE))
    return np.hstack(errors)


def typical_error(errors: np.ndarray) -> float:
    """The geometric mean of one row of `reprojection_errors`; infinite if the images hardly overlap."""
    seen = errors[np.isfinite(errors)]
    return float(np.exp(seen.mean())) if len(seen) > _LEAST_OVERLAP * len(errors) else np.inf


def is_clearly_better(errors: np.ndarray, rival: np.ndarray) -> bool:
    """Whether one explanation fits well and rules out another.

    They are compared on the points that both show, or else the one with less motion would win by its overlap.
    """
    if typical_error(errors) > GOOD_FIT:
        return False
    ratio = typical_error(rival - errors)
    return ratio > _CLEARLY_BETTER if ratio < np.inf else typical_error(rival) > GOOD_FIT
