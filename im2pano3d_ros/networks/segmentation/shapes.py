"""Points and normals from a frame's depth, on a coarse grid."""

import numpy as np

from im2pano3d_ros.frame import Frame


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
    normals = np.cross(_tangents(points, 0), _tangents(points, 1))
    with np.errstate(invalid="ignore", divide="ignore"):
        upness = normals[..., 2] / np.linalg.norm(normals, axis=2)
    known = np.isfinite(upness)
    return np.where(known, [known, upness, points[..., 2] - floor_z], 0).astype(np.float32)


def _tangents(points: np.ndarray, axis: int) -> np.ndarray:
    """The shorter of the steps to either side, so as not to cross an edge. Two pixels, to average out noise."""
    padded = np.pad(points, [(2 * (each == axis),) * 2 for each in range(3)], constant_values=np.nan)
    before, after = (padded.take(range(at, at + points.shape[axis]), axis) for at in (0, 4))
    back, on = points - before, after - points
    lengths = [np.nan_to_num(np.linalg.norm(step, axis=2, keepdims=True), nan=np.inf) for step in (back, on)]
    return np.where(lengths[0] < lengths[1], back, on)


def _centers(side: int, count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * side / count).astype(int)
