"""Files of camera intrinsics, under the names and in the forms that data sets give them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.readers.folders.tables import Row, read_json, read_text, read_whole
from im2pano3d_ros.sensing.images.camera_model import CameraModel

_NAMES = (
    "calibration.txt",
    "intrinsic/intrinsic_depth.txt",
    "intrinsic_depth.txt",
    "camera-intrinsics.txt",
    "intrinsic.txt",
    "intrinsics.txt",
    "K.txt",
    "cam_K.txt",
    "intrinsic.json",
    "intrinsics.json",
    "camera_intrinsic.json",
    "camera_primesense.json",
    "cam_params.json",
    # 3DMatch, Open3D and Replica keep one file for all the sequences beside it.
    "../camera-intrinsics.txt",
    "../camera_primesense.json",
    "../cam_params.json",
)


def find_calibration(folder: Path) -> dict[str, Any]:
    """The fields of a `Dataset` that a folder's calibration gives; empty if it has none."""
    for info in (folder / "_info.txt", folder / "info.txt"):
        if info.is_file() and (found := _read_sensor_info(info)):
            return found
    path = next((folder / name for name in _NAMES if (folder / name).is_file()), None)
    if path is None:
        return {}
    if path.suffix == ".json":
        return _read_json(path)
    color = path.with_name("intrinsic_color.txt")
    return {"lens": read_lens(path), "color_lens": read_lens(color) if color.is_file() else None}


def read_lens(path: Path) -> CameraModel:
    return _lens(read_whole(path))


def _lens(row: Row) -> CameraModel:
    numbers = row.numbers("'fx fy cx cy', or a 3 x 3 or 4 x 4 camera matrix", 4, 9, 16)
    if len(numbers) > 4:
        k = np.reshape(numbers, (-1, round(len(numbers) ** 0.5)))
        if k[1, 0] or k[2, :3].tolist() != [0, 0, 1]:
            raise row.error("a camera matrix whose third row is 0 0 1")
        numbers = k[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    fx, fy, cx, cy = numbers
    return CameraModel(0, 0, (fx, fy, cx, cy))


def _read_json(path: Path) -> dict[str, Any]:
    """Open3D's, whose matrix is stored by columns, or Replica's."""
    content = read_json(path)
    try:
        if "camera" in content:
            camera = content["camera"]
            pinhole = [camera[key] for key in ("fx", "fy", "cx", "cy")]
            size, units = (camera["w"], camera["h"]), camera.get("scale")
        else:
            pinhole = [content["intrinsic_matrix"][index] for index in (0, 4, 6, 7)]
            size, units = (content["width"], content["height"]), content.get("depth_scale")
        fx, fy, cx, cy = map(float, pinhole)
        lens = CameraModel(int(size[0]), int(size[1]), (fx, fy, cx, cy))
        return {"lens": lens} | ({"units_per_metre": float(units)} if units else {})
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is neither Open3D's intrinsics nor Replica's camera ({error!r}); set intrinsics"
        ) from None


def _read_sensor_info(path: Path) -> dict[str, Any]:
    """The `name = value` lines that BundleFusion and ScanNet's C++ exporter write."""
    rows = {
        name: Row(f"{path}, {name}", text, text.split())
        for name, text in re.findall(r"(m_\w+)[ \t]*=(.*)", read_text(path))
    }
    if "m_calibrationDepthIntrinsic" not in rows:
        return {}
    color, units = rows.get("m_calibrationColorIntrinsic"), rows.get("m_depthShift")
    found = {"lens": _lens(rows["m_calibrationDepthIntrinsic"]), "color_lens": color and _lens(color)}
    return found | ({"units_per_metre": units.numbers("a number", 1)[0]} if units else {})
