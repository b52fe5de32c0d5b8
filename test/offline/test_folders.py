"""Folders in each published layout, written here from the formats' descriptions. The truth is the rig's room."""

import json
import re
import sys
from dataclasses import dataclass, field

import camera_rig as rig
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.settings.sensing import RecordingSettings

LENS = rig.Lens()
WALK = [rig.pose((0.15 * n - 1, 0.05 * n, 1.2), 0.12 * n, 0.3) @ rig.LINK_FROM_OPTICAL for n in range(6)]
OPENGL = np.diag([1.0, -1, -1, 1])


def turned(axes, degrees):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler(axes, degrees, degrees=True).as_matrix()
    return pose


def vector(pose):
    return (*pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat())


def lines(rows, separator=" "):
    return "".join(separator.join(f"{value:.7f}" for value in np.ravel(row)) + "\n" for row in rows)


@dataclass
class Writer:
    """The camera takes `walk`, and the files give its poses in `world`."""

    folder: object
    units: float = 1000
    walk: list = field(default_factory=lambda: WALK)
    world: np.ndarray = field(default_factory=lambda: np.eye(4))
    lens: rig.Lens = LENS

    @property
    def poses(self):
        return [self.world @ pose for pose in self.walk]

    def put(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def images(self, depth_name, color_name, first=0, edit=lambda image: image):
        for number, pose in enumerate(self.walk, first):
            depth, color = map(edit, self.lens.render(pose))
            depth = (depth * self.units).round().astype(np.uint16)
            if depth_name.endswith("pgm"):
                head = f"P5\n# a comment\n{depth.shape[1]} {len(depth)}\n{depth.max()}\n"
                self.put(depth_name.format(number), head.encode() + depth.astype(">u2").tobytes())
            else:
                self.put(depth_name.format(number), rig.picture_file(depth, compress_level=1))
            if color_name:
                kind = "JPEG" if color_name.endswith("jpg") else "PNG"
                self.put(color_name.format(number), rig.picture_file(color, kind, quality=98))

    def tum(self, calibration=True):
        self.images("depth/{}.png", "rgb/{}.png")
        stamps = 1305031102.1604 + 0.2 * np.arange(len(self.walk))
        for kind in ("depth", "rgb"):
            listing = "".join(f"{stamp:.7f} {kind}/{n}.png\n" for n, stamp in enumerate(stamps))
            self.put(f"{kind}.txt", f"# {kind} maps\n{listing}")
        rows = [(stamp, *vector(pose)) for stamp, pose in zip(stamps, self.poses, strict=True)]
        self.put("groundtruth.txt", "# timestamp tx ty tz qx qy qz qw\n" + lines(rows))
        if calibration:
            self.put("calibration.txt", lines([self.lens.k[[0, 1, 0, 1], [0, 1, 2, 2]]]))
        return self.folder

    def three_d_match(self):
        self.images("seq-01/frame-{:06d}.depth.png", "seq-01/frame-{:06d}.color.png")
        self.put("camera-intrinsics.txt", lines(self.lens.k, "\t"))
        for number, pose in enumerate(self.poses):
            self.put(f"seq-01/frame-{number:06d}.pose.txt", lines(pose, "\t"))
        return self.folder

    def bundle_fusion(self):
        self.images("frame-{:06d}.depth.pgm", "frame-{:06d}.color.jpg")
        matrix = lines([np.pad(self.lens.k, (0, 1))])
        self.put("_info.txt", f"m_depthShift = {self.units}\nm_calibrationDepthIntrinsic = {matrix}")
        for number, pose in enumerate(self.poses):
            self.put(f"frame-{number:06d}.pose.txt", lines(pose))
        return self.folder

    def scannet(self):
        """Its numbers have no leading zeros, and its colour has a camera of its own."""
        self.images("depth/{}.png", "", first=7)
        wide = rig.Lens(96, 64, 60)
        for number, (truth, pose) in enumerate(zip(self.walk, self.poses, strict=True), 7):
            self.put(f"color/{number}.jpg", rig.picture_file(wide.render(truth)[1], "JPEG", quality=98))
            self.put(f"pose/{number}.txt", lines(pose))
        for name, lens in (("depth", self.lens), ("color", wide)):
            self.put(f"intrinsic/intrinsic_{name}.txt", lines(np.pad(lens.k, (0, 1))))
        return self.folder

    def redwood(self):
        self.images("depth/{:05d}.png", "image/{:05d}.jpg", first=1)
        self.put("apartment.log", "".join(f"{n}\t{n}\t{n + 1}\n{lines(p)}" for n, p in enumerate(self.poses)))
        camera = {"width": 64, "height": 48, "intrinsic_matrix": self.lens.k.T.ravel().tolist()}
        self.put("intrinsic.json", json.dumps(camera))
        return self.folder

    def replica(self):
        self.units = 6553.5
        self.images("room0/results/depth{:06d}.png", "room0/results/frame{:06d}.jpg")
        self.put("room0/traj.txt", lines(self.poses * 2))  # People often keep only the first images.
        camera = {"w": 64, "h": 48, "fx": 50.0, "fy": 50.0, "cx": 31.5, "cy": 23.5, "scale": self.units}
        self.put("cam_params.json", json.dumps({"camera": camera}))
        return self.folder / "room0"

    def nerfstudio(self):
        """Its intrinsics are those of a larger colour image."""
        self.images("depth/frame_{}.png", "images/frame_{}.png", first=8)
        frames = [
            {
                "file_path": f"./images/frame_{number}.png",
                "depth_file_path": f"depth\\frame_{number}.png",
                "transform_matrix": (pose @ OPENGL).tolist(),
            }
            for number, pose in enumerate(self.poses, 8)
        ]
        camera = {"w": 128, "h": 96, "fl_x": 100, "fl_y": 100, "cx": 64, "cy": 48, "camera_model": "OPENCV"}
        self.put("transforms.json", json.dumps(camera | {"frames": frames[::-1]}))
        return self.folder / "transforms.json"

    def stray_scanner(self):
        self.images("depth/{:06d}.png", "")
        self.put("camera_matrix.csv", lines(rig.Lens(480, 360, 375).k, ", "))
        rows = ["timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x\n"]
        for number, pose in enumerate(self.poses):
            values = lines([vector(turned("x", -90) @ pose)], ", ").strip()
            rows.append(f"{50.1 + 0.2 * number}, {number:06d}, {values}, 375.0, 375.0, 239.5, 179.5, \n")
            confidence = np.full((48, 64), 2, np.uint8)
            confidence[:, :3] = 0
            self.put(f"confidence/{number:06d}.png", rig.picture_file(confidence))
        self.put("odometry.csv", "".join(rows))
        return self.folder

    def bare(self):
        self.images("depth/{}.pgm", "color/{}.png", first=1)
        self.put("pose.txt", lines(map(vector, self.poses)))
        self.put("K.txt", lines(self.lens.k))
        return self.folder


LAYOUTS = "tum three_d_match bundle_fusion scannet redwood replica nerfstudio stray_scanner bare".split()  # noqa: SIM905


def read(folder, **settings):
    with Recording(folder, RecordingSettings(**settings), warn=lambda _: None) as recording:
        return list(recording.frames()), " ".join(recording.warnings())


def assert_walk(frames, color_within=2.5):
    rig.assert_room(frames, len(WALK), color_within=color_within)
    np.testing.assert_allclose([frame.pose for frame in frames], WALK, atol=1e-3)


def assert_level(frames, walk=WALK):
    """Each pose has its true height, pitch and roll."""
    np.testing.assert_allclose([frame.pose[2] for frame in frames], [pose[2] for pose in walk], atol=0.02)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_room(tmp_path, layout):
    frames, warnings = read(getattr(Writer(tmp_path / "my [1] é"), layout)())
    assert_walk(frames, None if layout == "stray_scanner" else 2.5)
    assert bool(warnings) == (layout in ("tum", "bare"))


SAVED_AS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("/", "\\"),
    "old mac": lambda text: text.replace("\n", "\r").rstrip(),
    "tabs and blank lines": lambda text: text.replace(" ", " \t").replace("\n", "  \n\n"),
    "commas": lambda text: text.replace(" ", ",") + ",,,\n",
    "a title": lambda text: "Walk 1 of 2\n" + text,
}


