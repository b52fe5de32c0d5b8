"""The layouts that RGB-D data sets are published in. Each reader only lists files and reads text."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.poses import levelling
from im2pano3d_ros.offline.readers.alignment.units import OPENGL_FROM_OPTICAL
from im2pano3d_ros.offline.readers.folders import tables
from im2pano3d_ros.offline.readers.folders.calibration import find_calibration, read_lens
from im2pano3d_ros.offline.readers.folders.dataset import Dataset, untimed
from im2pano3d_ros.offline.readers.folders.trajectories import (
    Trajectory,
    find_trajectory,
    pose_from_vector,
    read_pose,
)
from im2pano3d_ros.offline.readers.images import read_depth
from im2pano3d_ros.sensing.images.camera_model import CameraModel

Reader = Callable[[Path, Path | None], Dataset]
"""Takes the folder, and the file of poses if the user has named one."""
Numbered = dict[float, Path]

_DEPTH_SUFFIXES = (".png", ".pgm", ".tif", ".tiff", ".npy")
_COLOR_SUFFIXES = (".png", ".jpg", ".jpeg", ".ppm", ".tif", ".tiff")
_MILLIMETRES = 1000.0
_STRAY_COLUMNS = "timestamp frame x y z qx qy qz qw"

# The cameras of the data sets that publish theirs only on a web page. Each is used only for its own data set.
_TUM = CameraModel(640, 480, (525.0, 525.0, 319.5, 239.5))
_ICL_NUIM = CameraModel(640, 480, (481.2, -480.0, 319.5, 239.5))
_SEVEN_SCENES = CameraModel(640, 480, (585.0, 585.0, 320.0, 240.0))
_REPLICA = CameraModel(1200, 680, (600.0, 600.0, 599.5, 339.5))


def find_reader(folder: Path) -> Reader | None:
    """The reader of a folder's layout; None if it has none of them."""
    marks: dict[str, Reader] = {
        "depth.txt": read_tum,
        "transforms*.json": read_nerfstudio,
        "camera_matrix.csv": read_stray_scanner,
        "results/depth*.png": read_replica,
        "*.depth.p[ng][gm]": read_frame_files,
        "seq-*/*.depth.png": read_only_sequence,
        "*[dD]epth*/*": read_image_folders,
    }
    return next((reader for mark, reader in marks.items() if any(folder.glob(mark))), None)


def read_tum(folder: Path, poses: Path | None) -> Dataset:
    """depth.txt and rgb.txt list the images by time. Many tools write this layout, in units of their own."""
    trajectory, listing = find_trajectory(folder, poses), folder / "depth.txt"
    if trajectory.stamps_ns is None:
        raise InputError(f"{trajectory.path}, line 1 and on: expected 'timestamp tx ty tz qx qy qz qw'")
    is_tums_own = "rgbd_dataset_freiburg" in folder.resolve().name + tables.read_text(listing)[:200]
    known: dict[str, Any] = {"lens": _TUM, "units_per_metre": 5000.0} if is_tums_own else {}
    return Dataset(
        tables.read_listing(listing),
        tables.read_listing(folder / "rgb.txt") if (folder / "rgb.txt").is_file() else {},
        dict(zip(trajectory.stamps_ns, trajectory.poses, strict=True)),
        **known | find_calibration(folder),
    )


def read_frame_files(folder: Path, poses: Path | None) -> Dataset:
    """7-Scenes, 3DMatch and BundleFusion: frame-000000.depth.png, with .color.png and .pose.txt beside it."""
    depths = _numbered(folder.glob("*.depth.*"), _DEPTH_SUFFIXES)
    colors = _numbered(folder.glob("*.color.*"), _COLOR_SUFFIXES)
    known: dict[str, Any] = {"units_per_metre": _MILLIMETRES}
    if (folder / "../TrainSplit.txt").is_file():
        known |= {"lens": _SEVEN_SCENES, "color_lens": _TUM}
    pose_files = _numbered(folder.glob("*.pose.txt"), (".txt",))
    return _join(folder, depths, colors, pose_files, poses, known)


def read_only_sequence(folder: Path, poses: Path | None) -> Dataset:
    """A scene of 7-Scenes or 3DMatch, which keeps each walk in a folder of its own."""
    sequences = sorted(path for path in folder.glob("seq-*") if path.is_dir())
    if len(sequences) > 1:
        raise InputError(f"{folder} holds several recordings; choose one of {', '.join(map(str, sequences))}")
    return read_frame_files(sequences[0], poses)


