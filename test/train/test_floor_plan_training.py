import json
from random import Random

import numpy as np
import pytest
from PIL import Image
from torch.utils.data import default_collate

from im2pano3d_ros import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import FREE, OCCUPIED, cell_centers, values_at
from im2pano3d_ros.geometry.poses import optical_pose
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.networks.floor_plan.inputs import PANORAMA
from im2pano3d_ros.networks.floor_plan.predictor import FloorPlanPredictor
from im2pano3d_ros.planning.layout.result import Layout, Segment
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.quick.building import DOORWAY, FLOOR, FURNITURE, WALL, from_scene
from im2pano3d_ros.sim.quick.mapper import QuickMapper, Sensor
from im2pano3d_train.cli import main
from im2pano3d_train.config import DataSettings
from im2pano3d_train.floor_plan import furnishing
from im2pano3d_train.floor_plan.dataset import FloorPlanTensors
from im2pano3d_train.floor_plan.episodes import SOURCES, draw_site
from im2pano3d_train.floor_plan.measures import layout_scores
from im2pano3d_train.floor_plan.plans import from_plan, read_plans, read_polimi, read_resplan


def run(*arguments):
    return main([str(argument) for argument in arguments])


def write_resplan(path, scale=3.0, encoding="utf-8"):
    """A bedroom and a living room of 4 x 4 m, with a door between them."""

    def boxes(*bounds):
        rings = [np.array([[a, b], [c, b], [c, d], [a, d], [a, b]]) * scale for a, b, c, d in bounds]
        return [{"geom": {"type": "Polygon", "coordinates": [ring.tolist()]}} for ring in rings]

    rooms = {
        "bedroom": boxes((0, 0, 4, 4)),
        "living": boxes((4.2, 0, 8.2, 4)),
        "balcony": boxes((8.4, 0, 10, 4)),
    }
    parts = {"door": boxes((4, 1, 4.2, 1.85)), "interior_wall": boxes((4, 0, 4.2, 4))}
    path.write_text(json.dumps({"instances": {"room": rooms, "structural": parts}}), encoding)
    return path


def flat(tmp_path):
    return from_plan(read_resplan(write_resplan(tmp_path / "flat.json")), np.zeros(2), np.array([10, 4]))


def kinds_at(building, *points):
    return values_at(building.grid(building.kinds(1.0).view(np.int8)), np.array(points)).tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_flat_is_scaled_by_its_doors(tmp_path, encoding):
    plan = read_resplan(write_resplan(tmp_path / "flat.json", 0.4, encoding))
    building = from_plan(plan, np.zeros(2), np.array([10, 4]))
    points = (1, 1), (8.1, 3.9), (4.1, 3), (4.1, 1.4), (9, 2)
    assert kinds_at(building, *points) == [FLOOR, FLOOR, WALL, FLOOR | DOORWAY, 0]


def test_a_workplace_is_scaled_by_its_offices_and_its_point_doors_are_opened(tmp_path):
    def space(label, *corners):
        points = [f'<point x="{x}" y="{y}"/>' for x, y in corners]
        segments = "".join(
            f"<linesegment>{a}{b}<class>{'PORTAL' if a == b else 'WALL'}</class><type>EXPLICIT</type></linesegment>"
            for a, b in zip(points, points[1:] + points[:1], strict=True)
        )
        return (
            f"<space><labels><label>{label}</label></labels><bounding_polygon>{''.join(points)}</bounding_polygon>"
            f"<space_representation>{segments}</space_representation></space>"
        )

    spaces = space("OFFICE", (0, 0), (40, 0), (40, 20), (40, 20), (40, 35), (0, 35))
    spaces += space("CORRIDOR", (40, 0), (60, 0), (60, 35), (40, 35))
    scale = "".join(
        f"<{name}_distance><value>1</value></{name}_distance>" for name in ("real", "represented")
    )
    path = tmp_path / "office.xml"
    path.write_text(f"<building><scale>{scale}</scale><floor><spaces>{spaces}</spaces></floor></building>")
    plan = read_polimi(path)
    assert [shape.use for shape in plan[:2]] == ["office", "hallway"]
    building = from_plan(plan, np.zeros(2), np.array([6, 3.5]))
    assert kinds_at(building, (2, 2), (5, 2), (4.01, 1), (4.01, 2)) == [FLOOR, FLOOR, WALL, FLOOR | DOORWAY]


@pytest.mark.parametrize(
    ("name", "text"), [("a.json", "{"), ("a.json", "[]"), ("a.xml", "<a/>"), ("a.xml", "<"), ("a", "")]
)
def test_a_folder_without_readable_plans_is_refused_by_name(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=str(tmp_path)):
        read_plans(tmp_path)


def test_furniture_leaves_doorways_clear_and_survives_extrusion(tmp_path):
    for seed in range(5):
        building = flat(tmp_path)
        furnishing.furnish(building, Random(seed), 3.0)
        kinds = building.kinds(1.0)
        assert 0.2 < (kinds == FURNITURE).sum() * 0.05**2 / 32 < 0.8
        assert not building.obstacles(1.0)[building.doorways].any()
    again = from_scene(building.scene())
    floor = values_at(again.grid(again.kinds(1.0).view(np.int8)), cell_centers(building.grid(kinds))) & FLOOR
    assert not floor[building.obstacles(1.0)].any() and floor[kinds == FLOOR].mean() > 0.7


