"""`mesh.ply`, and a copy of it that is small enough for the report."""

from collections.abc import Iterable
from importlib import import_module
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from im2pano3d_ros.display.building import HIGHEST_CUT_M
from im2pano3d_ros.display.meshes import Mesh, Surface, joined
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.export.ply import mesh_writer
from im2pano3d_ros.offline.mesh.keyframes import Keyframes, StoredFrame, ViewChanges
from im2pano3d_ros.offline.mesh.tsdf import fuse, voxel_for
from im2pano3d_ros.offline.output_settings import MESH, OutputSettings

_MOST_PREVIEW_FACES = 600_000


def why_no_open3d() -> str:
    """Empty if Open3D loads. It has no wheel for some machines, and needs system libraries on the rest."""
    try:
        import_module("open3d")
    except (ImportError, OSError) as error:
        return f"Open3D does not load ({error})"
    return ""


def write_mesh(
    path: str | PathLike,
    frames: Iterable[Frame],
    extrapolator: Extrapolator | None = None,
    resolution: float = OutputSettings.mesh_resolution,
) -> None:
    """Add `frames` to `extrapolator`, or to a new one, and write their coloured surface as PLY, in its output frame.

    `resolution` is a voxel's side in metres; 0 chooses one from the size of the building.
    """
    if reason := why_no_open3d():
        raise InputError(f"no mesh can be made, because {reason}")
    voxel_m = OutputSettings(mesh_resolution=resolution).mesh_resolution
    path, extrapolator = Path(path).expanduser().resolve(), extrapolator or Extrapolator()
    with TemporaryDirectory(prefix=".im2pano3d-", dir=path.parent) as scratch:
        keyframes, views = Keyframes(Path(scratch), extrapolator.config), ViewChanges()
        for frame in frames:
            fused = extrapolator.add(frame)
            if fused and views.is_new(fused, frame.stamp) and (snapshot := extrapolator.snapshot()):
                keyframes.add(fused, snapshot, frame.stamp)
        if (snapshot := extrapolator.snapshot()) is None:
            raise InputError("there is nothing to make a mesh from: give at least one frame")
        write_surface(Path(scratch, MESH), keyframes.placed(snapshot.anchors), voxel_m)
        Path(scratch, MESH).replace(path)


def write_surface(path: Path, keyframes: list[StoredFrame], voxel_m: float) -> Surface:
    """Write the whole mesh. Returns a copy to look at: without its ceiling, and coarsened if it is large."""
    voxel_m = voxel_m or voxel_for(keyframes)
    preview, cell_m = Surface(), voxel_m
    top_z = max((each.pose[2, 3] - each.height_m for each in keyframes[-1:]), default=0) + HIGHEST_CUT_M
    with mesh_writer(path, keyframes[-1].pose[:3, 3] if keyframes else np.zeros(3)) as add:
        for tile in fuse(keyframes, voxel_m):
            add(tile.mesh)
            tile = tile.keeping(tile.mesh.vertices[tile.mesh.faces[:, 0], 2] < top_z)
            tile = _coarsened(tile, cell_m) if cell_m > voxel_m else tile
            preview = Surface(
                joined([preview.mesh, tile.mesh]), np.append(preview.first_seen_s, tile.first_seen_s)
            )
            while len(preview.mesh.faces) > _MOST_PREVIEW_FACES:
                cell_m *= 1.25
                preview = _coarsened(preview, cell_m)
    return preview


def _coarsened(surface: Surface, cell_m: float) -> Surface:
    """Vertex clustering: those in one cubic cell become one, at their mean. Open3D's would lose the times."""
    mesh = surface.mesh
    if not len(mesh.faces):
        return surface
    cells = (mesh.vertices // cell_m).astype(np.int64)
    keys = (cells - cells[0]) @ (1 << 42, 1 << 21, 1)
    _, cluster, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    columns = *mesh.vertices.T, *mesh.colors.T, surface.first_seen_s
    means = np.column_stack([np.bincount(cluster, column) / sizes for column in columns])
    faces = cluster[mesh.faces]
    merged = Mesh(means[:, :3], faces, np.rint(means[:, 3:6]).astype(np.uint8))
    kept, used = merged.keeping((faces != np.roll(faces, 1, axis=1)).all(axis=1))
    return Surface(kept, means[used, 6].astype(np.float32))
