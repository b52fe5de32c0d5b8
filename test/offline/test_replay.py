import json
import re
import shutil
import sys
from collections import Counter

import camera_rig as rig
import numpy as np
import pytest
import yaml
from PIL import Image

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.cli import main
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.mesh.builder import why_no_open3d
from im2pano3d_ros.offline.output_folder import MANIFEST, OutputFolder
from im2pano3d_ros.offline.output_settings import FILES
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.offline.replay_command import settings_in

LENS = rig.Lens(160, 120, 110)
TIMES = rig.stamps(12, 0.2)
FORMAT_1 = """format_version frame_id class_names room_types center points normals probabilities labels observed colors
error label_error range_quantiles room_type stamp occupancy_probability occupancy_observed occupancy_origin
occupancy_resolution next_view_position next_view_yaw next_view_gain next_view_alternatives no_view_reason objects
volume_occupied volume_labels volume_confidence volume_observed volume_origin volume_resolution volume_floor_z
volume_stamp"""
pytestmark = pytest.mark.slow


def walk(encode=None):
    return rig.robot(2.4) + rig.depth_stream(TIMES, LENS, encode=encode) + rig.color_stream(TIMES, LENS)


def replay(bag, out, *options):
    return main(["replay", str(bag), "--out", str(out), "--no-mesh", *map(str, options)])


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return rig.write_bag(tmp_path_factory.mktemp("bags") / "walk", walk())


