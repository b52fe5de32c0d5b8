"""Furniture meshes to build with, as `im2pano3d-train pack-furniture` writes them."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically

_SIZE_SPREAD = 0.3
"""Of the log of the factor by which a mesh is stretched to fit its place."""
_MOST_STRETCH = 2.2


class FurnitureMesh(NamedTuple):
    name: str
    kind: str
    """What it can stand in for, such as `sofa` or `office chair`."""
    label: int
    size_m: tuple[float, float, float]
    """Width, depth and height."""
    elevation_m: float
    """Of its underside, if it hangs."""
    triangles: np.ndarray
    """(M, 3, 3) float32. They fill the cube from -0.5 to 0.5, with the front towards +y."""


class Library:
    def __init__(self, meshes: Sequence[FurnitureMesh]) -> None:
        self.meshes = tuple(meshes)
        self.shapes = {mesh.name: mesh.triangles for mesh in meshes}
        self._by_kind: dict[str, list[FurnitureMesh]] = defaultdict(list)
        for mesh in meshes:
            self._by_kind[mesh.kind].append(mesh)
        self._log_sizes = {kind: np.log([m.size_m for m in own]) for kind, own in self._by_kind.items()}

    def choose(self, rng: Random, kind: str, size_m: Sequence[float] = ()) -> FurnitureMesh | None:
        """A mesh of about that width, depth and height, of which the last or all may be left out."""
        if kind not in self._log_sizes:
            return None
        stretch = self._log_sizes[kind][:, : len(size_m)] - np.log(size_m)
        fits = (abs(stretch) < np.log(_MOST_STRETCH)).all(axis=1)
        weights = fits * np.exp(-0.5 * np.square(stretch / _SIZE_SPREAD).sum(axis=1))
        return rng.choices(self._by_kind[kind], weights.tolist())[0] if fits.any() else None

    def save(self, path: Path) -> None:
        *columns, triangles = zip(*self.meshes, strict=True)
        arrays: dict = dict(zip(FurnitureMesh._fields, map(np.array, columns), strict=False))
        buffer = io.BytesIO()
        np.savez_compressed(
            buffer, counts=list(map(len, triangles)), triangles=np.concatenate(triangles), **arrays
        )
        write_atomically(path, buffer.getvalue())

    @classmethod
    def load(cls, path: str | Path) -> "Library":
        try:
            with np.load(Path(path).expanduser()) as file:
                columns = [file[name].tolist() for name in FurnitureMesh._fields[:-1]]
                triangles = np.split(file["triangles"].astype(np.float32), np.cumsum(file["counts"])[:-1])
            return cls([FurnitureMesh(*row) for row in zip(*columns, triangles, strict=True)])
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} is not a library from `im2pano3d-train pack-furniture`: {error}"
            ) from error
