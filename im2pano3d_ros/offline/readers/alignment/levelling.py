"""Finding which way is up from the floor and walls. Visual SLAM's world is wherever its first frame pointed."""

import math
from collections.abc import Sequence

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.normals import normals_from_range
from im2pano3d_ros.geometry.poses import levelling
from im2pano3d_ros.offline.readers.alignment.directions import directions_around, refined
from im2pano3d_ros.offline.readers.alignment.reprojection import rays_of, thinned

_Z = np.array([0.0, 0, 1])
_LEVEL_DEG = 1.5
"""A smaller tilt is left alone, so that a world that gravity has levelled keeps its coordinates."""
_NORMAL_NOISE = math.radians(5)
_SEARCH_DEG, _STEP_DEG = 60, 4
_USUAL_UP = np.array([0, -math.cos(0.35), -math.sin(0.35)])
"""In the optical frame: cameras are held upright, and look a little down."""
_LEAST_STRUCTURE = 0.25
"""The share of surfaces that must be level or upright. Random normals give 0.11."""
_MAX_NORMALS = 4000
_HAND_HEIGHT_M = 1.2


def find_levelling(frames: Sequence[Frame], claims_z_up: bool) -> np.ndarray | None:
    """(4, 4) levelled from world, with the floor at z = 0 if it was seen; None if the world is level already.

    `claims_z_up` says that the format promises it, as TF does, so that a camera on its side is believed.
    """
    points, normals = _surfaces(frames)
    if len(normals) < 50:
        return None
    mean_rotation = np.mean([frame.pose[:3, :3] for frame in frames], axis=0)
    up = _find_up(normals[:: len(normals) // _MAX_NORMALS + 1], mean_rotation, claims_z_up)
    if up[2] > math.cos(math.radians(_LEVEL_DEG)):
        return None
    path = np.array([frame.pose[:3, 3] for frame in frames])
    if np.ptp(path[:, 2]) < 1e-3 and np.ptp(path @ up) > 0.05:
        return None  # The camera is on wheels in a level world, so the tilt is its mount's.
    pose = levelling(up)
    pose[2, 3] = -_floor_height(points @ up, normals @ up > 0.95, frames[0].pose[:3, 3] @ up)
    return pose


def describe_levelling(levelled_from_world: np.ndarray) -> str:
    degrees = math.degrees(math.acos(np.clip(levelled_from_world[2, 2], -1, 1)))
    return (
        f"The poses' z axis is {degrees:.0f} degrees off the vertical of the floor and walls, so the world was "
        "turned to put z up; set level to false to keep it as it is."
    )


def _surfaces(frames: Sequence[Frame]) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) points and their normals, in the world. The images are coarse, since that averages out noise."""
    points, normals = [np.empty((0, 3))], [np.empty((0, 3))]
    for frame in (thinned(each, 36) for each in frames):
        rays, rotation = rays_of(frame), frame.pose[:3, :3]
        # A row's ends are left out, since they are neighbours only in a panorama.
        found = normals_from_range(np.nan_to_num(frame.depth), rays.astype(np.float32))[:, 1:-1]
        is_valid = np.linalg.norm(found, axis=2) > 0.5
        local = (rays * frame.depth[..., None])[:, 1:-1][is_valid]
        facing = -np.sign(np.sum(found[is_valid] * local, axis=1, keepdims=True))
        points.append(local @ rotation.T + frame.pose[:3, 3])
        normals.append(facing * found[is_valid] @ rotation.T)
    return np.vstack(points), np.vstack(normals)


def _find_up(normals: np.ndarray, mean_rotation: np.ndarray, claims_z_up: bool) -> np.ndarray:
    """A box-shaped room fits any of its three axes, so the way that the camera is held and turned picks one."""

    def structure(ups: np.ndarray) -> np.ndarray:
        """About the share of surfaces that are upright or level. Level ones are rarer by chance, and count more."""
        squares = np.square(normals @ ups.T, dtype=np.float32)
        spread = np.float32(2 * _NORMAL_NOISE**2)
        return (np.exp(-squares / spread) + 1.5 * np.exp((squares - 1) / spread)).mean(axis=0)

    def facing(up: np.ndarray) -> float:
        """Cameras see more floors and table tops than ceilings."""
        return float(np.mean(normals @ up > 0.9) - np.mean(normals @ up < -0.9))

    # A camera that has turned a long way has turned about the vertical.
    axes, steadiness, _ = np.linalg.svd(mean_rotation)
    has_turned = steadiness[1] < 0.8 * steadiness[0]
    expected = axes[:, 0] if has_turned else mean_rotation @ _USUAL_UP
    expected = expected / np.linalg.norm(expected)
    candidates = directions_around(expected, _SEARCH_DEG, _STEP_DEG)
    up = refined(candidates[np.argmax(structure(candidates) * (candidates @ expected))], structure, _STEP_DEG)

    best, as_given = structure(np.array([up, _Z]))
    is_steady = np.linalg.norm(mean_rotation[2]) > 0.9 * steadiness[0]
    is_z_likely = abs(expected[2]) > 0.5 or (claims_z_up and is_steady and mean_rotation[2, 2] < 0.5)
    if best < _LEAST_STRUCTURE:
        up = _Z if is_z_likely else expected
    elif is_z_likely and as_given > (0.99 if abs(up[2]) > 0.7 else 0.6) * best:
        up = _Z
    if abs(up[2]) > 0.99 and facing(_Z) >= 0:
        return up * np.sign(up[2])  # Even if the camera is mounted upside down.
    image_top = -mean_rotation[:, 1]
    return up if up @ image_top + facing(up) >= 0 else -up


def _floor_height(heights: np.ndarray, faces_up: np.ndarray, camera_height: float) -> float:
    """The lowest level that many upward-facing points share, unless it is a table's top with things below it.

    Where no floor was seen it is a guess, which the mapper corrects.
    """
    levels = np.sort(heights[faces_up & (heights < camera_height - 0.15) & (heights > camera_height - 2.2)])
    counts = np.searchsorted(levels, levels + 0.1) - np.arange(len(levels))
    lowest = float(np.percentile(heights, 2))
    if counts.max(initial=0) >= 20:
        first = np.argmax(counts > 0.2 * counts.max())
        level = float(np.median(levels[first : np.searchsorted(levels, levels[first] + 0.2)]))
        if level < lowest + 0.15 or level < camera_height - _HAND_HEIGHT_M:
            return level
    return float(np.clip(lowest, camera_height - 2.2, camera_height - _HAND_HEIGHT_M))