@pytest.fixture(scope="module")
def out(bag, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results") / "new" / "folder"
    assert replay(bag, folder, "--mesh") == 0
    return folder


@pytest.fixture(scope="module")
def extrapolator(bag):
    extrapolator = Extrapolator()
    with Recording(bag) as recording:
        for frame in recording.frames():
            extrapolator.add(frame)
    return extrapolator


@pytest.fixture(scope="module")
def prediction(extrapolator):
    return extrapolator.predict()


def read_cloud(path):
    head, body = path.read_bytes().split(b"end_header\n", 1)
    fields = re.findall(r"property (\w+) (\w+)", head.decode())
    cloud = np.frombuffer(body, [(name, {"float": "<f4", "uchar": "u1"}[kind]) for kind, name in fields])
    assert f"element vertex {len(cloud)}\n".encode() in head
    return cloud, np.column_stack([cloud[axis] for axis in "xyz"])


def off_the_walls(points):
    return np.abs(np.maximum(rig.LOW - points, points - rig.HIGH).max(axis=1))


def test_replay_gives_what_the_python_api_does(out, prediction):
    assert {file.name for file in out.iterdir()} == {*FILES, MANIFEST} - (
        {"mesh.ply"} if why_no_open3d() else set()
    )
    with np.load(out / "prediction.npz") as arrays:
        for name in (
            "center",
            "points",
            "normals",
            "probabilities",
            "observed",
            "colors",
            "error",
            "label_error",
        ):
            np.testing.assert_allclose(arrays[name], getattr(prediction, name), atol=1e-3)
        for name in ("probability", "observed", "origin", "resolution"):
            np.testing.assert_allclose(
                arrays[f"occupancy_{name}"], getattr(prediction.occupancy, name), atol=1e-3
            )
        assert arrays["next_view_position"] == pytest.approx(prediction.next_view.position)
        assert arrays["frame_id"] == "odom"
        assert all(arrays[name].dtype != object for name in arrays)


def test_the_arrays_are_still_those_of_format_1(out):
    with np.load(out / "prediction.npz") as arrays:
        assert arrays["format_version"] == 1
        assert set(FORMAT_1.split()) <= set(arrays)
        assert (
            " ".join(arrays["objects"].dtype.names)
            == "id label center size yaw confidence observed_share in_view"
        )
        assert arrays["class_names"][-2:].tolist() == ["furn", "objs"]


def test_without_open3d_the_rest_is_written_and_an_older_mesh_is_not_left(
    bag, out, tmp_path, monkeypatch, capsys
):
    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    monkeypatch.setitem(sys.modules, "open3d", None)
    assert replay(bag, tmp_path, "--mesh") == 0
    assert {file.name for file in tmp_path.iterdir()} == {*FILES, MANIFEST} - {"mesh.ply"}
    for text in capsys.readouterr().err, (tmp_path / "report.html").read_text(encoding="utf-8"):
        assert "mesh.ply is left out, because Open3D does not load" in text


def test_the_rerun_log_has_the_frames_the_mesh_and_the_guesses(bag, tmp_path):
    chunks = pytest.importorskip("rerun.chunk")
    assert replay(bag, tmp_path, "--rerun", "--mesh", "--mesh-resolution", 0.1) == 0
    rows = Counter()
    for chunk in chunks.RrdReader(tmp_path / "run.rrd").stream():
        rows[str(chunk.entity_path).split("/")[-1]] += chunk.num_rows
    assert rows["depth"] == rows["color"] >= 3
    assert min(rows[name] for name in ("walls", "objects", "room", "path", "next_view")) >= 3
    assert rows["0"] or why_no_open3d()


def test_the_layouts_measured_walls_are_the_rooms(out):
    walls = [each for each in json.loads((out / "layout.json").read_text())["walls"] if not each["guessed"]]
    middles = np.mean([(each["start"], each["end"]) for each in walls], axis=1)
    assert np.median(off_the_walls(np.insert(middles, 2, 1.0, axis=1))) < 0.2


def test_the_observed_cloud_is_the_painted_room(out, prediction):
    cloud, points = read_cloud(out / "observed.ply")
    assert len(cloud) == prediction.observed.sum()
    assert np.median(off_the_walls(points)) < 0.03
    assert np.median(np.abs(cloud["red"].astype(int) - rig.paint(points)[:, 0])) < 4


def test_the_map_loads_as_map_server_reads_it(out):
    about = yaml.safe_load((out / "map.yaml").read_text())
    darkness = 1 - np.asarray(Image.open(out / about["image"]))[::-1] / 255

    def places(cells):
        return (np.argwhere(cells)[:, ::-1] + 0.5) * about["resolution"] + about["origin"][:2]

    free, occupied = places(darkness < about["free_thresh"]), places(darkness > about["occupied_thresh"])
    assert min(len(free), len(occupied)) > 50
    assert (np.abs(free) < rig.HIGH[:2] + 0.1).all()
    assert np.abs((np.abs(occupied) - rig.HIGH[:2]).max(axis=1)).max() < 0.15


def test_invalid_depth_and_flying_pixels_make_no_surface(tmp_path):
    rng = np.random.default_rng(0)
    still, lens = rig.optical_at(rig.START), rig.Lens(640, 480, 440)

    def board_before_the_wall(_, head):
        depth = lens.render(still)[0]
        edges = rng.uniform(0.2, 0.8, (len(depth), 4))
        depth[:, [238, 239, 400, 401]] = edges + (1 - edges) * depth[:, [238, 239, 400, 401]]
        depth[:, 240:400] = 1
        junk = rng.choice([np.nan, -np.inf, 0], depth.shape)
        return rig.image(
            np.where(rng.random(depth.shape) < 0.1, junk, depth).astype(np.float32), "32FC1", head
        )

    mount = [(rig.START, "/tf_static", rig.tf(rig.transform(0, "odom", rig.OPTICAL, still)))]
    bag = rig.write_bag(
        tmp_path / "bag", mount + rig.depth_stream(TIMES[:4], lens, encode=board_before_the_wall)
    )
    assert replay(bag, tmp_path / "out") == 0
    with np.load(tmp_path / "out" / "prediction.npz") as arrays:
        assert np.isfinite(arrays["points"]).all()
        points = arrays["points"][arrays["observed"]]
    off_the_board = np.abs((points - still[:3, 3]) @ still[:3, 2] - 1)
    assert (off_the_board < 0.03).mean() > 0.1
    assert (np.minimum(off_the_walls(points), off_the_board) > 0.15).mean() < 0.001


@pytest.mark.parametrize(("scale", "words"), [(0, "no valid depth"), (10, "set --depth-scale")])
def test_useless_depth_gives_finite_results_and_a_warning(tmp_path, capsys, scale, words):
    bag = rig.write_bag(tmp_path / "bag", walk(lambda depth, head: rig.image(depth * scale, "32FC1", head)))
    assert replay(bag, tmp_path / "out") == 0
    assert words in capsys.readouterr().err
    with np.load(tmp_path / "out" / "prediction.npz") as arrays:
        assert np.isfinite(arrays["points"]).all()
        assert not arrays["observed"].any()


def test_a_second_run_replaces_its_own_files_but_not_an_edited_one(bag, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / ".im2pano3d-writing-killed").mkdir()
    assert replay(bag, tmp_path) == replay(bag, tmp_path, "--robot-radius", 0.3) == 0
    (tmp_path / "map.pgm").write_bytes(b"retouched")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert replay(bag, tmp_path) == 1
    assert "map.pgm" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert before[tmp_path / "notes.txt"] == b"mine"


@pytest.mark.parametrize(
    "put", [lambda path: path.write_text("mine"), lambda path: path.symlink_to("nowhere")]
)
def test_a_file_that_appears_during_the_work_is_kept(tmp_path, put):
    with pytest.raises(InputError, match="did not write"), OutputFolder(tmp_path, ["a"]).staging() as staged:
        (staged / "a").write_text("ours")
        put(tmp_path / "a")
    assert [file.name for file in tmp_path.iterdir()] == ["a"]


def test_a_failed_run_leaves_the_last_results(tmp_path):
    with OutputFolder(tmp_path, ["a"]).staging() as staged:
        (staged / "a").write_text("whole")
    with pytest.raises(KeyboardInterrupt), OutputFolder(tmp_path, ["a"]).staging() as staged:
        (staged / "a").write_text("ha")
        raise KeyboardInterrupt
    assert (tmp_path / "a").read_text() == "whole"


def test_errors_name_the_option_and_leave_no_folder(bag, tmp_path, capsys):
    assert replay(bag, tmp_path / "out", "--depth-topic", "/nowhere") == 1
    assert "set --depth-topic to one of" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_nodes_parameter_file_is_accepted(tmp_path, request):
    shipped = settings_in(request.config.rootpath / "config" / "im2pano3d.yaml")
    assert shipped["max_range"] == 6
    file = tmp_path / "params.yaml"
    file.write_bytes(
        b"\xef\xbb\xbf/**:\r\n  ros__parameters:\r\n"
        b"    use_sim_time: true\r\n    backend: standard\r\n    max_range: 5\r\n"
    )
    assert settings_in(file) == {"max_range": 5.0}
    file.write_text("max_rnage: 5")
    with pytest.raises(InputError, match="did you mean 'max_range'"):
        settings_in(file)


def test_the_report_has_earlier_moments_and_ends_on_the_result(out):
    page = (out / "report.html").read_text(encoding="utf-8")
    moments = json.loads(re.search(r'application/json">(.*?)</script>', page, re.S)[1])["moments"]
    assert len(moments) >= 3
    assert moments[0]["observedShare"] < moments[-1]["observedShare"]
    assert 'id="hindsight"' in page
    with np.load(out / "prediction.npz") as arrays:
        assert moments[-1]["observedShare"] == arrays["observed"].mean()
        assert [each["id"] for each in moments[-1]["objects"]] == arrays["objects"]["id"].tolist()


def test_the_completed_cloud_holds_the_volumes_hidden_surfaces(out, extrapolator):
    volume, (_, points) = extrapolator.complete(), read_cloud(out / "completed.ply")
    with np.load(out / "prediction.npz") as arrays:
        np.testing.assert_allclose(arrays["volume_occupied"], volume.occupied, atol=1e-3)
        hidden = (arrays["volume_occupied"] > 0.5) & ~arrays["volume_observed"]
    assert hidden.any()
    np.testing.assert_allclose(points, volume.centers(hidden), atol=1e-4)
