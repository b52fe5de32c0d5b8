"""prediction.npz. Format 1 may gain arrays, but none of those that it has may change."""

from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.prediction import Prediction

FORMAT_VERSION = 1
_OF_PREDICTION = (
    *("center", "points", "normals", "probabilities", "labels", "observed", "colors", "error", "label_error"),
    *("range_quantiles", "room_type", "stamp", "floor_z", "no_view_reason"),
    *("occupancy.probability", "occupancy.observed", "occupancy.origin", "occupancy.resolution"),
)
_OF_NEXT_VIEW = ("position", "yaw", "gain")
_OF_VOLUME = (
    "occupied",
    "labels",
    "confidence",
    "observed",
    "origin",
    "resolution",
    "floor_z",
    "stamp",
    "version",
)
_OBJECT = np.dtype(
    [
        ("id", "<u4"),
        ("label", "u1"),
        *((name, "<f8", 3) for name in ("center", "size")),
        *((name, "<f8") for name in ("yaw", "confidence", "observed_share")),
        ("in_view", "?"),
    ]
)


def write_arrays(path: Path, prediction: Prediction, volume: Volume, frame_id: str) -> None:
    arrays: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "frame_id": frame_id,
        "class_names": CLASS_NAMES,
        "room_types": ROOM_TYPES,
        **{name.replace(".", "_"): attrgetter(name)(prediction) for name in _OF_PREDICTION},
        "objects": np.array([attrgetter(*_OBJECT.names or ())(each) for each in prediction.objects], _OBJECT),
        **{f"volume_{name}": getattr(volume, name) for name in _OF_VOLUME},
    }
    if view := prediction.next_view:
        arrays |= {f"next_view_{name}": getattr(view, name) for name in _OF_NEXT_VIEW}
        others = [(*other.position, other.yaw, other.gain) for other in view.alternatives]
        arrays["next_view_alternatives"] = np.reshape(others, (-1, 4))
    np.savez(path, **arrays)
