"""A prediction as files that other tools read."""

import dataclasses
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.offline.report import write_report
from im2pano3d_ros.offline.report.summary import Moment, Summary
from im2pano3d_ros.planning.results import Occupancy
from im2pano3d_ros.prediction import Prediction

ARRAYS_VERSION = 1
_VERTEX = [
    *((name, "<f4") for name in ("x", "y", "z", "nx", "ny", "nz")),
    *((name, "u1") for name in ("red", "green", "blue", "label")),
    *((name, "<f4") for name in ("confidence", "error")),
]
_OBJECT = np.dtype(
    [
        ("id", "<u4"),
        ("label", "u1"),
        *((name, "<f8", 3) for name in ("center", "size")),
        *((name, "<f8") for name in ("yaw", "confidence", "observed_share")),
        ("in_view", "?"),
    ]
)


def write_results(
    folder: Path,
    prediction: Prediction,
    volume: Volume,
    frame_id: str,
    *,
    path: np.ndarray | None = None,
    earlier: Sequence[Moment] = (),
    **about_the_run: Any,
) -> None:
    """Every file. `path` is the robot's, (N, 2); `about_the_run` is the fields of a Summary but its moments."""
    write_arrays(folder / "prediction.npz", prediction, volume, frame_id)
    write_cloud(folder / "observed.ply", prediction, prediction.observed)
    write_cloud(folder / "predicted.ply", prediction, ~prediction.observed)
    write_hidden(folder / "completed.ply", Hidden.of(volume))
    write_map(folder / "map.yaml", prediction.occupancy)
    last = Moment.of(prediction, volume, np.zeros((1, 2)) if path is None else path)
    write_report(folder, Summary(moments=[*earlier, last], **about_the_run))


def write_arrays(path: Path, prediction: Prediction, volume: Volume, frame_id: str) -> None:
    """Each field under its own name, and those of a part as `occupancy_probability` and so on."""
    about: dict[str, Any] = {
        "format_version": ARRAYS_VERSION,
        "frame_id": frame_id,
        "class_names": CLASS_NAMES,
        "room_types": ROOM_TYPES,
    }
    np.savez(path, **about, **_flatten(prediction), **_flatten(volume, "volume_"))


def _flatten(record: Any, prefix: str = "") -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for field in dataclasses.fields(record):
        name, value = prefix + field.name, getattr(record, field.name)
        if dataclasses.is_dataclass(value):
            arrays |= _flatten(value, f"{name}_")
        elif field.name == "alternatives":
            arrays[name] = np.reshape([(*view.position, view.yaw, view.gain) for view in value], (-1, 4))
        elif field.name == "objects":
            arrays[name] = np.array([attrgetter(*_OBJECT.names or ())(each) for each in value], _OBJECT)
        elif value is not None:
            arrays[name] = value
    return arrays


def write_cloud(path: Path, prediction: Prediction, pixels: np.ndarray) -> None:
    """The chosen pixels as binary PLY. Those that no camera coloured take their class's colour."""
    labels, colors = prediction.labels[pixels], prediction.colors[pixels]
    colors = np.where(colors.any(axis=1, keepdims=True), colors, CLASS_COLORS[labels])
    columns = [*prediction.points[pixels].T, *prediction.normals[pixels].T, *colors.T, labels]
    _write_ply(path, [*columns, 1 - prediction.label_error[pixels], prediction.error[pixels]])


def write_hidden(path: Path, hidden: Hidden) -> None:
    """With the other clouds' properties, so that they can be joined. Voxels have no normals, which are 0."""
    columns = [
        *hidden.points.T,
        *np.zeros_like(hidden.points).T,
        *CLASS_COLORS[hidden.labels].T,
        hidden.labels,
    ]
    _write_ply(path, [*columns, hidden.confidence, hidden.error])


def _write_ply(path: Path, columns: list[np.ndarray]) -> None:
    properties = [f"property {'uchar' if kind == 'u1' else 'float'} {name}" for name, kind in _VERTEX]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(columns[0])}",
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
