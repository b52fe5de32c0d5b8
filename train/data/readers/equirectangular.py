"""Folders of equirectangular RGB-D: Stanford 2D-3D-S, Structured3D, or one's own."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.equirectangular import along, coordinates
from im2pano3d_ros.geometry.normals import normals_from_range
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.offline.readers.images import read_channel, read_depth, read_image
from im2pano3d_train.data.readers.class_maps import CLASS_MAPS, STANFORD_CLASSES, room_type_named
from im2pano3d_train.data.readers.floor import with_floor
from im2pano3d_train.data.room import UNKNOWN_ROOM, TrueRoom


@dataclass(frozen=True)
class _Files:
    depth: Path
    """16 bits of distance along each ray; 0 and 65535 are no reading."""
    unit_m: float
    color: Path | None
    labels: Path | None
    read_labels: Callable[[Path], np.ndarray]
    room_type: int


class EquirectangularPanoramas:
    def __init__(self, root: Path, layout: str, classes: str) -> None:
        pattern, describe = _LAYOUTS[layout]
        self._describe, self._depths = partial(describe, classes=classes), sorted(root.glob(pattern))
        if not self._depths:
            raise InputError(f"there is no {layout} depth image ({pattern}) under {root}")

    def __len__(self) -> int:
        return len(self._depths)

    def __getitem__(self, index: int) -> TrueRoom:
        files = self._describe(self._depths[index])
        depth = read_depth(files.depth)
        if abs(depth.shape[1] / depth.shape[0] - 2) > 0.01:
            raise InputError(
                f"{files.depth} is {depth.shape[1]} x {depth.shape[0]}, and a whole sphere is 2 to 1"
            )
        range_m = _range(np.where(depth < 65535, depth, 0) * np.float32(files.unit_m))
        colors, labels = np.zeros((*range_m.shape, 3), np.uint8), np.full(range_m.shape, UNLABELLED, np.uint8)
        if files.color and files.color.exists():
            colors = np.maximum(along(read_image(files.color, "RGB")), 1)
        if files.labels and files.labels.exists():
            labels = files.read_labels(files.labels)
        canvas = Canvas(np.zeros(3), 0.0, range_m, normals_from_range(range_m, skybox.rays()), colors, labels)
        return TrueRoom(with_floor(canvas), files.room_type)


def _stanford(depth: Path, classes: str) -> _Files:
    def beside(domain: str) -> Path:
        return depth.parents[1] / domain / depth.name.replace("_depth.png", f"_{domain}.png")

    room_name = [part for part in depth.name.split("_") if part][2]
    return _Files(
        depth, 1 / 512, beside("rgb"), beside("semantic"), _stanford_labels, room_type_named(room_name)
    )


def _stanford_labels(path: Path) -> np.ndarray:
    """Each colour is a 24-bit index into the list of instances, which lies beside the areas."""
    index = along(read_image(path, "RGB")).astype(np.int32) @ (65536, 256, 1)
    return _stanford_table(path.parents[3] / "assets" / "semantic_labels.json").take(index, mode="clip")


@cache
def _stanford_table(path: Path) -> np.ndarray:
    labels = [STANFORD_CLASSES.get(name.split("_")[0], UNLABELLED) for name in _json(path)]
    return np.array([*labels, UNLABELLED], np.uint8)


def _structured3d(depth: Path, classes: str) -> _Files:
    room, annotation = depth.parents[2].name, depth.parents[4] / "annotation_3d.json"
    rooms = _json(annotation)["semantics"] if annotation.exists() else []
    room_type = next(
        (room_type_named(entry["type"]) for entry in rooms if str(entry["ID"]) == room), UNKNOWN_ROOM
    )
    color, labels = depth.with_name("rgb_rawlight.png"), depth.with_name("semantic.png")
    return _Files(depth, 0.001, color, labels, partial(_id_labels, classes="nyu40"), room_type)


def _plain(depth: Path, classes: str) -> _Files:
    colors = (
        depth.parents[1] / "rgb" / f"{depth.stem}{suffix}" for suffix in (".png", ".jpg", ".jpeg", ".JPG")
    )
    color, labels = next(filter(Path.exists, colors), None), depth.parents[1] / "labels" / depth.name
    return _Files(depth, 0.001, color, labels, partial(_id_labels, classes=classes), UNKNOWN_ROOM)


_LAYOUTS = {
    "stanford": ("**/pano/depth/camera_*_depth.png", _stanford),
    "structured3d": ("**/2D_rendering/*/panorama/full/depth.png", _structured3d),
    "equirectangular": ("**/depth/[!.]*.png", _plain),
}


def _id_labels(path: Path, classes: str) -> np.ndarray:
    return CLASS_MAPS[classes].take(along(read_channel(path)), mode="clip")


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _range(image: np.ndarray) -> np.ndarray:
    """Bilinear on smooth surfaces, which keeps normals clean, and nearest at edges and holes."""
    v, u = (each - 0.5 for each in coordinates(skybox.rays(), image.shape))
    row, column = np.floor(v).astype(int), np.floor(u).astype(int)
    corners = np.array([image[row + i, (column + j) % image.shape[1]] for i in (0, 1) for j in (0, 1)])
    weights = np.array([(1 - abs(v - row - i)) * (1 - abs(u - column - j)) for i in (0, 1) for j in (0, 1)])
    smooth = corners.max(axis=0) < 1.1 * corners.min(axis=0)
    return np.where(smooth, (corners * weights).sum(axis=0), along(image)).astype(np.float32)
