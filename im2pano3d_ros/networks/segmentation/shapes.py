"""Points and normals from a frame's depth, on a coarse grid."""

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.normals import normals_from_range


def nearest(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The image at another size, with no blending."""
    rows, columns = map(_centers, image.shape[:2], shape)
    return image.take(rows, 0).take(columns, 1)


def world_points(frame: Frame, shape: tuple[int, ...]) -> np.ndarray:
    """(*shape, 3) float32; NaN where there is no reading."""
    (fx, _, cx), (_, fy, cy), _ = frame.intrinsics
    rows, columns = map(_centers, frame.depth.shape, shape)
    z = nearest(frame.depth, shape)
    z = np.where((z > 0) & (z < 60), z, np.nan)
    optical = np.dstack([z * (columns - cx) / fx, z * (rows[:, None] - cy) / fy, z])
    return (optical @ frame.pose[:3, :3].T + frame.pose[:3, 3]).astype(np.float32)


def describe(frame: Frame, floor_z: float, shape: tuple[int, ...]) -> np.ndarray:
    """(3, *shape) whether a pixel has a normal, the normal's z, and its height above the floor; else 0."""
    points = world_points(frame, shape)
    # The column of no readings keeps the image's two sides apart, which in a panorama would meet.
    offsets = np.pad(np.nan_to_num(points - frame.pose[:3, 3]), ((0, 0), (0, 1), (0, 0))).astype(np.float32)
    range_m = np.linalg.norm(offsets, axis=2)
    normals = normals_from_range(range_m, offsets / range_m.clip(1e-6)[..., None])[:, :-1]
    known, upness = normals.any(axis=2), normals[..., 2]
    return np.where(known, [known, upness, points[..., 2] - floor_z], 0).astype(np.float32)


def _centers(side: int, count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * side / count).astype(int)
