"""Point clouds and meshes as binary PLY."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.display.meshes import Mesh
from im2pano3d_ros.geometry.poses import coordinate_type
from im2pano3d_ros.prediction import Prediction

_COLOR = [(name, "u1") for name in ("red", "green", "blue")]
_AFTER_POSITION = [
    *((name, "<f4") for name in ("nx", "ny", "nz")),
    *_COLOR,
    ("label", "u1"),
    *((name, "<f4") for name in ("confidence", "error")),
]
_FACE = np.dtype([("count", "u1"), ("vertices", "<i4", 3)])
_TYPE_NAMES = {"B": "uchar", "f": "float", "d": "double"}


def write_cloud(path: Path, prediction: Prediction, pixels: np.ndarray) -> None:
    """The panorama's points in a mask. Those that no camera coloured take their class's colour."""
    labels, colors = prediction.labels[pixels], prediction.colors[pixels]
    colors = np.where(colors.any(axis=1, keepdims=True), colors, CLASS_COLORS[labels])
    confidence, error = 1 - prediction.label_error[pixels], prediction.error[pixels]
    columns = [*prediction.normals[pixels].T, *colors.T, labels, confidence, error]
    _write_points(path, prediction.points[pixels], columns)


def write_hidden(path: Path, hidden: Hidden) -> None:
    """With the other clouds' properties, so that they can be joined. Voxels have no normals, which are 0."""
    normals, colors = np.zeros_like(hidden.points), CLASS_COLORS[hidden.labels]
    _write_points(
        path, hidden.points, [*normals.T, *colors.T, hidden.labels, hidden.confidence, hidden.error]
    )


@contextmanager
def mesh_writer(path: Path, near: np.ndarray) -> Iterator[Callable[[Mesh], None]]:
    """Gives a function that adds a piece to a mesh near the point `near`. Only one piece is in memory at a time."""
    vertex = np.dtype([*_position(near), *_COLOR])
    # The header holds both counts, and all vertices come before any face, so each waits in a file of its own.
    with TemporaryFile(dir=path.parent) as vertices, TemporaryFile(dir=path.parent) as faces:

        def add(piece: Mesh) -> None:
            rows = np.empty(len(piece.faces), _FACE)
            rows["count"], rows["vertices"] = 3, piece.faces + vertices.tell() // vertex.itemsize
            faces.write(rows.tobytes())
            vertices.write(np.rec.fromarrays([*piece.vertices.T, *piece.colors.T], dtype=vertex).tobytes())

        yield add
        with path.open("wb") as file:
            face_lines = (
                f"element face {faces.tell() // _FACE.itemsize}",
                "property list uchar int vertex_indices",
            )
            file.write(_header(vertex, vertices.tell() // vertex.itemsize, face_lines))
            for part in vertices, faces:
                part.seek(0)
                shutil.copyfileobj(part, file)


def _write_points(path: Path, points: np.ndarray, other_columns: list[np.ndarray]) -> None:
    vertex = np.dtype([*_position(np.abs(points).max(initial=0)), *_AFTER_POSITION])
    rows = np.rec.fromarrays([*points.T, *other_columns], dtype=vertex)
    path.write_bytes(_header(vertex, len(rows)) + rows.tobytes())


def _position(near: np.ndarray) -> list[tuple[str, str]]:
    return [(axis, np.dtype(coordinate_type(near)).newbyteorder("<").str) for axis in "xyz"]


def _header(vertex: np.dtype, count: int, more: Iterable[str] = ()) -> bytes:
    properties = (f"property {_TYPE_NAMES[vertex[name].char]} {name}" for name in vertex.names or ())
    lines = (
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {count}",
        *properties,
        *more,
        "end_header\n",
    )
    return "\n".join(lines).encode()
