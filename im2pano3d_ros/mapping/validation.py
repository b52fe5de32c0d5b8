"""Refuse a Frame that cannot be fused, before it has changed anything."""

import math
import numbers
from typing import Any

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.frame import MAX_IMAGE_SIDE, Frame

MAX_DISTANCE_M = 10_000.0
"""From the world frame's origin. Further out, float32 no longer resolves a millimetre."""
MAX_MAP_DISTANCE_M = 1e8
"""From the map frame's origin, which may be that of a UTM zone."""


def checked(frame: Frame) -> Frame:
    """The same frame, with the array types that compiled code expects."""
    depth = _depth(frame.depth)
    return Frame(
        depth=depth,
        intrinsics=_intrinsics(frame.intrinsics, depth.shape),
        pose=checked_rigid("pose", frame.pose),
        stamp=checked_stamp(frame.stamp),
        color=None if frame.color is None else checked_bytes("color", frame.color, (*depth.shape, 3)),
        labels=None if frame.labels is None else checked_bytes("labels", frame.labels, depth.shape),
        base_pose=None if frame.base_pose is None else checked_rigid("base_pose", frame.base_pose),
        map_from_world=None if frame.map_from_world is None else _correction(frame.map_from_world),
        camera=str(frame.camera),
    )


def checked_stamp(stamp: Any) -> float:
    if not isinstance(stamp, float | numbers.Real) or not math.isfinite(stamp):
        raise FrameError("stamp", f"the stamp must be a finite number of seconds, not {stamp!r}")
    return float(stamp)


def read_only(array: np.ndarray, dtype: type) -> np.ndarray:
    """Images that wrap a message's buffer are read-only. Making all so needs one compiled version, not two."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


def _array(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise FrameError(name, f"{name} is not an array: {error}") from error
    if array.dtype.kind not in "fiu":
        raise FrameError(name, f"{name} must hold numbers, not {array.dtype}")
    return array


def _depth(value: Any) -> np.ndarray:
    depth = _array("depth", value)
    if depth.ndim != 2 or depth.size == 0:
        raise FrameError("depth", f"depth must have the shape (height, width), not {depth.shape}")
    if max(depth.shape) > MAX_IMAGE_SIDE:
        size = f"{depth.shape[1]} x {depth.shape[0]}"
        raise FrameError("image_size", f"depth is {size}, and the limit is {MAX_IMAGE_SIDE} pixels a side")
    if depth.dtype.kind != "f":
        raise FrameError(
            "depth", f"depth must be float metres, not {depth.dtype}: divide millimetres by 1000"
        )
    if depth.dtype != np.float32:
        with np.errstate(over="ignore"):
            depth = depth.astype(np.float32)
    return read_only(depth, np.float32)


def checked_bytes(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    image = _array(name, value)
    if image.shape != shape:
        raise FrameError(name, f"{name} must be registered to depth, with shape {shape}, not {image.shape}")
    if image.dtype != np.uint8 and (image.dtype.kind == "f" or image.min() < 0 or image.max() > 255):
        raise FrameError(
            name, f"{name} must hold whole numbers from 0 to 255 (uint8), and this {image.dtype} does not"
        )
    return read_only(image, np.uint8)


def _matrix(name: str, value: Any, size: int) -> np.ndarray:
    matrix = _array(name, value).astype(np.float64, order="C")
    if matrix.shape != (size, size):
        raise FrameError(name, f"{name} must be a {size} x {size} matrix, not of shape {matrix.shape}")
    if not all(map(math.isfinite, matrix.ravel().tolist())):
        raise FrameError(name, f"{name} holds NaN or infinity")
    return matrix


def _intrinsics(value: Any, shape: tuple[int, ...]) -> np.ndarray:
    matrix = _matrix("intrinsics", value, 3)
    (fx, _, cx), (_, fy, cy), last_row = matrix.tolist()
    height, width = shape
    if fx <= 0 or fy <= 0:
        raise FrameError(
            "intrinsics", f"the intrinsics' focal lengths are {fx:g} and {fy:g}: calibrate the camera"
        )
    if not math.isclose(last_row[2], 1, abs_tol=1e-6) or abs(last_row[0]) + abs(last_row[1]) > 1e-6:
        raise FrameError("intrinsics", "the intrinsics' last row must be 0, 0, 1: is the matrix transposed?")
    focal_fits = width / 25 < fx < 1e5 and height / 25 < fy < 1e5
    if not (focal_fits and -width <= cx <= 2 * width and -height <= cy <= 2 * height):
        given = f"fx={fx:g}, fy={fy:g}, cx={cx:g}, cy={cy:g}"
        raise FrameError(
            "intrinsics", f"the intrinsics ({given}) are not those of a {width} x {height} image"
        )
    return matrix


def checked_rigid(name: str, value: Any, limit_m: float = MAX_DISTANCE_M) -> np.ndarray:
    matrix = _matrix(name, value, 4)
    (a, b, c, x), (d, e, f, y), (g, h, i, z), last_row = matrix.tolist()
    if (distance := math.hypot(x, y, z)) > limit_m:
        raise FrameError(name, f"{name} is {distance:.3g} m from the origin, and the limit is {limit_m:g} m")
    rows = (a, b, c), (d, e, f), (g, h, i)
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    # Rows of unit length span a volume of 1 only if they are at right angles and right-handed.
    rotates = all(abs(math.hypot(*row) - 1) < 0.01 for row in rows) and abs(determinant - 1) < 0.01
    if not rotates or math.dist(last_row, (0, 0, 0, 1)) > 1e-4:
        raise FrameError(name, f"{name} must be a rotation and a translation, with a last row of 0, 0, 0, 1")
    return matrix


def _correction(value: Any) -> np.ndarray:
    matrix = checked_rigid("map_from_world", value, MAX_MAP_DISTANCE_M)
    if matrix[2, 2] < 0.9:
        raise FrameError("map_from_world", "map_from_world tips z over, but z must be up in both frames")
    return matrix
