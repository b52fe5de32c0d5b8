"""From a CameraInfo to the geometry of the images that really arrive."""

import re
from dataclasses import dataclass, replace

import numpy as np

from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.sensing.backend import Message

Pinhole = tuple[float, float, float, float]
"""fx, fy, cx, cy, with pixel centres at whole numbers. fy is negative where y is up, as in ICL-NUIM."""

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt4")
_POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "")


@dataclass(frozen=True)
class CameraModel:
    """Hashable, so that what is worked out from one can be cached."""

    width: int
    height: int
    pinhole: Pinhole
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

    def points(self, depth: np.ndarray, step: int = 1) -> np.ndarray:
        """(h, w, 3) in the optical frame, for every `step`-th pixel of undistorted depth; 0 where it has none."""
        fx, fy, cx, cy = self.pinhole
        z = np.nan_to_num(depth[::step, ::step].astype(float), posinf=0, neginf=0)
        rows, columns = np.ogrid[: len(depth) : step, : depth.shape[1] : step]
        return np.dstack([z * (columns - cx) / fx, z * (rows - cy) / fy, z])

    def resized(self, shape: tuple[int, ...]) -> "CameraModel":
        """The same field of view in another number of pixels."""
        pinhole = _scaled(self.pinhole, shape[1] / self.width, shape[0] / self.height)
        return replace(self, width=shape[1], height=shape[0], pinhole=pinhole)


def parse_pinhole(text: str) -> Pinhole:
    """The `intrinsics` setting."""
    try:
        fx, fy, cx, cy = (float(field) for field in re.findall(r"[^\s,;\"'\[\]]+", text))
        if _calibrated((fx, fy, cx, cy)):
            return fx, fy, cx, cy
    except ValueError:
        pass
    raise InputError(
        f"'intrinsics' must be the numbers 'fx fy cx cy', with dots for decimals, not {text[:80]!r}"
    )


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
            "the camera_info has no usable focal lengths; calibrate the camera, or set intrinsics",
        )
    # Where the name is silent, a P of its own means that the driver rectifies, as depth_image_proc assumes.
    is_rectified = lens == "rectified" or (lens == "auto" and _calibrated(rectified) and raw != rectified)
    if is_rectified or not _calibrated(raw):
        pinhole = rectified if _calibrated(rectified) else raw
        return CameraModel(shape[1], shape[0], _fit(pinhole, info, shape))
    return CameraModel(shape[1], shape[0], _fit(raw, info, shape), *_distortion(info))


def _calibrated(pinhole: tuple[float, ...]) -> bool:
    return pinhole[0] > 0 and pinhole[1] != 0 and all(abs(value) < 1e6 for value in pinhole)


def _fit(pinhole: tuple[float, ...], info: Message, shape: tuple[int, ...]) -> Pinhole:
    fx, fy, cx, cy = pinhole
    height, width = shape[:2]
    full_width, full_height = int(info.width) or width, int(info.height) or height
    if not (0 <= cx <= full_width and 0 <= cy <= full_height and min(fx, abs(fy)) > full_width / 50):
        raise FrameError(
            "camera_info_mismatch",
            f"a focal length of {fx:g} and a centre at ({cx:g}, {cy:g}) cannot describe {full_width} x "
            f"{full_height} pixels; calibrate the camera at this resolution",
        )
    roi = info.roi
    if not roi.width and (other := _size_implied_by_centre(cx, cy, full_width, full_height)):
        raise FrameError(
            "camera_info_mismatch",
            f"the camera_info is for {full_width} x {full_height} pixels, but its centre ({cx:g}, {cy:g}) is "
            f"that of a {other} image; correct the calibration (in Gazebo, the sensor's <intrinsics>), or "
            "set intrinsics",
        )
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
    return _scaled((fx, fy, cx, cy), scale_x, scale_y)


def _size_implied_by_centre(cx: float, cy: float, width: int, height: int) -> str:
    """The other image size that a centre far from the middle belongs to; empty if it may be this image's.

    Rescaling would be a guess: a simulator that sends stale intrinsics need not render with them.
    """
    implied_width, implied_height = 2 * cx + 1, 2 * cy + 1
    is_central = abs(implied_width / width - 1) < 0.2 and abs(implied_height / height - 1) < 0.2
    shapes = width / height, 4 / 3, 16 / 9
    if is_central or all(abs(implied_width / implied_height / shape - 1) > 0.06 for shape in shapes):
        return ""
    return f"{4 * round(cx / 2)} x {4 * round(cy / 2)}"


def _scaled(pinhole: Pinhole, scale_x: float, scale_y: float) -> Pinhole:
    fx, fy, cx, cy = pinhole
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
