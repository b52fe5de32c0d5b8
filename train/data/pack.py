"""`im2pano3d-train pack-furniture`: simplify Sweet Home 3D furniture into a library that needs only NumPy."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from im2pano3d_ros.classes import PERSON
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.sim.house.library import FurnitureMesh, Library
from im2pano3d_train.data.readers.sweet_home import CatalogueEntry, read_catalogues, read_mesh

_TRIANGLES_PER_M = 280
"""Of a mesh's longest side. A pixel of the panorama network covers 5 cm at 1 m, so detail is wasted on it."""
_MOST_ERROR_M = 0.04
_CELLS = 60
"""Along the longest side. Vertices within one cell are merged first, which joins a mesh's loose parts."""


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.add_argument("folder", type=Path, help="a folder of Sweet Home 3D libraries (.sh3f)")
    parser.add_argument("out", type=Path, help="the .npz to write, for data.library")
    parser.add_argument(
        "--held-out", type=Path, metavar="FILE", help="write a sixth of each kind there instead, to test on"
    )
    parser.add_argument("--force", action="store_true", help="replace the files if they exist")
    args = parser.parse_args(argv)
    paths = [args.out, args.held_out] if args.held_out else [args.out]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--held-out must name another file than the library")
    for path in paths:
        if path.suffix != ".npz":
            raise InputError(f"{path} must end in .npz")
        if path.exists() and not args.force:
            raise InputError(f"{path} exists; pass --force to replace it")
    entries = [each for each in read_catalogues(args.folder) if each.label != PERSON and each.kind != "door"]
    meshes = [
        mesh for entry in tqdm(entries, unit="mesh", mininterval=2) if len((mesh := _packed(entry)).triangles)
    ]
    if not meshes:
        raise InputError(f"the libraries in {args.folder} hold no furniture")
    for path, own in zip(paths, split(meshes) if args.held_out else [meshes], strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Library(own).save(path)
        print(f"wrote {len(own)} meshes to {path} ({path.stat().st_size / 2**20:.1f} MiB)")
    return 0


def split(meshes: Sequence[FurnitureMesh]) -> tuple[list[FurnitureMesh], list[FurnitureMesh]]:
    """The meshes to train on, and every sixth of each kind, from its third."""
    counts: Counter[str] = Counter()
    parts: tuple[list[FurnitureMesh], list[FurnitureMesh]] = [], []
    for mesh in meshes:
        parts[counts[mesh.kind] % 6 == 2].append(mesh)
        counts[mesh.kind] += 1
    if not parts[1]:
        raise InputError("no kind of furniture has three meshes, so none can be held out")
    return parts


def _packed(entry: CatalogueEntry) -> FurnitureMesh:
    triangles = _simplified(read_mesh(entry)[0], max(entry.size_m)) / entry.size_m - (0, 0, 0.5)
    unit = triangles.clip(-0.5, 0.5).astype(np.float32)
    name = f"{entry.archive.stem}/{entry.member}"
    return FurnitureMesh(name, entry.kind, entry.label, entry.size_m, entry.elevation_m, unit)


def _simplified(triangles: np.ndarray, longest_m: float) -> np.ndarray:
    most = round(_TRIANGLES_PER_M * min(longest_m, 2))
    if len(triangles) <= most:
        return triangles
    import open3d

    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(triangles.reshape(-1, 3).astype(float)),
        open3d.utility.Vector3iVector(np.arange(3 * len(triangles), dtype=np.int32).reshape(-1, 3)),
    )
    mesh = mesh.simplify_vertex_clustering(longest_m / _CELLS)
    surface = open3d.core.Tensor.from_numpy(np.asarray(mesh.vertices, np.float32))
    # Thin panels can fold away altogether, so such a mesh is given more triangles.
    for budget in most, 2 * most, 4 * most:
        simple, scene = mesh.simplify_quadric_decimation(budget), open3d.t.geometry.RaycastingScene(1)
        if not len(simple.triangles):
            continue
        scene.add_triangles(open3d.t.geometry.TriangleMesh.from_legacy(simple))
        if np.quantile(scene.compute_distance(surface, 1).numpy(), 0.9) < _MOST_ERROR_M:
            break
    return np.asarray(simple.vertices)[np.asarray(simple.triangles)]
