"""Files of poses. The kind is told from the number of columns."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.poses import from_vector
from im2pano3d_ros.offline.readers.folders.tables import Row, read_rows, read_whole

_PREFERRED = ("groundtruth.txt", "trajectory.log", "scene/trajectory.log", "traj.txt")
_NAME = re.compile(r".*(\.log|\.gt\.freiburg|(traj|pose|groundtruth).*\.(txt|csv))", re.I)


class Trajectory(NamedTuple):
    path: Path
    poses: list[np.ndarray]
    stamps_ns: list[int] | None = None
    frame_numbers: list[int] | None = None


def find_trajectory(folder: Path, given: Path | None) -> Trajectory:
    found = [given] if given else [folder / name for name in _PREFERRED if (folder / name).is_file()][:1]
    found = found or sorted(file for file in folder.glob("[!.]*") if _NAME.fullmatch(file.name))
    if not found:
        raise InputError(
            f"{folder} has no poses: it needs the camera's trajectory, in a file such as groundtruth.txt, "
            "traj.txt or trajectory.log; if that has another name or lies elsewhere, set trajectory"
        )
    if len(found) > 1:
        names = ", ".join(file.name for file in found[:8])
        raise InputError(f"{folder} has several files of poses; set trajectory to one of: {names}")
    return read_trajectory(found[0])


def read_trajectory(path: Path) -> Trajectory:
    rows = list(read_rows(path))
    if not rows:
        raise InputError(f"{path} has no poses")
    columns = len(rows[0].fields)
    if columns == 8:
        poses = [pose_from_vector(row.numbers("timestamp tx ty tz qx qy qz qw")[1:]) for row in rows]
        return Trajectory(path, poses, stamps_ns=[row.stamp_ns() for row in rows])
    if columns == 7:
        return Trajectory(path, [pose_from_vector(row.numbers("tx ty tz qx qy qz qw")) for row in rows])
    if columns in (12, 16):
        return Trajectory(path, [_matrix(row) for row in rows])
    if columns == 4:
        return Trajectory(path, _stacked_matrices(rows))
    if columns == 3:
        # Redwood's .log: above each matrix, three numbers of which the first is the frame's.
        poses = _stacked_matrices([row for index, row in enumerate(rows) if index % 5])
        firsts = [row.numbers("a frame's three numbers", 3)[0] for row in rows[::5]]
        return Trajectory(path, poses, frame_numbers=np.nan_to_num(firsts[: len(poses)]).astype(int).tolist())
    raise rows[0].error("'timestamp tx ty tz qx qy qz qw', the same with no timestamp, or a 4 x 4 matrix")


def read_pose(path: Path) -> np.ndarray:
    """A file that holds one matrix."""
    return _matrix(read_whole(path))


def pose_from_vector(vector: list[float]) -> np.ndarray:
    """From tx ty tz qx qy qz qw; all NaN unless the quaternion is a unit one."""
    is_unit = abs(sum(part * part for part in vector[3:]) - 1) < 0.02
    return from_vector(tuple(vector)) if is_unit else np.full((4, 4), np.nan)


def _matrix(row: Row) -> np.ndarray:
    if not row.fields or "#" in row.text:  # Windows' C library prints infinity as 1.#INF.
        return np.full((4, 4), np.nan)
    return np.reshape([*row.numbers("a 4 x 4 or 3 x 4 matrix", 12, 16), 0, 0, 0, 1][:16], (4, 4))


def _stacked_matrices(rows: list[Row]) -> list[np.ndarray]:
    if len(rows) % 4:
        raise InputError(f"{rows[-1].where}: the file ends in the middle of a 4 x 4 matrix")
    return list(np.reshape([row.numbers("a matrix's row of 4 numbers", 4) for row in rows], (-1, 4, 4)))