@pytest.mark.parametrize("layout", ["tum", "scannet", "redwood", "stray_scanner"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_tables_as_people_save_them(tmp_path, form, layout):
    getattr(Writer(tmp_path), layout)()
    for file in tmp_path.rglob("*"):
        if file.suffix in (".txt", ".log", ".csv"):
            file.write_bytes(SAVED_AS[form](file.read_text()).encode())
    assert_walk(read(tmp_path)[0], None)


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("tum", "depth.txt"),
        ("tum", "groundtruth.txt"),
        ("bare", "pose.txt"),
        ("stray_scanner", "odometry.csv"),
    ],
)
def test_decimal_commas_are_refused_by_line(tmp_path, layout, name):
    table = getattr(Writer(tmp_path), layout)() / name
    table.write_text(re.sub(r"\.(?=\d)", ",", table.read_text()))
    with pytest.raises(InputError, match=rf"{name}, line \d"):
        read(tmp_path)


@pytest.mark.parametrize("units", [1000, 4000, 5000, 10000])
def test_the_units_come_from_the_motion(tmp_path, units):
    frames, warnings = read(Writer(tmp_path, units).tum())
    assert_walk(frames)
    assert f"{units} units" in warnings


def test_motion_overrules_the_formats_units(tmp_path):
    assert_walk(read(Writer(tmp_path, 5000).scannet())[0])


