"""Labelled, coloured triangles, and a builder that assembles them from simple solids."""

import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.sim.shapes import SHAPES

CHUNK = 32
"""Triangles that share one bounding sphere."""

Color = tuple[float, float, float]
GREY: Color = (170, 170, 170)


@dataclass(frozen=True, eq=False)
class Scene:
    triangles: np.ndarray
    """(M, 3, 3) float32 corners in metres, z up. Both sides of a triangle are solid."""
    face_class: np.ndarray
    """(M,) uint8."""
    face_color: np.ndarray
    """(M, 3) uint8."""
    face_instance: np.ndarray | None = None
    """(M,) the number of the thing that each triangle belongs to, where a world's file says."""

    @classmethod
    def load(cls, path: str | Path) -> "Scene":
        """Read an .npz of `vertices`, `faces`, `face_class`, `face_color` and perhaps `face_instance`."""
        try:
            with np.load(path) as file:
                triangles = file["vertices"].astype(np.float32)[file["faces"]]
                classes, colors = (file[name].astype(np.uint8) for name in ("face_class", "face_color"))
                return cls(triangles, classes, colors, file.get("face_instance"))
        except (KeyError, IndexError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a world file: {error}") from error

    def __add__(self, other: "Scene") -> "Scene":
        return Scene(
            np.concatenate([self.triangles, other.triangles]),
            np.concatenate([self.face_class, other.face_class]),
            np.concatenate([self.face_color, other.face_color]),
        )

    @cached_property
    def chunk_spheres(self) -> np.ndarray:
        """(x, y, z, radius) round each run of `CHUNK` triangles."""
        corners = self.triangles.reshape(-1, 3)
        starts = np.arange(0, len(corners), 3 * CHUNK)
        low, high = np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)
        return np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])


class SceneBuilder:
    """Collects solids, in the world frame or in frames nested with `at`."""

    def __init__(self, shapes: Mapping[str, np.ndarray] = SHAPES) -> None:
        self._shapes = shapes
        self._solids: dict[str, list[tuple[float, ...]]] = {shape: [] for shape in shapes}
        self._frame = (0.0, 0.0, 0.0, 0.0)

    @contextmanager
    def at(self, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> Iterator[None]:
        """Move and turn the frame that solids are given in."""
        outer = self._frame
        self._frame = (*self._to_world(x, y, z), outer[3] + yaw)
        try:
            yield
        finally:
            self._frame = outer

    def solid(
        self,
        shape: str,
        base: Sequence[float],
        size: Sequence[float],
        label: int,
        color: Color = GREY,
        yaw: float = 0.0,
        tilt: float = 0.0,
    ) -> None:
        """Stand one of the shapes with the middle of its underside on `base`; `tilt` turns it about its own x."""
        position = self._to_world(*base)
        self._solids[shape].append((*position, *size, self._frame[3] + yaw, tilt, label, *color))

    def box(self, low: Sequence[float], high: Sequence[float], label: int, color: Color = GREY) -> None:
        (x0, y0, z0), (x1, y1, z1) = low, high
        self.solid("box", ((x0 + x1) / 2, (y0 + y1) / 2, z0), (x1 - x0, y1 - y0, z1 - z0), label, color)

    def build(self) -> Scene:
        parts = [
            _instances(self._shapes[shape], np.array(rows, np.float32))
            for shape, rows in self._solids.items()
            if rows
        ]
        return Scene(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def _to_world(self, x: float, y: float, z: float) -> tuple[float, float, float]:
        x0, y0, z0, yaw = self._frame
        cos, sin = math.cos(yaw), math.sin(yaw)
        return x0 + cos * x - sin * y, y0 + sin * x + cos * y, z0 + z


def _instances(shape: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    base, size, yaw, tilt, label, color = (
        rows[:, :3],
        rows[:, 3:6],
        rows[:, 6],
        rows[:, 7],
        rows[:, 8],
        rows[:, 9:],
    )
    cy, sy, ct, st = np.cos(yaw), np.sin(yaw), np.cos(tilt), np.sin(tilt)
    axes = np.array([[cy, sy, 0 * cy], [-sy * ct, cy * ct, st], [sy * st, -cy * st, ct]]).transpose(2, 0, 1)
    corners = (shape.reshape(-1, 3) + np.array([0, 0, 0.5], np.float32)) @ (axes * size[:, :, None]) + base[
        :, None
    ]
    return (
        corners.reshape(-1, 3, 3),
        np.repeat(label.astype(np.uint8), len(shape)),
        np.repeat(color.clip(1, 255).astype(np.uint8), len(shape), axis=0),
    )
