"""A folder in the layout of the TUM RGB-D benchmark, as the messages that a driver would have sent."""

import heapq
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.geometry.poses import PoseVector
from im2pano3d_ros.offline.readers import tum_tables
from im2pano3d_ros.offline.readers.recorded import TYPES, Recorded
from im2pano3d_ros.sensing.backend import Message
from im2pano3d_ros.sensing.images.compressed import read_picture
from im2pano3d_ros.sensing.images.decoding import depth_in_metres
from im2pano3d_ros.sensing.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, TF_MESSAGE, CameraTopics

CAMERA = CameraTopics("/camera/depth/image", "/camera/depth/camera_info", "/camera/color/image/compressed")
_FRAME = "camera_optical_frame"
_UNITS_PER_METRE = 5000
_KINECT_SHAPE, _KINECT_PINHOLE = (480, 640), (525.0, 525.0, 319.5, 239.5)


class TumFolder:
    def __init__(self, folder: Path, intrinsics: str, depth_scale: float) -> None:
        if not (folder / "groundtruth.txt").is_file():
            raise InputError(
                f"{folder} has no poses: it needs a groundtruth.txt with the camera's trajectory"
            )
        self._depths = tum_tables.read_listing(folder / "depth.txt")
        self._colors = tum_tables.read_listing(folder / "rgb.txt") if (folder / "rgb.txt").is_file() else []
        self._poses = tum_tables.read_trajectory(folder / "groundtruth.txt")
        if not self._depths or not self._poses:
            raise InputError(
                f"{folder} has no {'poses in groundtruth' if self._depths else 'images in depth'}.txt"
            )
        self._warnings: dict[str, str] = {}
        self._scale = depth_scale or 1 / _UNITS_PER_METRE
        if not depth_scale:
            self._warnings["scale"] = (
                "Depth is read as TUM's 5000 units a metre; for millimetres, set depth_scale to 0.001."
            )
        self._info = self._calibration(folder, intrinsics)
        self._poses = self._upright(self._poses)
        self.start_ns, self.end_ns = self._depths[0][0], self._depths[-1][0]
        self.topics = {CAMERA.depth: IMAGE, CAMERA.depth_info: CAMERA_INFO, "/tf": TF_MESSAGE}
        self.topics |= {CAMERA.color: COMPRESSED_IMAGE} if self._colors else {}

    def read(self, topics: Collection[str]) -> Iterator[Recorded]:
        streams: dict[str, Iterator[tuple[int, Message]]] = {
            "/tf": ((stamp, _transforms(stamp, pose)) for stamp, pose in self._poses),
            CAMERA.depth_info: iter([(self.start_ns, self._info)]),
            CAMERA.color: ((stamp, self._color(stamp, path)) for stamp, path in self._colors),
            CAMERA.depth: ((stamp, self._depth(stamp, path)) for stamp, path in self._depths),
        }
        chosen = [self._record(topic, stream) for topic, stream in streams.items() if topic in topics]
        return heapq.merge(*chosen, key=lambda recorded: recorded.time_ns)

    def warnings(self) -> list[str]:
        return list(self._warnings.values())

    def _record(self, topic: str, stream: Iterator[tuple[int, Message]]) -> Iterator[Recorded]:
        for stamp, message in stream:
            if message is not None:
                kind = self.topics[topic]
                yield Recorded(topic, kind, stamp, message, bytes(TYPES.serialize_cdr(message, kind)))

    def _color(self, stamp: int, path: Path) -> Message:
        try:
            data = np.fromfile(path, np.uint8)
        except (OSError, ValueError) as error:
            self._warnings.setdefault(
                "color", f"Skipped colour images that cannot be read, first {path}: {error}."
            )
            return None
        return _make(COMPRESSED_IMAGE, _header(stamp), path.suffix[1:], data)

    def _depth(self, stamp: int, path: Path) -> Message:
        try:
            pixels, encoding = read_picture(path.read_bytes())
            if encoding != "16UC1":
                raise FrameError("ruined_depth", f"it is {encoding}, not a 16-bit PNG")
        except (OSError, ValueError) as error:
            self._warnings.setdefault(
                "depth", f"Skipped depth images that cannot be read, first {path}: {error}."
            )
            return None
        height, width = pixels.shape
        data = depth_in_metres(pixels, self._scale).view(np.uint8).ravel()
        return _make(IMAGE, _header(stamp), height, width, "32FC1", 0, 4 * width, data)

    def _calibration(self, folder: Path, intrinsics: str) -> Message:
        first = next(filter(None, (self._depth(stamp, path) for stamp, path in self._depths)), None)
        if first is None:
            raise InputError(self._warnings["depth"])
        if intrinsics:
            fx, fy, cx, cy = tum_tables.read_numbers(intrinsics, "fx fy cx cy", "'intrinsics'")
        elif (folder / "calibration.txt").is_file():
            fx, fy, cx, cy = tum_tables.read_calibration(folder / "calibration.txt")
        elif (first.height, first.width) == _KINECT_SHAPE:
            fx, fy, cx, cy = _KINECT_PINHOLE
            self._warnings["lens"] = (
                "There is no calibration.txt, so TUM's Kinect is assumed; intrinsics overrides."
            )
        else:
            raise InputError(
                f"{folder} has no calibration.txt with 'fx fy cx cy'; add one, or set intrinsics"
            )
        k = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        matrices = (np.zeros(5), k.ravel(), np.eye(3).ravel(), np.column_stack([k, np.zeros(3)]).ravel())
        whole = _make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
        return _make(
            CAMERA_INFO, first.header, first.height, first.width, "plumb_bob", *matrices, 0, 0, whole
        )

    def _upright(self, poses: list[tuple[int, PoseVector]]) -> list[tuple[int, PoseVector]]:
        """A trajectory from visual SLAM starts at the identity, so its world has y down."""
        values = np.array([pose for _, pose in poses])
        valid = np.abs(np.linalg.norm(values[:, 3:], axis=1) - 1) < 0.005
        if not valid.any():
            raise InputError("no line of groundtruth.txt ends in a unit quaternion 'qx qy qz qw'")
        rotations = Rotation.from_quat(values[valid, 3:])
        # Over a whole walk, the top of the images leans towards up.
        top = rotations.apply([0, -1, 0]).mean(axis=0)
        if top[2] > 0.3 or abs(top[1]) < 0.6:
            return poses
        self._warnings["up"] = "The trajectory's y axis is the vertical one, so it was turned to put z up."
        # The first image may have been tilted. If the camera turned, its x axes show the level plane.
        rights = rotations.apply([1, 0, 0])
        spread, axes = np.linalg.eigh(rights.T @ rights / len(rights))
        up = axes[:, 0] if spread[1] > max(0.03, 10 * spread[0]) else np.array([0.0, 1, 0])
        up = up * np.sign(up @ top)
        axis = np.cross(up, [0, 0, 1])
        turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * np.arccos(up[2]))
        values[valid] = np.hstack([turn.apply(values[valid, :3]), (turn * rotations).as_quat()])
        return [(stamp, tuple(pose)) for (stamp, _), pose in zip(poses, values.tolist(), strict=True)]


def _make(kind: str, *fields: Any) -> Message:
    return TYPES.types[kind](*fields)


def _header(stamp: int, frame: str = _FRAME) -> Message:
    return _make("std_msgs/msg/Header", _make("builtin_interfaces/msg/Time", *divmod(stamp, 10**9)), frame)


def _transforms(stamp: int, pose: PoseVector) -> Message:
    parts = _make("geometry_msgs/msg/Vector3", *pose[:3]), _make("geometry_msgs/msg/Quaternion", *pose[3:])
    transform = _make("geometry_msgs/msg/Transform", *parts)
    return _make(
        TF_MESSAGE, [_make("geometry_msgs/msg/TransformStamped", _header(stamp, "odom"), _FRAME, transform)]
    )
