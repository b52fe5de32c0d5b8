"""From a CameraInfo to the geometry of the images that really arrive."""

from dataclasses import dataclass

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.backend import Message

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt4")
_POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "")


@dataclass(frozen=True)
class CameraModel:
    """Hashable, so that what is worked out from one can be cached."""

    width: int
    height: int
    pinhole: tuple[float, float, float, float]
    """fx, fy, cx, cy"""
    distortion: tuple[float, ...] = (0.0,) * 8
    """k1, k2, p1, p2, k3, k4, k5, k6; or, for a fisheye, k1 to k4 and zeros."""
    fisheye: bool = False

    @property
    def intrinsics(self) -> np.ndarray:
        fx, fy, cx, cy = self.pinhole
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def distorted(self) -> bool:
        return self.fisheye or any(self.distortion)


def lens_from_name(topic: str) -> str:
    """What a topic's name says of its images: "rectified", "raw", or "auto" if it does not say."""
    words = set(topic.replace("/", "_").split("_"))
    if words & {"rect", "rectified", "undistorted"}:
        return "rectified"
    return "raw" if "raw" in words else "auto"


def camera_model(info: Message, shape: tuple[int, ...], lens: str) -> CameraModel:
    """The model of an image of `shape`, after the info's binning and region, and any uniform rescaling."""
    k, p = np.asarray(info.k).tolist(), np.asarray(info.p).tolist()
    raw, rectified = (k[0], k[4], k[2], k[5]), (p[0], p[5], p[2], p[6])
    if not _calibrated(raw) and not _calibrated(rectified):
        raise FrameError(
            "uncalibrated",
            "the camera_info has no focal length; calibrate the camera, or give the driver its file",
        )
    # Where the name is silent, a P of its own means that the driver rectifies, as depth_image_proc assumes.
    is_rectified = lens == "rectified" or (lens == "auto" and _calibrated(rectified) and raw != rectified)
    if is_rectified or not _calibrated(raw):
        pinhole = rectified if _calibrated(rectified) else raw
        return CameraModel(shape[1], shape[0], _fit(pinhole, info, shape))
    return CameraModel(shape[1], shape[0], _fit(raw, info, shape), *_distortion(info))


def _calibrated(pinhole: tuple[float, ...]) -> bool:
    return pinhole[0] > 0 and pinhole[1] > 0 and all(abs(value) < 1e6 for value in pinhole)


def _fit(
    pinhole: tuple[float, ...], info: Message, shape: tuple[int, ...]
) -> tuple[float, float, float, float]:
    fx, fy, cx, cy = pinhole
    height, width = shape[:2]
    full_width, full_height = int(info.width) or width, int(info.height) or height
    if not (0 <= cx <= full_width and 0 <= cy <= full_height and min(fx, fy) > full_width / 50):
        raise FrameError(
            "camera_info_mismatch",
            f"a focal length of {fx:g} and a centre at ({cx:g}, {cy:g}) cannot describe {full_width} x "
            f"{full_height} pixels; calibrate the camera at this resolution",
        )
    roi = info.roi
    if roi.width and roi.height and (width, height) != (full_width, full_height):
        full_width, full_height, cx, cy = (
            int(roi.width),
            int(roi.height),
            cx - roi.x_offset,
            cy - roi.y_offset,
        )
    bin_x, bin_y = max(int(info.binning_x), 1), max(int(info.binning_y), 1)
    scale_x, scale_y = width / full_width, height / full_height
    # The tolerance lets a decimating filter round a size up to a multiple of four.
    if abs(scale_x * bin_x / (scale_y * bin_y) - 1) > max(0.01, 1 / min(width, height)):
        raise FrameError(
            "camera_info_mismatch",
            f"the image is {width} x {height} but its camera_info describes {full_width // bin_x} x "
            f"{full_height // bin_y}, which is another shape; use the camera_info of this stream",
        )
    return fx * scale_x, fy * scale_y, (cx + 0.5) * scale_x - 0.5, (cy + 0.5) * scale_y - 0.5


def _distortion(info: Message) -> tuple[tuple[float, ...], bool]:
    model, coefficients = info.distortion_model.lower().replace(" ", "_"), np.asarray(info.d).tolist()
    fisheye = model in _FISHEYE_MODELS
    if any(coefficients) and not fisheye and model not in _POLYNOMIAL_MODELS:
        raise FrameError(
            "distortion", f"the distortion model {model[:40]!r} is unknown; use the driver's rectified images"
        )
    if not np.isfinite(coefficients).all():
        raise FrameError("distortion", "the camera_info's distortion is not finite; calibrate the camera")
    # OpenCV's thin-prism and tilt terms, past the eighth, move a pixel by far less than its width.
    return tuple((coefficients + [0.0] * 8)[:8]), fisheye
