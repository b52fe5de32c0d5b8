"""Occupancy for Nav2's map_server: a YAML file, with its picture beside it under the same name."""

import io
from os import PathLike
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN
from im2pano3d_ros.planning.results import Occupancy

_UNKNOWN_SHADE = 205


def write_map(path: str | PathLike, occupancy: Occupancy) -> None:
    """Only the measured cells, as free, occupied or unknown. This is the map that a robot may trust."""
    shades = np.where(occupancy.observed, np.where(occupancy.probability > 0.5, 0, 254), _UNKNOWN_SHADE)
    # The usual free_thresh of 0.25 would make the grey of unknown cells, 0.196, load as free.
    _write(path, occupancy, shades, ".pgm", mode="trinary", occupied_thresh=0.65, free_thresh=0.196)


def write_predicted_map(path: str | PathLike, occupancy: Occupancy) -> None:
    """It loads with the values of `~/occupancy/predicted`: 0 and 100 are measured, and 1 to 99 are guesses.

    So only pure white and pure black pass the thresholds. In this mode, map_server takes transparent as unknown.
    """
    cells = occupancy.to_grid().cells
    known = cells != UNKNOWN
    shades = np.where(known, np.rint(255 * (1 - cells / OCCUPIED)), _UNKNOWN_SHADE)
    picture = np.dstack([shades, 255 * known])
    _write(path, occupancy, picture, ".png", mode="scale", occupied_thresh=0.999, free_thresh=0.001)


def _write(
    path: str | PathLike, occupancy: Occupancy, picture: np.ndarray, suffix: str, **reading: object
) -> None:
    path, content = Path(path).expanduser(), io.BytesIO()
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"a map's file must end in .yaml, not {path.name}; its picture is written beside it")
    Image.fromarray(picture[::-1].astype(np.uint8)).save(content, Image.registered_extensions()[suffix])
    description = {
        "image": path.with_suffix(suffix).name,
        "resolution": float(occupancy.resolution),
        "origin": [*(round(float(value), 6) for value in occupancy.origin), 0.0],
        "negate": 0,
        **reading,
    }
    write_atomically(path.with_suffix(suffix), content.getvalue())
    write_atomically(path, yaml.safe_dump(description, sort_keys=False, default_flow_style=None).encode())
