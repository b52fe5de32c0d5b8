"""From Sweet Home 3D's libraries to rooms that are furnished with them."""

import argparse
import zipfile
from random import Random

import numpy as np
import pytest

from im2pano3d_ros.classes import Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.house.library import Library
from im2pano3d_ros.sim.shapes import SHAPES
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data import pack
from im2pano3d_train.data.examples import Examples
from im2pano3d_train.data.readers.sweet_home import read_catalogues, read_mesh
from im2pano3d_train.labeller import furniture

# A seat with a back: y is up, and the front is towards +z.
SEAT = "v 0 0 1\nv 2 0 1\nv 2 0 0\nv 0 0 0\nv 1 1 0\nusemtl red\nf 1/1 2/2 3/3 4/4\nf 3 4 5\n"
LYING = "v 0 -1 0\nv 2 -1 0\nv 2 0 0\nv 0 0 0\nv 1 0 1\nusemtl red\nf 1 2 3 4\nf 3 4 5\n"


def write_library(folder, *models):
    lines = []
    with zipfile.ZipFile(folder / "library.sh3f", "w") as library:
        for number, (name, text, more) in enumerate(models, 1):
            fields = {"name": name, "model": f"/{number}.obj", "width": 200, "depth": 90, "height": 80} | more
            lines += [f"{key}#{number}={value}" for key, value in fields.items()]
            library.writestr(f"{number}.obj", text)
        library.writestr("PluginFurnitureCatalog.properties", "\r\n".join(lines))
    return folder


def packed(folder):
    pack.main(argparse.ArgumentParser(), [str(folder), str(folder / "packed.npz")])
    return Library.load(folder / "packed.npz")


def test_a_mesh_stands_upright_at_its_size_with_its_back_towards_minus_y(tmp_path):
    turned = {"modelRotation": "1 0 0 0 0 1 0 -1 0"}
    entries = read_catalogues(write_library(tmp_path, ("Sofa", SEAT, {}), ("Couch", LYING, turned)))
    upright, lying = (read_mesh(entry)[0] for entry in entries)
    assert upright.max(axis=(0, 1)) == pytest.approx([1, 0.45, 0.8])
    assert upright[-1, -1] == pytest.approx([0, -0.45, 0.8])
    assert lying == pytest.approx(upright)


@pytest.mark.parametrize(
    ("name", "more", "kind", "label"),
    [
        ("Bedside table", {}, "cabinet", Label.CABINET),
        ("Sofa bed", {}, "sofa", Label.SOFA),
        ("Armchair", {"category": "Office"}, "office chair", Label.CHAIR),
        ("Upper cabinet", {"elevation": 140}, "hanging cabinet", Label.CABINET),
        ("Table fan", {"width": 30, "depth": 20, "height": 40}, "small object", Label.OBJS),
    ],
)
def test_the_name_and_size_give_the_class(tmp_path, name, more, kind, label):
    (entry,) = read_catalogues(
        write_library(tmp_path, (name, SEAT, more), ("Table", SEAT, {"category": "Exterior"}))
    )
    assert (entry.kind, entry.label) == (kind, label)


def test_packed_meshes_furnish_houses_where_they_fit(tmp_path):
    library = packed(write_library(tmp_path, ("Sofa", SEAT, {})))
    assert library.choose(Random(0), "sofa", (2.2, 1.0)).size_m == pytest.approx([2, 0.9, 0.8])
    assert library.choose(Random(0), "sofa", (0.5, 0.5)) is library.choose(Random(0), "bed") is None
    sofas = [
        np.sum(generate_house(seed, "home", library=library).scene.face_class == Label.SOFA)
        for seed in range(6)
    ]
    # Solids have an even number of triangles, and the mesh has three.
    assert any(count % 2 for count in sofas)
    assert Examples(DataSettings(library=tmp_path / "packed.npz"), 32, "t")[0].truth.observed.all()


@pytest.mark.slow
def test_a_fine_mesh_is_simplified_and_keeps_its_shape(tmp_path):
    pytest.importorskip("open3d")
    balls = np.concatenate([SHAPES["ball"] + np.array([i % 8, i // 8, 0]) for i in range(32)])
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in balls.reshape(-1, 3))
    text += "".join(f"f {i} {i + 1} {i + 2}\n" for i in range(1, 3 * len(balls), 3))
    (mesh,) = packed(
        write_library(tmp_path, ("Chair", text, {"width": 50, "depth": 10, "height": 40}))
    ).meshes
    assert len(mesh.triangles) < len(balls) / 2
    assert np.ptp(mesh.triangles, axis=(0, 1)).min() > 0.85


def test_held_out_furniture_is_in_a_file_of_its_own_and_in_no_other(tmp_path):
    write_library(tmp_path, *[(name, SEAT, {}) for name in ("Sofa", "Table") for _ in range(4)])
    first, second = str(tmp_path / "a.npz"), str(tmp_path / "b.npz")
    with pytest.raises(InputError, match="another file"):
        pack.main(argparse.ArgumentParser(), [str(tmp_path), first, "--held-out", first])
    pack.main(argparse.ArgumentParser(), [str(tmp_path), first, "--held-out", second])
    trained, held_out = Library.load(first), Library.load(second)
    assert [mesh.kind for mesh in held_out.meshes] == ["sofa", "table"]
    assert len(trained.shapes | held_out.shapes) == len(trained.shapes) + 2 == 8


def test_damaged_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"1\.obj in .* cannot be read"):
        packed(write_library(tmp_path, ("Sofa", "v 0 0 0\nf 1 2 3\n", {})))
    with pytest.raises(InputError, match="not a library from"):
        Library.load(tmp_path / "library.sh3f")


def test_the_colour_heads_furniture_stands_on_the_floor_inside_the_room(tmp_path):
    pieces = furniture.read_libraries(write_library(tmp_path, ("Corner sofa", SEAT, {})))
    scenes = furniture.furnish(pieces, (0, 0, 6, 5), np.array([3, 2.5, 1]), np.random.default_rng(0))
    assert set(pieces) == {Label.SOFA}
    assert scenes
    for scene in scenes:
        assert np.allclose([scene.triangles[..., 2].min(), scene.triangles[..., 2].max()], [0, 0.8])
        assert (abs(scene.triangles[..., :2] - (3, 2.5)) < (3.3, 2.8)).all()
