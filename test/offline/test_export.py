"""The layout's files and the maps, read back as other tools read them."""

import json
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
import trimesh
import yaml
from layouts import FLAT, GUESSED_BED, SOFA
from PIL import Image

from im2pano3d_ros import InputError
from im2pano3d_ros.classes import Label
from im2pano3d_ros.display.meshes import flat
from im2pano3d_ros.offline.outputs import write_layout, write_map, write_predicted_map
from im2pano3d_ros.planning.layout.result import Layout
from im2pano3d_ros.planning.results import Occupancy

SVG = "{http://www.w3.org/2000/svg}"


def building(layout=FLAT, objects=(SOFA, GUESSED_BED)):
    ceiling = {"points": np.array([[0, 0, 2.7]]), "labels": np.array([Label.CEILING])}
    return SimpleNamespace(layout=layout, objects=objects, floor_z=0.0, **ceiling)


def test_the_data_has_every_part_and_marks_the_guesses(tmp_path):
    write_layout(tmp_path / "a.json", building(), "map")
    data = json.loads((tmp_path / "a.json").read_text())
    assert (data["frame_id"], data["wall_height"]) == ("map", 2.7)
    for kind in "walls", "doors", "rooms":
        assert [each["guessed"] for each in data[kind]] == [
            each.observed_share < 0.5 for each in getattr(FLAT, kind)
        ]
    assert [(each["start"], each["end"]) for each in data["walls"]] == [
        (list(each.start), list(each.end)) for each in FLAT.walls
    ]
    assert [(each["type"], each["area"]) for each in data["rooms"]] == [
        ("living room", 27),
        ("bedroom", 13.5),
    ]
    assert [(each["name"], each["guessed"]) for each in data["objects"]] == [("sofa", False), ("bed", True)]


def test_the_drawing_is_to_scale_with_dimensions_and_dashed_guesses(tmp_path):
    write_layout(tmp_path / "a.svg", building())
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    texts = {each.text for each in root.iter(f"{SVG}text")}
    assert {
        "9.00 m",
        "4.50 m",
        "6.00 m",
        "0.90 m",
        "living room",
        "27.0 m²",
        "bedroom?",
        "sofa",
        "bed?",
    } <= texts
    walls = [each for each in root.iter(f"{SVG}polyline") if each.get("class").startswith("wall")]
    ends = np.array([each.get("points").replace(",", " ").split() for each in walls], float)
    metres = [float(each.find(f"{SVG}title").text.split()[1]) for each in walls]
    scales = np.hypot(*(ends[:, 2:] - ends[:, :2]).T) / metres
    assert scales == pytest.approx(scales[0], rel=0.01)
    assert sum("stroke-dasharray" in each.attrib for each in walls) == sum(
        each.observed_share < 0.5 for each in FLAT.walls
    )


def test_the_model_stands_y_up_with_named_parts_and_translucent_guesses(tmp_path):
    write_layout(tmp_path / "a.glb", building())
    scene = trimesh.load(tmp_path / "a.glb")
    assert scene.bounds == pytest.approx(np.array([(-2.05, 0, -1.55), (7.05, 2.7, 3.05)]), abs=1e-3)
    sofa, bed = scene.geometry["sofa 7"], scene.geometry["bed 9 (guess)"]
    assert sofa.volume == pytest.approx(np.prod(SOFA.size), rel=1e-3)
    assert (sofa.visual.material.alphaMode, bed.visual.material.alphaMode) == ("OPAQUE", "BLEND")
    assert scene.geometry["room 0, living room"].area == pytest.approx(27)


@pytest.mark.parametrize("suffix", ["json", "SVG", "glb"])
def test_an_empty_layout_is_still_a_file(tmp_path, suffix):
    write_layout(path := tmp_path / f"a.{suffix}", building(Layout(), ()))
    {"json": json.loads, "SVG": ElementTree.fromstring, "glb": lambda _: trimesh.load(path)}[suffix](
        path.read_bytes()
    )


def test_a_wrong_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.json, \.svg or \.glb"):
        write_layout(tmp_path / "a.dxf", building())
    with pytest.raises(InputError, match=r"end in \.yaml"):
        write_map(tmp_path / "a.pgm", every_chance())
    assert not list(tmp_path.iterdir())


def test_a_concave_floor_is_covered_exactly_by_faces_that_look_up():
    corners = np.array([(0, 0), (4, 0), (4, 3), (3, 3), (3, 1), (1, 1), (1.5, 3), (0, 3)], float)
    mesh = flat(corners, 0.0, (1, 2, 3))
    triangles = shapely.polygons(mesh.vertices[mesh.faces][..., :2])
    assert shapely.area(triangles).sum() == pytest.approx(shapely.Polygon(corners).area)
    assert shapely.union_all(triangles).symmetric_difference(shapely.Polygon(corners)).area < 1e-9
    assert mesh.vertex_normals()[:, 2] == pytest.approx(1)


def every_chance():
    """Row 0 is measured, row 1 is guessed, and row 2 has no estimate."""
    chances = np.array([np.arange(101) % 2, np.arange(101) / 100, np.full(101, np.nan)], np.float32)
    return Occupancy(chances, np.arange(3)[:, None] == np.zeros(101), np.array([-1.5, 2.25]), 0.05)


def as_map_server_loads(path):
    """By the rules of nav2_map_server's map_io.cpp. No shade is at a threshold, where its releases differ."""
    about = yaml.safe_load(path.read_text())
    assert (about["negate"], about["origin"], about["resolution"]) == (0, [-1.5, 2.25, 0], 0.05)
    grey, alpha = np.moveaxis(np.asarray(Image.open(path.parent / about["image"]).convert("LA"))[::-1], 2, 0)
    darkness, free, occupied = 1 - grey / 255, about["free_thresh"], about["occupied_thresh"]
    assert min(abs(darkness - free).min(), abs(darkness - occupied).min()) > 1e-5
    between = {"trinary": -1, "scale": np.rint(100 * (darkness - free) / (occupied - free))}[about["mode"]]
    return np.select([alpha < 255, darkness > occupied, darkness < free], [-1, 100, 0], between)


def test_the_predicted_map_loads_as_the_node_publishes_it(tmp_path):
    write_predicted_map(tmp_path / "floor #2: east.yaml", occupancy := every_chance())
    cells = as_map_server_loads(tmp_path / "floor #2: east.yaml")
    np.testing.assert_array_equal(cells, occupancy.to_grid().cells)
    assert (cells[1].min(), cells[1].max()) == (1, 99)


def test_the_measured_map_holds_no_guess(tmp_path):
    write_map(tmp_path / "a.yaml", occupancy := every_chance())
    np.testing.assert_array_equal(
        as_map_server_loads(tmp_path / "a.yaml"),
        np.where(occupancy.observed, 100 * occupancy.probability, -1),
    )
