"""The building's grids as a file: safetensors, with a description and a checksum in its metadata.

Format 2 has these arrays for each grid, under its number and a slash:
- `places`: (N, 3) points on its floor.
- `corners`, `shapes`, `counts`: each block's low (x, y), its rows and columns, and its number of obstacles.
- `cells`: the blocks' cells, one block after another.
- `obstacles.*`: their obstacles likewise, with x and y measured from the block's corner.
- `extras.*`: whatever else was given.

Format 1 has one grid as one block: `corner`, `cells` and `obstacles.*`, all in the map frame.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.mapping.grid.cells import OBSTACLES, SLICES
from im2pano3d_ros.mapping.grid.obstacles import OBSTACLE_POINT
from im2pano3d_ros.mapping.grid.submaps import Submap, place_unmoved
from im2pano3d_ros.mapping.validation import MAX_MAP_DISTANCE_M
from im2pano3d_ros.settings.mapping import MappingSettings

FORMAT_VERSION = 2
MAX_FILE_BYTES = 2**31

_KEY = "im2pano3d_map"
_STORED_FIELDS = ("x", "y", "z", "nx", "ny", "nz", "depth_dm", "slice")
_MUST_MATCH = ("grid_resolution", "robot_height")
_FORMAT_1_PLACES = 200


@dataclass(frozen=True, eq=False)
class SavedGrid:
    """One storey, in the map frame."""

    blocks: list[Submap]
    """At least one. They are not turned, are all at one height, and belong to node 0."""
    places: np.ndarray
    """(N, 3) points on its floor."""
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)


def write_map(path: Path, grids: Sequence[SavedGrid], settings: MappingSettings) -> int:
    """Returns the file's checksum."""
    tensors = {
        f"{number}/{name}": np.asarray(array, order="C")
        for number, grid in enumerate(grids)
        for name, array in _pack(grid).items()
    }
    checksum, fixed = _checksum(tensors), {name: getattr(settings, name) for name in _MUST_MATCH}
    description = {"format_version": FORMAT_VERSION, **fixed, "grids": len(grids), "crc32": checksum}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, save(tensors, {_KEY: json.dumps(description)}))
    except OSError as error:
        raise InputError(f"the map cannot be written to {path}: {error.strerror}") from error
    return checksum


def read_map(path: Path, settings: MappingSettings) -> tuple[list[SavedGrid], int]:
    """Its grids, and its checksum."""
    if not path.is_file():
        raise InputError(f"there is no map file at {path}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than any saved map ({MAX_FILE_BYTES >> 30} GiB)")
    try:
        with safe_open(path, "np") as file:
            description = json.loads(file.metadata()[_KEY])
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} is from a newer release (map format {version}); upgrade to load it")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(tensors) != description["crc32"]:
            raise ValueError("its checksum is wrong")
        for name in _MUST_MATCH:
            if (then := float(description[name])) != (now := getattr(settings, name)):
                raise InputError(f"{path} was made with {name} {then:g}, and it is now {now:g}")
        if version == 1:
            return [_unpack_format_1(tensors, settings)], description["crc32"]
        return [_unpack(_under(f"{n}/", tensors)) for n in range(description["grids"])], description["crc32"]
    except InputError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a saved map ({error})") from error


def stated_checksum(path: Path) -> int | None:
    """What tells one saved map from another. It is None for any other file."""
    try:
        with safe_open(path, "np") as file:
            return int(json.loads(file.metadata()[_KEY])["crc32"])
    except (SafetensorError, OSError, KeyError, TypeError, ValueError):
        return None


def _checksum(tensors: dict[str, np.ndarray]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].tobytes(), zlib.crc32(repr(tensors[name].shape).encode(), total))
    return total


def _under(prefix: str, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}


def _pack(grid: SavedGrid) -> dict[str, np.ndarray]:
    blocks = grid.blocks
    obstacles = {
        f"obstacles.{name}": np.concatenate([b.points[name] for b in blocks]) for name in _STORED_FIELDS
    }
    obstacles["obstacles.z"] += blocks[0].unmoved_pose[2, 3]
    return {
        "places": grid.places,
        "corners": np.array([block.unmoved_pose[:2, 3] for block in blocks]),
        "shapes": np.array([block.bits.shape for block in blocks]),
        "counts": np.array([len(block.points) for block in blocks]),
        "cells": np.concatenate([block.bits.ravel() for block in blocks]),
        **obstacles,
        **{f"extras.{name}": array for name, array in grid.extras.items()},
    }


def _unpack(tensors: dict[str, np.ndarray]) -> SavedGrid:
    shapes, places = tensors["shapes"], tensors["places"].astype(float).reshape(-1, 3)
    if not (len(places) and np.all(np.abs(places) < 2 * MAX_MAP_DISTANCE_M)):
        raise ValueError("its floor is out of range")
    cells = np.split(tensors["cells"], np.cumsum(shapes.prod(axis=1))[:-1])
    points = np.split(_obstacle_points(tensors), np.cumsum(tensors["counts"])[:-1])
    parts = zip(tensors["corners"], cells, shapes, points, strict=True)
    blocks = [_block(corner, bits.reshape(shape), found) for corner, bits, shape, found in parts]
    return SavedGrid(blocks, places, _under("extras.", tensors))


def _unpack_format_1(tensors: dict[str, np.ndarray], settings: MappingSettings) -> SavedGrid:
    corner, points = tensors["corner"].astype(float), _obstacle_points(tensors)
    # It does not give the floor's height, but each obstacle says how far up the robot's height it is.
    some = points[:: len(points) // _FORMAT_1_PLACES + 1]
    floor_z = some["z"] - (some["slice"] + 1) * settings.robot_height / SLICES
    places = np.column_stack([some["x"], some["y"], floor_z]) if len(some) else np.append(corner, 0)[None]
    points["x"] -= corner[0]
    points["y"] -= corner[1]
    whole = place_unmoved([_block(corner, tensors["cells"], points)], settings.grid_resolution)
    return SavedGrid(whole.flattened(), places)


def _obstacle_points(tensors: dict[str, np.ndarray]) -> np.ndarray:
    """Compiled code will index with these values, so each is checked."""
    points = np.zeros(len(tensors["obstacles.x"]), OBSTACLE_POINT)
    for name in _STORED_FIELDS:
        points[name] = tensors[f"obstacles.{name}"]
    points["weight"], points["submap"] = 255, -1
    limits = (
        dict.fromkeys("xyz", MAX_MAP_DISTANCE_M) | dict.fromkeys(("nx", "ny", "nz"), 1.1) | {"slice": SLICES}
    )
    if not all(np.all(np.abs(points[name]) < limit) for name, limit in limits.items()):
        raise ValueError("its obstacles are out of range")
    return points


def _block(corner: np.ndarray, bits: np.ndarray, points: np.ndarray) -> Submap:
    if bits.dtype != np.uint8 or bits.ndim != 2 or corner.shape != (2,):
        raise ValueError("its arrays have the wrong shapes")
    if not np.all(np.abs(corner) < 2 * MAX_MAP_DISTANCE_M):
        raise ValueError("its cells are out of range")
    return Submap.at(0, corner, bits & (0xFF ^ OBSTACLES), points)
