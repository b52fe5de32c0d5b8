"""One moment's panorama and completed voxels as meshes."""

import numpy as np

from im2pano3d_ros.classes import CLASS_COLORS, Label
from im2pano3d_ros.display.building import GUESS_COLOR
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.display.meshes import NO_COLOR, Mesh, from_quads
from im2pano3d_ros.offline.report.summary import Moment

HIDDEN_COLOR = (52, 196, 180)
Paints = dict[str, Mesh]
"""One shape under each way of colouring it. `source` tells measured from guessed, and is always there."""

_SAMPLED = np.s_[::2, ::2]
_STEP = 0.16
"""Neighbours whose ranges differ by more than this share lie on different things."""
_TOP = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) / 2
_FACES = np.array([np.roll(side, turn, axis=1) for side in (_TOP, -_TOP[::-1]) for turn in range(3)])
"""(6, 4, 3) of a unit cube, anticlockwise from outside."""
_KEY = np.array([1e8, 1e4, 1])


def panorama_mesh(moment: Moment, observed: bool) -> Paints:
    """The measured or the predicted part of the panorama, without the ceiling."""
    points = moment.points[_SAMPLED]
    ranges, heights = _corners(moment.range_m[_SAMPLED]), _corners(points[..., 2]) - moment.floor_z
    # A floor is seen at such a slant that its neighbours always differ.
    kept = (np.ptp(ranges, axis=0) < _STEP * ranges.min(axis=0)) | (abs(heights).max(axis=0) < 0.08)
    kept &= moment.labels[_SAMPLED] != Label.CEILING
    kept &= _corners(moment.observed[_SAMPLED]).all(axis=0) == observed
    kept[-1] = False
    quads = _corners(np.arange(kept.size).reshape(kept.shape))[:, kept].T
    used, faces = np.unique(quads[:, (0, 1, 2, 0, 2, 3)], return_inverse=True)

    pictures = {"color": composite(moment), **{name: moment.pictures[name] for name in ("labels", "error")}}
    paints = {
        name: Mesh(points.reshape(-1, 3)[used], faces.reshape(-1, 3), picture[_SAMPLED].reshape(-1, 3)[used])
        for name, picture in pictures.items()
    }
    violet = paints["color"]._replace(colors=np.full((len(used), 3), GUESS_COLOR, np.uint8))
    return paints | {
        "source": paints["color"] if observed else violet.lit(),
        "labels": paints["labels"].lit(),
    }


def voxel_mesh(hidden: Hidden, floor_z: float) -> Paints:
    """The faces that no neighbour covers. The floor's voxels are left out, since the layout has the floor."""
    shown = np.flatnonzero(
        (hidden.points[:, 2] > floor_z + hidden.side_m / 2) & (hidden.labels != Label.CEILING)
    )
    keys = np.rint((hidden.points[shown] - hidden.points.min(axis=0, initial=np.inf)) / hidden.side_m) @ _KEY
    voxels, sides = np.nonzero(~np.isin(keys[:, None] + 2 * _FACES.mean(axis=1) @ _KEY, keys))
    quads = hidden.points[shown[voxels], None] + hidden.side_m * _FACES[sides]
    by_class = from_quads(quads, CLASS_COLORS[hidden.labels[shown[voxels]]])
    return {"source": from_quads(quads, HIDDEN_COLOR).lit(), "labels": by_class.lit()}


def composite(moment: Moment) -> np.ndarray:
    """The camera's colours. No colour is predicted, so the rest is drawn from its class and shape."""
    colors, normals = moment.pictures["color"], moment.pictures["normals"]
    light = normals @ np.array([0.11, -0.06, 0.06], np.float32) / 127.5 + 0.83
    plain = np.where(moment.observed[..., None], NO_COLOR, moment.pictures["labels"])
    return np.where(
        colors.any(axis=2, keepdims=True), colors, (plain * light[..., None].clip(0, 1)).astype(np.uint8)
    )


def _corners(image: np.ndarray) -> np.ndarray:
    """(4, H, W) the values round each quad, anticlockwise from the front. The last row has none."""
    below = np.roll(image, -1, axis=0)
    return np.stack([image, below, np.roll(below, -1, axis=1), np.roll(image, -1, axis=1)])
