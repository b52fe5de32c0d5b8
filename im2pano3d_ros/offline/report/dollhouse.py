"""The panorama as a surface of small quadrilaterals, with its top cut off so that one can look in."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.offline.report.summary import Moment

STRIDE = 2
CUT_M = 1.9
"""Above the floor."""
NONE, OBSERVED, PREDICTED = 0, 1, 2
GUESS_COLOR, HIDDEN_COLOR = (168, 132, 235), (52, 211, 190)
GROUND_COLOR = (92, 95, 104)
_GROUND_M, _SUNK_M = 8.0, 0.06
_NO_COLOR = (196, 192, 184)
_STEP = 0.16
"""Neighbours whose ranges differ by more than this share lie on different things."""
_TOP = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) / 2
_FACES = np.array([np.roll(side, turn, axis=1) for side in (_TOP, -_TOP[::-1]) for turn in range(3)])
"""(6, 4, 3) of a unit cube, anticlockwise from outside."""
_KEY = np.array([1e8, 1e4, 1])


class Dollhouse(NamedTuple):
    """Every STRIDE-th row and column. Quad [r, c] joins pixel [r, c] to those below it and to its right."""

    range_m: np.ndarray
    points: np.ndarray
    quads: np.ndarray
    """uint8: NONE, OBSERVED or PREDICTED."""


def rays() -> np.ndarray:
    return skybox.rays()[::STRIDE, ::STRIDE]


def corners(image: np.ndarray) -> np.ndarray:
    """(4, H, W, ...) the values round each quad, anticlockwise from the front. The last row has none."""
    below = np.roll(image, -1, axis=0)
    return np.stack([image, below, np.roll(below, -1, axis=1), np.roll(image, -1, axis=1)])


def build(moment: Moment) -> Dollhouse:
    range_m, observed, labels = (
        image[::STRIDE, ::STRIDE] for image in (moment.range_m, moment.observed, moment.labels)
    )
    points = moment.center + rays() * range_m[..., None]
    ranges, heights = corners(range_m), corners(points[..., 2]) - moment.floor_z
    # A floor is seen at such a slant that its neighbours always differ.
    joined = (np.ptp(ranges, axis=0) < _STEP * ranges.min(axis=0)) | (abs(heights).max(axis=0) < 0.08)
    kept = joined & (heights.min(axis=0) < CUT_M) & (labels != Label.CEILING)
    kept[-1] = False
    points[..., 2] = np.minimum(points[..., 2], moment.floor_z + CUT_M)
    quads = kept * np.where(corners(observed).all(axis=0), OBSERVED, PREDICTED)
    return Dollhouse(range_m, points, quads.astype(np.uint8))


def ground(moment: Moment) -> np.ndarray:
    """(N, 4, 3) strips of the cells that were seen to be free, to fill the gaps in the panorama's floor."""
    occupancy = moment.occupancy
    middle = (moment.center[:2] - occupancy.origin) / occupancy.resolution
    low, high = (
        np.maximum(middle + side * _GROUND_M / occupancy.resolution, 0).astype(int) for side in (-1, 1)
    )
    near = np.s_[low[1] : high[1], low[0] : high[0]]
    free = (occupancy.probability[near] < 0.5) & occupancy.observed[near]
    rows, columns = np.nonzero(np.diff(free, axis=1, prepend=False, append=False))
    left, right, bottom = columns[::2], columns[1::2], rows[::2]
    cells = np.stack([left, bottom, right, bottom, right, bottom + 1, left, bottom + 1], axis=1).reshape(
        -1, 4, 2
    )
    xy = occupancy.origin + (cells + low) * occupancy.resolution
    return np.dstack([xy, np.full(xy.shape[:2], moment.floor_z - _SUNK_M)])


def voxel_faces(hidden: Hidden, floor_z: float) -> tuple[np.ndarray, np.ndarray]:
    """(N, 4, 3) the faces under the cut that no neighbour covers, and their labels."""
    low = hidden.points.min(axis=0, initial=np.inf)
    shown = np.flatnonzero(hidden.points[:, 2] < floor_z + CUT_M)
    keys = np.rint((hidden.points[shown] - low) / hidden.side_m) @ _KEY
    voxels, sides = np.nonzero(~np.isin(keys[:, None] + 2 * _FACES.mean(axis=1) @ _KEY, keys))
    return hidden.points[shown[voxels], None] + hidden.side_m * _FACES[sides], hidden.labels[shown[voxels]]


def measured_colors(moment: Moment) -> np.ndarray:
    """The camera's colours, and a shaded grey where it gave none."""
    colors = moment.pictures["color"]
    return np.where(
        colors.any(axis=2, keepdims=True), colors, shaded(np.array(_NO_COLOR), moment.pictures["normals"])
    )


def composite(moment: Moment) -> np.ndarray:
    """No colour is predicted, so what was not seen is drawn from its class and shape."""
    guessed = shaded(moment.pictures["labels"], moment.pictures["normals"])
    return np.where(moment.observed[..., None], measured_colors(moment), guessed)


def shaded(colors: np.ndarray, normals_picture: np.ndarray) -> np.ndarray:
    light = normals_picture @ np.array([0.11, -0.06, 0.06], np.float32) / 127.5 + 0.83
    return (colors.astype(np.float32) * light[..., None].clip(0, 1)).astype(np.uint8)
