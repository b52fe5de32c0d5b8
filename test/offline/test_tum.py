import re

import camera_rig as rig
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.settings.sensing import RecordingSettings

TABLES = ("depth.txt", "rgb.txt", "groundtruth.txt", "calibration.txt")


def write_folder(folder, lens=None, units=5000, world=None):
    lens = lens or rig.Lens()
    tables = {name: ["# made for a test"] for name in TABLES}
    for kind, lag in (("depth", 0), ("rgb", 0.015)):
        (folder / kind).mkdir()
        for stamp in rig.stamps() + lag:
            depth, color = lens.render(rig.optical_at(stamp))
            pixels = color if kind == "rgb" else (depth * units).round().astype(np.uint16)
            (folder / kind / f"{stamp:.6f}.png").write_bytes(rig.picture_file(pixels, compress_level=1))
            tables[f"{kind}.txt"].append(f"{stamp:.6f} {kind}/{stamp:.6f}.png")
    for stamp in rig.stamps(70, 0.03) - 0.1:
        pose = (np.eye(4) if world is None else world) @ rig.optical_at(stamp)
        numbers = (stamp, *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat())
        tables["groundtruth.txt"].append(" ".join(f"{number:.4f}" for number in numbers))
    tables["calibration.txt"].append(f"{lens.focal} {lens.focal} {lens.k[0, 2]} {lens.k[1, 2]}")
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder


def read(folder, **settings):
    with Recording(folder, RecordingSettings(**settings)) as recording:
        return list(recording.frames()), " ".join(recording.warnings())


SAVED_AS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("/", "\\"),
    "old mac": lambda text: text.replace("\n", "\r").rstrip(),
    "tabs and blank lines": lambda text: text.replace(" ", " \t").replace("\n", "  \n\n"),
    "commas": lambda text: text.replace(" ", ",") + ",,,\n",
    "reversed": lambda text: "\n".join(text.splitlines()[::-1]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_tables_as_people_save_them(tmp_path, form):
    write_folder(tmp_path)
    for name in TABLES:
        (tmp_path / name).write_bytes(SAVED_AS[form]((tmp_path / name).read_text()).encode())
    rig.assert_room(read(tmp_path)[0], color_within=1.5)


@pytest.mark.parametrize("name", TABLES[:3])
@pytest.mark.parametrize("change", [lambda text: re.sub(r"\.(?=\d)", ",", text), lambda text: text[2:]])
def test_decimal_commas_and_bare_headings_are_refused_by_line(tmp_path, name, change):
    table = write_folder(tmp_path) / name
    table.write_text(change(table.read_text()))
    with pytest.raises(InputError, match=rf"{name}, line \d"):
        read(tmp_path)


def test_the_scale_and_intrinsics_can_be_given(tmp_path):
    (write_folder(tmp_path, units=1000) / "calibration.txt").unlink()
    with pytest.raises(InputError, match="set intrinsics"):
        read(tmp_path)
    frames, warnings = read(tmp_path, depth_scale=0.001, intrinsics="50, 50, 31.5, 23.5")
    rig.assert_room(frames)
    assert not warnings


def test_tums_own_camera_is_assumed_aloud(tmp_path):
    (write_folder(tmp_path, rig.Lens(640, 480, 525)) / "calibration.txt").unlink()
    frames, warnings = read(tmp_path, color_topic="none")
    rig.assert_room(frames)
    assert "Kinect is assumed" in warnings
    assert "5000 units" in warnings


@pytest.mark.parametrize("tilt", [0, 20])
def test_a_trajectory_with_y_down_is_stood_upright(tmp_path, tilt):
    y_down = np.eye(4)
    y_down[:3, :3] = Rotation.from_euler("x", 90 + tilt, degrees=True).as_matrix()
    frames, warnings = read(write_folder(tmp_path, world=y_down))
    rig.assert_room(frames)
    assert "z up" in warnings


def test_missing_images_are_skipped_and_named(tmp_path):
    (write_folder(tmp_path) / "depth" / "1000.000000.png").unlink()
    (tmp_path / "rgb.txt").unlink()
    frames, warnings = read(tmp_path)
    rig.assert_room(frames, 3)
    assert "1000.000000.png" in warnings


def test_a_folder_with_no_poses_says_so(tmp_path):
    (write_folder(tmp_path) / "groundtruth.txt").unlink()
    with pytest.raises(InputError, match="has no poses"):
        read(tmp_path)