@pytest.mark.parametrize("units", [1000, 5000])
def test_a_camera_that_only_turns_needs_a_floor_at_zero_or_the_scale(tmp_path, units):
    walk = [rig.pose((1.3, 0.8, 0.8), 0.1 * n, 0.6) @ rig.LINK_FROM_OPTICAL for n in range(4)]
    rig.assert_room(read(Writer(tmp_path / "a", units, walk).tum())[0])
    folder = Writer(tmp_path / "b", units, walk, world=rig.pose((0, 0, -0.8))).tum()
    with pytest.raises(InputError, match="set depth_scale"):
        read(folder)
    assert np.allclose(read(folder, depth_scale=1 / units)[0][0].depth, LENS.render(walk[0])[0], atol=1e-3)


def test_poses_that_are_not_in_metres_are_refused(tmp_path):
    path = Writer(tmp_path).nerfstudio()
    content = json.loads(path.read_text())
    for frame in content["frames"]:
        for row in frame["transform_matrix"][:3]:
            row[3] *= 2.3
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="Poses must be in metres"):
        read(path)


@pytest.mark.parametrize(
    "convert", [lambda pose: pose @ OPENGL, lambda pose: pose @ rig.LINK_FROM_OPTICAL.T, np.linalg.inv]
)
def test_other_conventions_of_poses_are_told_by_the_motion(tmp_path, convert):
    writer = Writer(tmp_path)
    writer.bare()
    writer.put("pose.txt", lines(map(convert, WALK)))
    frames, warnings = read(tmp_path)
    assert_walk(frames)
    assert "poses fit the depth only as" in warnings


def test_only_tums_own_folders_get_its_intrinsics(tmp_path):
    folder = Writer(tmp_path / "mine", 5000, WALK[:2], lens=rig.Lens(640, 480, 525)).tum(calibration=False)
    with pytest.raises(InputError, match="set intrinsics"):
        read(folder)
    rig.assert_room(read(folder, intrinsics="525, 525, 319.5, 239.5", color_topic="none")[0], 2)
    rig.assert_room(read(folder.rename(tmp_path / "rgbd_dataset_freiburg1_room"), color_topic="none")[0], 2)