def read_replica(folder: Path, poses: Path | None) -> Dataset:
    """As iMAP and NICE-SLAM rendered it: results/depth000000.png and frame000000.jpg, and traj.txt."""
    depths = _numbered(folder.glob("results/depth*"), _DEPTH_SUFFIXES)
    colors = _numbered(folder.glob("results/frame*"), _COLOR_SUFFIXES)
    return _join(folder, depths, colors, {}, poses, {"lens": _REPLICA, "units_per_metre": 6553.5})


def read_image_folders(folder: Path, poses: Path | None) -> Dataset:
    """ScanNet's export, Redwood, Open3D and ICL-NUIM: numbered images in a depth folder and a colour folder."""
    depths = _numbered(_files_under(folder, "depth"), _DEPTH_SUFFIXES)
    colors = _numbered(_files_under(folder, "colou?r|rgb|^images?$"), _COLOR_SUFFIXES)
    pose_files = _numbered(_files_under(folder, "^poses?$"), (".txt",))
    known: dict[str, Any] = {}
    if any(folder.glob("*.gt.freiburg")):
        known = {"lens": _ICL_NUIM, "units_per_metre": 5000.0}
    elif pose_files:
        known = {"units_per_metre": _MILLIMETRES}
    return _join(folder, depths, colors, pose_files, poses, known)


def read_stray_scanner(folder: Path, poses: Path | None) -> Dataset:
    """The iPhone app's captures: odometry.csv, depth/, confidence/ and rgb.mp4. ARKit's world has y up."""
    depths = _numbered(folder.glob("depth/*"), _DEPTH_SUFFIXES)
    confidences = _numbered(folder.glob("confidence/*"), _DEPTH_SUFFIXES)
    dataset, z_up, stamps = Dataset({}, {}, {}, claims_z_up=True), levelling(np.array([0.0, 1, 0])), []
    for row in tables.read_rows(poses or folder / "odometry.csv"):
        # Newer versions add columns, some of them empty.
        _, number, *pose = row._replace(fields=row.fields[:9]).numbers(_STRAY_COLUMNS)
        if not row.fields[1].isdigit() or ("." not in row.text and len(row.fields) > 9):
            raise row.error(f"the numbers '{_STRAY_COLUMNS}'")
        stamps.append(stamp := row.stamp_ns())
        dataset.poses[stamp] = z_up @ pose_from_vector(pose)
        for files, found in ((dataset.depths, depths), (dataset.confidences, confidences)):
            files.update({stamp: found[number]} if number in found else {})
    # The matrix is the video's, which is a whole number of quarters larger than the depth.
    lens = read_lens(folder / "camera_matrix.csv")
    if depths and 0 < lens.pinhole[2] < 1e5:
        height, width = read_depth(next(iter(depths.values()))).shape
        scale = round(4 * 2 * lens.pinhole[2] / width) / 4
        lens = replace(lens, width=round(width * scale), height=round(height * scale))
    video = folder / "rgb.mp4" if (folder / "rgb.mp4").is_file() else None
    return replace(dataset, lens=lens, units_per_metre=_MILLIMETRES, video=video, video_stamps=sorted(stamps))


