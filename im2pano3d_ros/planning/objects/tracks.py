"""What is remembered of each object, how it follows the map, and how it is saved."""

from collections.abc import Mapping

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.objects.regions import REGION

MOST_TRACKS = 1000
TRACK = np.dtype(
    [
        (
            "box",
            REGION,
        ),  # From the best view of it, in the output frame as it was then, with z from the floor.
        ("version", "i8"),  # Of that view's snapshot.
        ("id", "i8"),
        ("votes", "f8", len(CLASS_NAMES)),  # For each class, the weighted sum of its sightings' confidences.
        ("weight", "f8"),  # The sum of their weights.
        ("best_weight", "f8"),
        ("most_seen_m2", "f8"),
        ("misses", "i8"),  # Panoramas since one last showed it.
        ("listed", "?"),
    ]
)
_SAVED_VOTES = ("votes", "weight", "best_weight", "most_seen_m2")
_BOX_FIELDS = REGION.names or ()


def located(tracks: np.ndarray, snapshot: Snapshot) -> np.ndarray:
    """(N,) of REGION: the boxes, moved by the loop closures since each was noted. z is still from the floor."""
    boxes, moves = tracks["box"].copy(), snapshot.anchors.motion_since(tracks["version"])
    boxes["center"][:, :2] = snapshot.anchors.relocate(boxes["center"][:, :2], tracks["version"])
    boxes["samples"][..., :2] = boxes["samples"][..., :2] @ moves[:, :2, :2].swapaxes(1, 2)
    boxes["yaw"] += np.arctan2(moves[:, 1, 0], moves[:, 0, 0])
    return boxes


def to_arrays(tracks: np.ndarray, snapshot: Snapshot) -> dict[str, np.ndarray]:
    boxes = located(tracks, snapshot)
    return {name: boxes[name].copy() for name in _BOX_FIELDS} | {
        name: tracks[name].copy() for name in _SAVED_VOTES
    }


def from_arrays(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """The listed tracks that `to_arrays` describes, with no ids or versions. No arrays mean no tracks."""
    count = np.size(arrays.get("label", ()))
    if count > MOST_TRACKS:
        raise InputError(f"the map holds {count} objects, and the limit is {MOST_TRACKS}")
    tracks = np.zeros(count, TRACK)
    for name in (*_BOX_FIELDS, *_SAVED_VOTES) if arrays else ():
        column = tracks[name] if name in _SAVED_VOTES else tracks["box"][name]
        if name not in arrays or arrays[name].shape != column.shape or not (abs(arrays[name]) < 1e9).all():
            raise InputError(f"the map's objects are damaged: their '{name}' is missing or out of range")
        column[...] = arrays[name]
    boxes = tracks["box"]
    has_class = (boxes["label"] > Label.WALL) & (boxes["label"] < len(CLASS_NAMES))
    if not (
        has_class & (boxes["size"].min(axis=1) > 0) & (boxes["area_m2"] > 0) & (tracks["weight"] > 0)
    ).all():
        raise InputError("the map's objects are damaged: one has no class, size or weight")
    tracks["listed"] = True
    return tracks