def test_a_negative_fy_keeps_the_points_where_the_poses_put_them(tmp_path):
    writer = Writer(tmp_path, 5000)
    writer.images("depth/{}.png", "rgb/{}.png", edit=np.fliplr)
    y_up = [(n, *vector(pose @ turned("z", 180))) for n, pose in enumerate(WALK)]
    writer.put("livingRoom0.gt.freiburg", lines(y_up))
    assert_walk(read(tmp_path, intrinsics="50 -50 31.5 23.5")[0])


TURN = [rig.pose((0.1 * n, 0, 1.3), 0.5 * n, 0.2) @ rig.LINK_FROM_OPTICAL for n in range(9)]


@pytest.mark.parametrize(
    "walk", [WALK, TURN, [pose @ turned("z", 90) for pose in TURN]], ids=["walk", "turn", "portrait"]
)
@pytest.mark.parametrize("world", ["first optical", "first body", "y up", "z down", "a little off"])
def test_the_world_is_levelled_from_the_floor_and_walls(tmp_path, walk, world):
    worlds = {
        "first optical": np.linalg.inv(walk[0]),
        "first body": np.linalg.inv(walk[0] @ rig.LINK_FROM_OPTICAL.T),
        "y up": turned("x", -90),
        "z down": turned("x", 180),
        "a little off": turned("xy", [3, -2]),
    }
    frames, warnings = read(Writer(tmp_path, 1000, walk, worlds[world]).redwood())
    assert_level(frames, walk)
    assert "z up" in warnings


def test_a_level_world_keeps_its_coordinates_under_an_upside_down_camera(tmp_path):
    walk = [pose @ turned("z", 180) for pose in WALK]
    rig.assert_room(read(Writer(tmp_path, walk=walk).redwood())[0], len(walk))


def test_levelling_can_be_turned_off(tmp_path):
    writer = Writer(tmp_path, world=turned("x", 18))
    np.testing.assert_allclose(read(writer.redwood(), level=False)[0][0].pose, writer.poses[0], atol=1e-5)


def test_frames_whose_tracking_was_lost_or_whose_image_is_bad_are_skipped(tmp_path):
    writer = Writer(tmp_path)
    writer.scannet()
    writer.put("pose/8.txt", "-inf -inf -inf -inf\n" * 4)
    (tmp_path / "pose/9.txt").unlink()
    writer.put("depth/7.png", b"")
    frames, warnings = read(tmp_path)
    rig.assert_room(frames, 3)
    assert "Skipped 2 of 6 frames" in warnings
    assert "7.png" in warnings


def test_the_file_of_poses_is_chosen_by_the_user_where_it_is_unclear(tmp_path):
    (Writer(tmp_path).bare() / "pose.txt").rename(tmp_path / "estimate.txt")
    with pytest.raises(InputError, match="has no poses"):
        read(tmp_path)
    assert_walk(read(tmp_path, trajectory="estimate.txt")[0])
    assert_walk(read(tmp_path / "estimate.txt")[0])
    (tmp_path / "pose.txt").write_text(lines(map(vector, WALK[1:])))
    with pytest.raises(InputError, match="5 poses for 6 depth images"):
        read(tmp_path)
    (tmp_path / "traj_2.txt").touch()
    with pytest.raises(InputError, match=r"set trajectory to one of: pose.txt, traj_2.txt"):
        read(tmp_path)


def test_stray_scanners_video_and_confidence(tmp_path, monkeypatch):
    av = pytest.importorskip("av")
    with av.open(Writer(tmp_path).stray_scanner() / "rgb.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=60, width=128, height=96, bit_rate=10**7)
        for pose in WALK:
            picture = Image.fromarray(rig.Lens(128, 96, 100).render(pose)[1])
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    frames, _ = read(tmp_path)
    assert_walk(frames, color_within=4)
    assert not frames[0].depth[:, :3].any()
    monkeypatch.setitem(sys.modules, "av", None)
    frames, warnings = read(tmp_path)
    assert_walk(frames, None)
    assert "pip install av" in warnings
