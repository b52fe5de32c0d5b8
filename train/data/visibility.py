"""Which pixels of a true panorama a camera would have seen."""

import math
from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.compiled import jit
from im2pano3d_ros.geometry.poses import level_pose, optical_pose
from im2pano3d_ros.geometry.skybox import project
from im2pano3d_ros.sim.render import render
from im2pano3d_train.data.room import TrueRoom

_SHADOW_MAP = (30, 44)


@dataclass(frozen=True)
class PinholeView:
    yaw: float
    pitch: float = 0.0
    fov_degrees: tuple[float, float] = (87, 58)
    range_m: tuple[float, float] = (0.0, math.inf)
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """From the panorama's centre."""
    roll: float = 0.0

    def pose(self, center: np.ndarray | float = 0.0) -> np.ndarray:
        """World from optical frame, for a panorama's centre at `center`."""
        pose = optical_pose(np.add(center, self.offset), self.yaw, self.pitch)
        return pose @ level_pose(np.zeros(3), self.roll)

    @property
    def slopes(self) -> tuple[float, float]:
        return math.tan(math.radians(self.fov_degrees[0] / 2)), math.tan(
            math.radians(self.fov_degrees[1] / 2)
        )


def seen_range(room: TrueRoom, cameras: list[PinholeView]) -> np.ndarray:
    """The range image that fusing these cameras would give, with 0 where none of them saw anything.

    It is the true range, except where a camera elsewhere saw something that lies behind a surface which none saw.
    """
    truth, seen = room.truth, np.zeros(room.truth.range_m.shape, bool)
    behind = np.full(seen.shape, np.inf, np.float32)
    for camera in cameras:
        pose, depth = camera.pose(), np.empty((0, 0), np.float32)
        (across, up), (near, far) = camera.slopes, map(float, camera.range_m)
        if any(camera.offset) and room.house is not None:
            rows, columns = _SHADOW_MAP
            intrinsics = np.array(
                [[columns / 2 / across, 0, (columns - 1) / 2], [0, rows / 2 / up, (rows - 1) / 2], [0, 0, 1]]
            )
            depth = render(room.house.scene, camera.pose(truth.center), intrinsics, _SHADOW_MAP)[0]
            _scatter(depth, pose, across, up, near, far, behind)
        _mark(
            truth.range_m,
            truth.normals,
            truth.rays,
            pose,
            across,
            up,
            near,
            far,
            depth,
            seen,
        )
    shows_through = (behind > 1.25 * truth.range_m) & np.isfinite(behind)
    return np.where(seen, truth.range_m, np.where(shows_through, behind, np.float32(0)))


@jit(fastmath=True, error_model="numpy")
def _mark(
    range_m: np.ndarray,
    normals: np.ndarray,
    rays: np.ndarray,
    pose: np.ndarray,
    across: float,
    up: float,
    near: float,
    far: float,
    depth: np.ndarray,
    seen: np.ndarray,
) -> None:
    for row in range(len(rays)):
        for column in range(rays.shape[1]):
            r = range_m[row, column]
            x, y = rays[row, column, 0] * r - pose[0, 3], rays[row, column, 1] * r - pose[1, 3]
            z = rays[row, column, 2] * r - pose[2, 3]
            ahead = x * pose[0, 2] + y * pose[1, 2] + z * pose[2, 2]
            if not near < ahead < min(far, 1e6):
                continue
            u = (x * pose[0, 0] + y * pose[1, 0] + z * pose[2, 0]) / (ahead * across)
            v = (x * pose[0, 1] + y * pose[1, 1] + z * pose[2, 1]) / (ahead * up)
            if abs(u) >= 1 or abs(v) >= 1:
                continue
            if depth.size:
                facing = (
                    x * normals[row, column, 0] + y * normals[row, column, 1] + z * normals[row, column, 2]
                    < 0
                )
                first = depth[int((v + 1) / 2 * depth.shape[0]), int((u + 1) / 2 * depth.shape[1])]
                if not facing or ahead > 1.12 * first + 0.05:
                    continue
            seen[row, column] = True


@jit(error_model="numpy")
def _scatter(
    depth: np.ndarray,
    pose: np.ndarray,
    across: float,
    up: float,
    near: float,
    far: float,
    nearest: np.ndarray,
) -> None:
    rows, columns = depth.shape
    for row in range(rows):
        for column in range(columns):
            ahead = depth[row, column]
            if near < ahead < far:
                u, v = ((2 * column + 1) / columns - 1) * across, ((2 * row + 1) / rows - 1) * up
                x = (pose[0, 0] * u + pose[0, 1] * v + pose[0, 2]) * ahead + pose[0, 3]
                y = (pose[1, 0] * u + pose[1, 1] * v + pose[1, 2]) * ahead + pose[1, 3]
                z = (pose[2, 0] * u + pose[2, 1] * v + pose[2, 2]) * ahead + pose[2, 3]
                i, j = project(x, y, z, len(nearest))
                if 0 <= i < len(nearest):
                    nearest[int(i), int(j)] = min(nearest[int(i), int(j)], math.sqrt(x * x + y * y + z * z))
