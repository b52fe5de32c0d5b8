"""A prediction as files that other tools read."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.planning.results import Occupancy
from im2pano3d_ros.prediction import Prediction

ARRAYS_VERSION = 1
_VERTEX = [
    *((name, "<f4") for name in ("x", "y", "z", "nx", "ny", "nz")),
    *((name, "u1") for name in ("red", "green", "blue", "label")),
    *((name, "<f4") for name in ("confidence", "error")),
]


def write_arrays(path: Path, prediction: Prediction, frame_id: str) -> None:
    """Each field under its own name, and those of a part as `occupancy_probability` and so on."""
    about: dict[str, Any] = {
        "format_version": ARRAYS_VERSION,
        "frame_id": frame_id,
        "class_names": CLASS_NAMES,
        "room_types": ROOM_TYPES,
    }
    np.savez(path, **about, **_flatten(prediction))


def _flatten(record: Any, prefix: str = "") -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for field in dataclasses.fields(record):
        name, value = prefix + field.name, getattr(record, field.name)
        if dataclasses.is_dataclass(value):
            arrays |= _flatten(value, f"{name}_")
        elif field.name == "alternatives":
            arrays[name] = np.reshape([(*view.position, view.yaw, view.gain) for view in value], (-1, 4))
        elif value is not None:
            arrays[name] = value
    return arrays


def write_cloud(path: Path, prediction: Prediction, pixels: np.ndarray) -> None:
    """The chosen pixels as binary PLY. Those that no camera coloured take their class's colour."""
    labels, colors = prediction.labels[pixels], prediction.colors[pixels]
    colors = np.where(colors.any(axis=1, keepdims=True), colors, CLASS_COLORS[labels])
    columns = [*prediction.points[pixels].T, *prediction.normals[pixels].T, *colors.T, labels]
    columns += [1 - prediction.label_error[pixels], prediction.error[pixels]]
    properties = [f"property {'uchar' if kind == 'u1' else 'float'} {name}" for name, kind in _VERTEX]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(labels)}",
        *properties,
        "end_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + np.rec.fromarrays(columns, dtype=_VERTEX).tobytes())


def write_map(path: Path, occupancy: Occupancy) -> None:
    """For map_server, with its picture beside it. Only observed cells are in it, as a robot will trust it."""
    shades = np.where(occupancy.observed, np.where(occupancy.probability > 0.5, 0, 254), 205)
    picture = path.with_suffix(".pgm")
    Image.fromarray(shades[::-1].astype(np.uint8)).save(picture)
    description = {
        "image": picture.name,
        "mode": "trinary",
        "resolution": float(occupancy.resolution),
        "origin": [*(round(float(value), 6) for value in occupancy.origin), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        # The usual 0.25 would make the grey of unknown cells, 0.196, load as free.
        "free_thresh": 0.196,
    }
    path.write_text(yaml.safe_dump(description, sort_keys=False, default_flow_style=None))
