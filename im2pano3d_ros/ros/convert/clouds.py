"""The points of the published clouds."""

import numpy as np

from im2pano3d_ros.classes import CLASS_COLORS, UNLABELLED, Label
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.panorama.result import Panorama

# As in PCL's PointXYZRGBL, `rgb` is a float whose bytes are blue, green, red and zero.
POINT = np.dtype(
    [
        (name, "<u4" if name == "label" else "<f4")
        for name in ("x", "y", "z", "rgb", "label", "confidence", "error")
    ]
)
_CUTAWAY_M = 1.4


def panorama_cloud(panorama: Panorama, observed: bool, stride: int) -> np.ndarray:
    """The measured points in the camera's colours, or the predicted ones in their class's."""
    pixels = _pixels(panorama.observed == observed, stride)
    labels = _take(panorama.labels, pixels)
    return _pack(
        _take(panorama.points, pixels),
        _take(panorama.colors, pixels) if observed else CLASS_COLORS.take(labels, axis=0),
        labels,
        1 - _take(panorama.label_error, pixels),
        _take(panorama.error, pixels),
    )


def cutaway(cloud: np.ndarray, floor_z: float) -> np.ndarray:
    """Without the ceiling and the tops of the walls, which would hide the room from above."""
    return cloud[(cloud["label"] != Label.CEILING) & (cloud["z"] < floor_z + _CUTAWAY_M)]


def canvas_cloud(canvas: Canvas, stride: int) -> np.ndarray:
    """The measured points, without the network's help."""
    pixels = _pixels(canvas.observed, stride)
    points = canvas.center + _take(canvas.rays, pixels) * _take(canvas.range_m, pixels)[:, None]
    labels = _take(canvas.labels, pixels)
    return _pack(points, _take(canvas.colors, pixels), labels, labels != UNLABELLED, np.zeros(len(pixels)))


def hidden_cloud(hidden: Hidden) -> np.ndarray:
    """What completion adds, in its class's colour."""
    return _pack(hidden.points, CLASS_COLORS[hidden.labels], hidden.labels, hidden.confidence, hidden.error)


def unpack(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, RGB colours and labels."""
    words = cloud.view("<f4").reshape(len(cloud), POINT.itemsize // 4)
    return words[:, :3], words.view(np.uint8)[:, 14:11:-1], cloud["label"].astype(np.uint8)


def _pixels(wanted: np.ndarray, stride: int) -> np.ndarray:
    rows, columns = np.nonzero(wanted[::stride, ::stride])
    return (rows * wanted.shape[1] + columns) * stride


def _take(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return image.reshape(-1, *image.shape[2:]).take(pixels, axis=0)


def _pack(
    points: np.ndarray, colors: np.ndarray, labels: np.ndarray, confidence: np.ndarray, error: np.ndarray
) -> np.ndarray:
    cloud = np.zeros(len(points), POINT)
    xyz, rgb, _ = unpack(cloud)
    xyz[:], rgb[:] = points, colors
    cloud["label"], cloud["confidence"], cloud["error"] = labels, confidence, error
    return cloud