def read_nerfstudio(folder: Path, poses: Path | None) -> Dataset:
    """transforms.json, with a depth_file_path for each frame. Instant NGP's depth_path is read too."""
    path = poses or min(
        folder.glob("transforms*.json"), key=lambda path: (len(path.name), "train" not in path.name)
    )
    content = tables.read_json(path)
    depths, colors, matrices, lenses = {}, {}, {}, {}
    try:
        for frame in content["frames"]:
            if name := frame.get("depth_file_path") or frame.get("depth_path"):
                depths[name] = tables.path_beside(path, name)
                color = tables.path_beside(path, frame["file_path"])
                colors[name] = color if color.suffix else color.with_suffix(".png")
                matrix = np.array([*frame["transform_matrix"], [0, 0, 0, 1]][:4], float)
                matrices[name] = matrix @ OPENGL_FROM_OPTICAL
                lenses[name] = _nerfstudio_lens(content | frame)
        metres = content.get("integer_depth_scale") or content.get("depth_unit_scale_factor") or 0.001
        units = 1 / float(metres)
    except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"{path} is not in nerfstudio's format: {error!r}") from None
    if not depths:
        raise InputError(f"{path} gives no frame a depth_file_path, and colour alone cannot be fused")
    # The frames are often shuffled.
    order = sorted(depths, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    depths = {name: depths[name] for name in order}
    return untimed(depths, colors, matrices, lens=lenses[order[0]], lenses=lenses, units_per_metre=units)


def _nerfstudio_lens(camera: dict[str, Any]) -> CameraModel:
    kind = (camera.get("camera_model") or "OPENCV").strip().upper()
    if kind not in ("OPENCV", "OPENCV_FISHEYE", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL"):
        raise ValueError(f"its camera_model is {kind}")
    width, height, is_fisheye = int(camera["w"]), int(camera["h"]), kind == "OPENCV_FISHEYE"
    fx = float(camera.get("fl_x") or width / 2 / math.tan(camera["camera_angle_x"] / 2))
    # Its pixels' centres are at halves.
    cx, cy = float(camera.get("cx", width / 2)) - 0.5, float(camera.get("cy", height / 2)) - 0.5
    terms = ("k1", "k2", "k3", "k4") if is_fisheye else ("k1", "k2", "p1", "p2", "k3")
    distortion = tuple(float(camera.get(term, 0)) for term in terms)
    return CameraModel(width, height, (fx, float(camera.get("fl_y", fx)), cx, cy), distortion, is_fisheye)


def _files_under(folder: Path, pattern: str) -> Iterable[Path]:
    """Of the subfolders whose names match, the files of the one with the shortest."""
    found = [path for path in folder.iterdir() if re.search(pattern, path.name, re.I) and path.is_dir()]
    return min(found, key=lambda path: (len(path.name), path.name)).iterdir() if found else ()


def _numbered(files: Iterable[Path], suffixes: tuple[str, ...]) -> Numbered:
    """Files in order of the number in their names: the last one, or Redwood's first. The shortest name wins a tie."""
    found: Numbered = {}
    for file in sorted(files, key=lambda file: len(file.name)):
        numbers = re.findall(r"\d+(?:\.\d+)?", re.sub(r"^(\d{7})-\d{12}$", r"\1", file.stem))
        if numbers and file.suffix.lower() in suffixes and not file.name.startswith("."):
            found.setdefault(float(numbers[-1]), file)
    return dict(sorted(found.items()))


def _join(
    folder: Path, depths: Numbered, colors: Numbered, pose_files: Numbered, poses: Path | None, known: dict
) -> Dataset:
    """Match numbered depth images to their colour and poses. `known` has what the format says of its camera."""
    if not depths:
        raise InputError(f"{folder} has no numbered depth images ({', '.join(_DEPTH_SUFFIXES)})")
    trajectory = None if pose_files and not poses else find_trajectory(folder, poses)
    if trajectory and trajectory.frame_numbers:
        known = {"units_per_metre": _MILLIMETRES} | known
    known = known | find_calibration(folder)
    if trajectory and trajectory.stamps_ns and not all(number.is_integer() for number in depths):
        # The images are named after their times, as in TUM's layout with no listings.
        depth_files, color_files = (
            {round(n * 1e9): file for n, file in each.items()} for each in (depths, colors)
        )
        return Dataset(
            depth_files, color_files, dict(zip(trajectory.stamps_ns, trajectory.poses, strict=True)), **known
        )
    if len(colors) == len(depths):
        colors = dict(zip(depths, colors.values(), strict=True))
    if trajectory:
        return untimed(depths, colors, _poses_of(list(depths), trajectory), **known)
    matrices = {number: read_pose(pose_files[number]) for number in depths if number in pose_files}
    return untimed(depths, colors, matrices, **known)


def _poses_of(numbers: list[float], trajectory: Trajectory) -> dict[float, np.ndarray]:
    """The pose of each numbered image. Raises an InputError where they could be matched in more than one way."""
    path, poses, stamps_ns, frame_numbers = trajectory
    if stamps_ns and all(stamp % 10**9 == 0 for stamp in stamps_ns):
        by_number = {stamp / 1e9: pose for stamp, pose in zip(stamps_ns, poses, strict=True)}
        if len(poses) != len(numbers) or by_number.keys() == set(numbers):
            return by_number
    if len(poses) == len(numbers):
        return dict(zip(numbers, poses, strict=True))
    if frame_numbers:
        by_index = dict(zip(frame_numbers, poses, strict=True))
        indices = map(int, numbers) if numbers[0] == 0 else range(len(numbers))
        return {
            number: by_index[index]
            for number, index in zip(numbers, indices, strict=True)
            if index in by_index
        }
    if numbers[0] == 0 and numbers[-1] < len(poses):
        return {number: poses[int(number)] for number in numbers}
    raise InputError(
        f"{path} has {len(poses)} poses for {len(numbers)} depth images, and does not say which is whose"
    )
