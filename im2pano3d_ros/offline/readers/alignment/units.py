"""The unit of a folder's depth and the convention of its poses, from how the two agree."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import BODY_FROM_OPTICAL
from im2pano3d_ros.offline.readers.alignment.reprojection import (
    Pair,
    is_clearly_better,
    rays_of,
    reprojection_errors,
    typical_error,
)

OPENGL_FROM_OPTICAL = np.diag([1.0, -1, -1, 1])
CONVENTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "": lambda poses: poses,
    "those of an OpenGL camera (y up, z back)": lambda poses: poses @ OPENGL_FROM_OPTICAL,
    "those of a body frame (x forward, z up)": lambda poses: poses @ BODY_FROM_OPTICAL,
    "camera from world": np.linalg.inv,
}
"""How each kind of pose becomes world from optical frame."""

# In units a metre: millimetres, TUM's and metres; then Replica's, the L515's, the D405's, KITTI's and centimetres.
_COMMON, _RARE = (1000.0, 5000.0, 1.0), (6553.5, 4000.0, 10000.0, 256.0, 100.0)
_MEDIAN_DEPTHS_M = np.geomspace(0.1, 40, 64)
"""That a camera may see. They give the scales that are tried besides the usual ones."""
_INDOOR_MEDIAN_M = 8.0
_POSE_SCALE_ERROR = 1.2
"""Odometry's metre may be this far off."""


def find_convention(pairs: Sequence[Pair]) -> str:
    """A key of `CONVENTIONS`. It is empty, for the poses as they are, unless another is clearly better."""
    scales = _COMMON + _RARE
    errors = {}
    for name, convert in CONVENTIONS.items():
        moved = [
            (replace(one, pose=convert(one.pose)), replace(other, pose=convert(other.pose)))
            for one, other in pairs
        ]
        errors[name] = reprojection_errors(moved, scales)
    best = {name: min(rows, key=typical_error) for name, rows in errors.items()}
    name = min(best, key=lambda name: typical_error(best[name]))
    return name if all(is_clearly_better(best[name], row) for row in errors[""]) else ""


def find_units(frames: Sequence[Frame], pairs: Sequence[Pair], stated: float | None) -> float:
    """Units a metre: those that the format states, unless the motion rules them out.

    Raises an InputError if nothing tells, or if the motion fits no usual unit.
    """
    readings = np.concatenate([frame.depth[np.isfinite(frame.depth)] for frame in frames])
    if not len(readings):
        raise InputError("the depth images hold no readings")
    median = float(np.median(readings))
    groups = [(stated,), _COMMON] if stated else [_COMMON, _RARE]
    usual = [units for group in groups for units in group]
    scales = [*usual, *(median / _MEDIAN_DEPTHS_M).tolist()]
    errors = dict(zip(scales, reprojection_errors(pairs, scales), strict=True))

    def is_possible(units: float) -> bool:
        distant = [other for other in scales if max(other / units, units / other) > _POSE_SCALE_ERROR]
        return _MEDIAN_DEPTHS_M[0] < median / units < _MEDIAN_DEPTHS_M[-1] and not any(
            is_clearly_better(errors[other], errors[units]) for other in distant
        )

    possible = next(filter(None, (list(filter(is_possible, group)) for group in groups)), [])
    if not possible:
        best = min(scales, key=lambda units: typical_error(errors[units]))
        fit = f" (it fits their motion at about {best:.2g} units a metre)" if pairs else ""
        raise InputError(
            f"the depth agrees with the poses in no usual unit{fit}. Poses must be in metres, which those from "
            "images alone are not; if they are, set depth_scale to the metres in one unit of depth"
        )
    if len(possible) > 1:
        possible = [units for units in possible if _has_floor_at_zero(frames, units)] or [
            units for units in possible if median / units < _INDOOR_MEDIAN_M
        ]
    if len(possible) != 1:
        raise InputError(
            "the folder does not say what unit its depth is in, and the camera moves too little to tell; "
            "set depth_scale to 0.001 for millimetres, or to 0.0002 for TUM's 5000 a metre"
        )
    return possible[0]


def _has_floor_at_zero(frames: Sequence[Frame], units: float) -> bool:
    """Whether the lowest surface is a plane at z = 0, well below the camera, as in a simulator's world."""
    heights = np.concatenate(
        [(rays_of(each) @ each.pose[2, :3] * each.depth / units + each.pose[2, 3]).ravel() for each in frames]
    )
    lowest = np.nanpercentile(heights, [1, 4])
    return min(frame.pose[2, 3] for frame in frames) > 0.15 and bool((np.abs(lowest) < 0.03).all())
