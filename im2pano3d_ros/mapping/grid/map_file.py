"""The building's grid as a file: safetensors, with a description and a checksum in its metadata."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.mapping.grid.cells import CROSSED, DROP_SEEN, FLOOR_SEEN, SLICES, VOID
from im2pano3d_ros.mapping.grid.obstacles import CAPACITY, WITNESS
from im2pano3d_ros.mapping.validation import MAX_DISTANCE_M
from im2pano3d_ros.settings.mapping import MappingSettings

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**29

_KEY = "im2pano3d_map"
_STORED_FIELDS = ("x", "y", "z", "nx", "ny", "nz", "depth_dm", "slice")
_MUST_MATCH = ("grid_resolution", "robot_height")


@dataclass(frozen=True, eq=False)
class SavedMap:
    """All in the map frame."""

    bits: np.ndarray
    """uint8 CROSSED, FLOOR_SEEN, DROP_SEEN and VOID; rows along y."""
    corner: np.ndarray
    """(x, y) of the low corner of cell [0, 0]."""
    witnesses: np.ndarray


def write_map(path: Path, saved: SavedMap, settings: MappingSettings) -> None:
    tensors = {"cells": saved.bits, "corner": saved.corner}
    tensors |= {f"obstacles.{name}": saved.witnesses[name] for name in _STORED_FIELDS}
    tensors = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    description = {
        "format_version": FORMAT_VERSION,
        **{name: getattr(settings, name) for name in _MUST_MATCH},
    }
    description["crc32"] = _checksum(tensors)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, save(tensors, {_KEY: json.dumps(description)}))
    except OSError as error:
        raise InputError(f"the map cannot be written to {path}: {error.strerror}") from error


def read_map(path: Path, settings: MappingSettings) -> SavedMap:
    if not path.is_file():
        raise InputError(f"there is no map file at {path}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than any saved map ({MAX_FILE_BYTES >> 20} MiB)")
    try:
        with safe_open(path, "np") as file:
            description = json.loads(file.metadata()[_KEY])
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} is from a newer release (map format {version}); upgrade to load it")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        saved = _unpack(tensors, description["crc32"])
        then = {name: float(description[name]) for name in _MUST_MATCH}
    except InputError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a saved map ({error})") from error
    for name, value in then.items():
        if value != getattr(settings, name):
            raise InputError(
                f"{path} was made with {name} {value:g}, and it is now {getattr(settings, name):g}"
            )
    return saved


def _checksum(tensors: dict[str, np.ndarray]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].tobytes(), zlib.crc32(repr(tensors[name].shape).encode(), total))
    return total


def _unpack(tensors: dict[str, np.ndarray], checksum: int) -> SavedMap:
    """Compiled code will index with these values, so each is checked."""
    if _checksum(tensors) != checksum:
        raise ValueError("its checksum is wrong")
    bits, corner, count = tensors["cells"], tensors["corner"].astype(np.float64), len(tensors["obstacles.x"])
    if bits.dtype != np.uint8 or bits.ndim != 2 or corner.shape != (2,) or count > CAPACITY:
        raise ValueError("its arrays have the wrong shapes")
    witnesses = np.zeros(count, WITNESS)
    for name in _STORED_FIELDS:
        witnesses[name] = tensors[f"obstacles.{name}"]
    witnesses["weight"], witnesses["submap"] = 255, -1
    places, normals = ([witnesses[name] for name in names] for names in (("x", "y", "z"), ("nx", "ny", "nz")))
    nearby = all(np.all(np.abs(values) < 3 * MAX_DISTANCE_M) for values in (corner, *places))
    if not (nearby and np.all(np.abs(normals) < 1.1) and np.all(witnesses["slice"] < SLICES)):
        raise ValueError("it holds values that are out of range")
    return SavedMap(bits & (CROSSED | FLOOR_SEEN | DROP_SEEN | VOID), corner, witnesses)
