"""The layout and its objects as a file: data, a drawing or a 3D model."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from im2pano3d_ros.display.building import Furnished, length_of, wall_height
from im2pano3d_ros.display.labels import is_guess
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.offline.export.drawing import draw_layout
from im2pano3d_ros.offline.export.model import layout_model
from im2pano3d_ros.planning.layout.result import Room, Segment
from im2pano3d_ros.planning.objects.results import RoomObject

FORMAT_VERSION = 1


def write_layout(path: str | PathLike, prediction: Furnished, frame_id: str = "") -> None:
    """Write a `Prediction`'s layout as .json, .svg or .glb, whichever `path` ends in. Each marks its guesses."""
    path = Path(path).expanduser()
    match path.suffix.lower():
        case ".json":
            content = json.dumps(_layout_data(prediction, frame_id), indent=1).encode()
        case ".svg":
            content = draw_layout(prediction).encode()
        case ".glb":
            content = layout_model(prediction)
        case _:
            raise InputError(f"a layout's file must end in .json, .svg or .glb, not {path.name}")
    write_atomically(path, content)


def _layout_data(building: Furnished, frame_id: str) -> dict[str, Any]:
    layout = building.layout
    return {
        "format_version": FORMAT_VERSION,
        "frame_id": frame_id,
        "units": "metres and radians",
        "floor_z": _rounded(building.floor_z),
        "wall_height": _rounded(wall_height(building)),
        **{
            kind: [_entry(each, start=each.start, end=each.end, length=length_of(each)) for each in segments]
            for kind, segments in (("walls", layout.walls), ("doors", layout.doors))
        },
        "rooms": [
            {"type": room.type} | _entry(room, polygon=room.polygon, area=shapely.Polygon(room.polygon).area)
            for room in layout.rooms
        ],
        "objects": [
            {"id": int(each.id), "name": each.name}
            | _entry(each, center=each.center, size=each.size, yaw=each.yaw, confidence=each.confidence)
            for each in building.objects
        ],
    }


def _entry(part: Segment | Room | RoomObject, **numbers: Any) -> dict[str, Any]:
    numbers["observed_share"] = part.observed_share
    return {name: _rounded(value) for name, value in numbers.items()} | {"guessed": is_guess(part)}


def _rounded(values: Any) -> Any:
    return np.round(np.asarray(values, float), 4).tolist()