@pytest.mark.parametrize("source", SOURCES)
def test_drives_stay_on_the_floor(source):
    site = draw_site("test", "", False, source)
    poses = site.routes.drive(np.random.default_rng(0), 15, 8, 0.5)
    assert 14 < poses[-1, 3] <= 15
    assert (values_at(site.building.grid(site.kinds.view(np.int8)), poses[:, :2]) & FLOOR).all()


@pytest.mark.slow
def test_the_quick_mapper_draws_what_the_real_one_does(tmp_path):
    building = flat(tmp_path)
    furnishing.furnish(building, Random(1), 0.5)
    poses = np.array([(4.1, 1.45, yaw) for yaw in np.arange(7) * 0.9])
    quick, real = QuickMapper(building, 1.0, np.eye(2, 3), 0.05), Mapper(Config(max_range=4.0))
    quick.add(Sensor(), poses, np.tile(np.eye(2, 3), (len(poses), 1, 1)))
    scene, camera = building.scene(), DepthCamera(160, 92, max_range=4.0)
    for stamp, (x, y, yaw) in enumerate(poses):
        real.add(camera.capture(scene, optical_pose((x, y, 0.6), yaw), stamp, color=False))
    ours, theirs = quick.grid.cells, values_at(real.snapshot().grid, cell_centers(quick.grid))
    assert ((ours == FREE) & (theirs == FREE)).sum() > 0.75 * ((ours == FREE) | (theirs == FREE)).sum()
    assert 0.5 < (ours == OCCUPIED).sum() / (theirs == OCCUPIED).sum() < 2


@pytest.mark.slow
@pytest.mark.parametrize("mapped_share", [0.0, 1.0])
def test_the_truth_lies_under_what_was_measured(tmp_path, mapped_share):
    settings = DataSettings(plan_side=48, mapped_share=mapped_share, mapped_drives=1, cache=str(tmp_path))
    examples = FloorPlanTensors(settings, None, "train 0")
    indices = [site + 128 * turn for site in (0, 1) for turn in range(12)]
    batch = default_collate([examples[index] for index in indices])
    image, floor = batch["inputs"]["image"].numpy(), batch["kinds"][:, 0].numpy() / 16
    assert floor[image[..., 0] == 255].mean() > 0.98 and floor[image[..., 1] > 100].mean() < 0.7
    column, row = batch["robot"].numpy().astype(int).T
    assert floor[np.arange(len(indices)), row, column].min() > 0.5
    assert image[..., PANORAMA].any() == bool(mapped_share)


def test_layout_scores_count_wrong_and_missing_walls(tmp_path):
    def scores(*walls):
        layout = Layout(tuple(Segment(*np.reshape(wall, (2, 2)), 1.0) for wall in walls))
        found = layout_scores(layout, flat(tmp_path), np.array([[1.0, 1.0]]))
        return found["precision"], found["recall"]

    outer = [(0, 0, 8.2, 0), (8.2, 0, 8.2, 4), (8.2, 4, 0, 4), (0, 4, 0, 0)]
    assert scores(*outer, (4.1, 0, 4.1, 1), (4.1, 1.85, 4.1, 4)) == pytest.approx((1, 1), abs=0.01)
    assert scores(*outer) == pytest.approx((1, 0.82), abs=0.03)
    assert scores(outer[3], (2, 0.5, 2, 3.5))[0] == pytest.approx(4 / 7, abs=0.01)


@pytest.mark.slow
def test_a_run_is_trained_drawn_exported_and_scored(tmp_path, capsys):
    for folder in "plans", "worlds":
        (tmp_path / folder).mkdir()
    write_resplan(tmp_path / "plans/flat.json")
    Image.fromarray(np.pad(np.full((90, 160), 254, np.uint8), 5)).save(tmp_path / "worlds/room.png")
    settings = [
        "--config",
        "floor-plan",
        "data.source=plans",
        f"data.path={tmp_path / 'plans'}",
        "data.plan_side=32",
    ]
    settings += ["network.widths=[8,8,8,8]", "run.steps=2", "run.batch_size=2", "run.precision=float32"]
    assert run("fit", "--out", tmp_path / "run", "--device", "cpu", *settings) == 0
    assert run("preview", "--out", tmp_path / "preview.png", "--count", 1, *settings) == 0
    assert run("export", tmp_path / "run", tmp_path / "plan.safetensors") == 0
    network = FloorPlanPredictor(Config(floor_plan_weights=str(tmp_path / "plan.safetensors")), 1.0).network
    assert network.settings.widths == (8, 8, 8, 8)

    scoring = ["evaluate", "--out", tmp_path / "scores", "--worlds", tmp_path / "worlds", "--starts", 1]
    assert run(*scoring, "--weights", tmp_path / "run", "--weights", "bundled:floor_plan") == 0
    tables = json.loads((tmp_path / "scores/results.json").read_text())
    trained, bundled = (table["room"] for title, table in tables.items() if title.startswith("The same room"))
    assert bundled["occupancy"] > 0.5 and trained["a disc"] == bundled["a disc"]
    assert run(*scoring, "--weights", tmp_path / "run", "--weights", "bundled") == 1
    assert "cannot be compared" in capsys.readouterr().err


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there_is_refused_before_anything_is_written(tmp_path, capsys, device):
    assert run("fit", "--out", tmp_path / "run", "--config", "floor-plan", "--device", device) == 1
    assert "device" in capsys.readouterr().err and not (tmp_path / "run").exists()
