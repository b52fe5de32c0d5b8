"""Turning a cloud back into what its sensor saw: one depth image, or four round a lidar."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.frame import MAX_IMAGE_SIDE
from im2pano3d_ros.geometry.poses import BODY_FROM_OPTICAL
from im2pano3d_ros.sensing.clouds.raster import FOCAL, draw_points, fill_gaps
from im2pano3d_ros.sensing.images.camera_model import CameraModel

_DIRECTIONS = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0], [0, 0, -1]], float)
"""That a sensor may look along, the usual ones first."""
_SIDES = ("front", "left", "back", "right")
_WIDEST_TANGENT, _STEEPEST_TANGENT = 2.0, 1.6
_SAMPLE_SIZE = 2000
_BORDER_STEP = 8


class SensorImage(NamedTuple):
    depth: np.ndarray
    model: CameraModel
    sensor_from_optical: np.ndarray
    color: np.ndarray | None = None
    is_resampled: bool = False
    """Whether its pixels are made up here, and are not the sensor's own."""
    side: str = ""
    """Names one of the four images of a cloud that is too wide for one."""


class CloudProjector:
    """For one sensor. It keeps the same virtual cameras from cloud to cloud, for as long as they fit."""

    def __init__(self) -> None:
        self._pinhole: tuple[CameraModel, np.ndarray] | None = None
        self._poses: dict[str, np.ndarray] = {}
        self._borders: dict[str, np.ndarray] = {}
        """Of each side's image: the pixels to either side of, above and below its centre."""

    def project(self, points: np.ndarray, colors: np.ndarray | None, up: np.ndarray) -> list[SensorImage]:
        """`points` is (H, W, 3) and `up` is (3,), both in the sensor's frame."""
        with np.errstate(all="ignore"):
            points = points.astype(np.float32, copy=False)
            if min(points.shape[:2]) > 1 and max(points.shape) <= MAX_IMAGE_SIDE:
                self._pinhole = _find_pinhole(points, self._pinhole)
                if self._pinhole:
                    model, pose = self._pinhole
                    return [SensorImage(np.fmax(points[..., pose[:3, 2].argmax()], 0), model, pose, colors)]
        points = points.reshape(-1, 3)
        sample = points[:: len(points) // _SAMPLE_SIZE | 1]
        sample = sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)]
        if not self._poses or ("" in self._poses and not _is_ahead(sample, self._poses[""][:3, 2])):
            self._poses, self._borders = _choose_poses(sample, up), {}
        images = [self._draw(side, points, colors, sample) for side in self._poses]
        return [image for image in images if image.depth.any()] or images[:1]

    def _draw(
        self, side: str, points: np.ndarray, colors: np.ndarray | None, sample: np.ndarray
    ) -> SensorImage:
        pose = self._poses[side]
        borders = _borders(sample @ pose[:3, :3], is_one_of_four=bool(side))
        across, above, below = self._borders[side] = np.maximum(self._borders.get(side, 0), borders)
        model = CameraModel(int(2 * across), int(above + below), (FOCAL, FOCAL, across - 0.5, above - 0.5))
        depth, sources = draw_points(
            points,
            np.ascontiguousarray(pose[:3, :3].T, np.float32),
            model.height,
            model.width,
            *model.pinhole[2:],
        )
        if not _is_dense(depth > 0):
            fill_gaps(depth, sources)
        color = None if colors is None else colors.reshape(-1, 3)[sources] * (depth > 0)[..., None]
        return SensorImage(depth, model, pose, color, True, side)


def _find_pinhole(
    points: np.ndarray, last: tuple[CameraModel, np.ndarray] | None
) -> tuple[CameraModel, np.ndarray] | None:
    """The camera whose image an organised cloud is, and its pose in the cloud's frame; None if it is a lidar's."""
    height, width = points.shape[:2]
    step = max(round((height * width / _SAMPLE_SIZE) ** 0.5), 1)
    sample = points[::step, ::step]
    rows, columns = np.nonzero(np.isfinite(sample).all(axis=2) & sample.any(axis=2))
    sample, pixels = sample[rows, columns].astype(float), step * np.column_stack([columns, rows])

    def tangents(pose: np.ndarray) -> np.ndarray:
        optical = sample @ pose[:3, :3]
        return np.where(optical[:, 2:] > 0, optical[:, :2] / optical[:, 2:], np.nan)

    def fits(model: CameraModel, pose: np.ndarray) -> bool:
        misses = np.abs(tangents(pose) * model.pinhole[:2] + model.pinhole[2:] - pixels)
        return bool(np.count_nonzero(~(misses < 0.6)) <= 0.01 * len(misses))

    if last and (last[0].height, last[0].width) == (height, width) and fits(*last):
        return last
    for pose in (np.eye(4), BODY_FROM_OPTICAL) if len(sample) >= 30 else ():
        found = tangents(pose)
        if np.isfinite(found).all() and found.std(axis=0).min() > 1e-4:
            (fx, cx), (fy, cy) = (np.polyfit(found[:, axis], pixels[:, axis], 1).tolist() for axis in (0, 1))
            model = CameraModel(width, height, (fx, fy, cx, cy))
            if fx > 0 and fy > 0 and fits(model, pose):
                return model, pose
    return None


def _is_ahead(sample: np.ndarray, direction: np.ndarray) -> bool:
    outside = np.abs(sample).max(axis=1, initial=0) > _WIDEST_TANGENT * (sample @ direction)
    return bool(np.count_nonzero(outside) <= 0.02 * len(sample))


def _choose_poses(sample: np.ndarray, up: np.ndarray) -> dict[str, np.ndarray]:
    """Sensor from optical frame, for each virtual camera. They look along the sensor's own axes."""

    def looking(ahead: np.ndarray) -> np.ndarray:
        sideways = _DIRECTIONS[_DIRECTIONS @ ahead == 0]
        down, pose = sideways[np.argmin(sideways @ up)], np.eye(4)
        pose[:3, :3] = np.column_stack([np.cross(down, ahead), down, ahead])
        return pose

    for direction in _DIRECTIONS:
        if _is_ahead(sample, direction):
            return {"": looking(direction)}
    top = _DIRECTIONS[np.argmax(_DIRECTIONS @ up)]
    front = _DIRECTIONS[_DIRECTIONS @ top == 0][0]
    left = np.cross(top, front)
    return dict(zip(_SIDES, map(looking, (front, left, -front, -left)), strict=True))


def _borders(optical: np.ndarray, is_one_of_four: bool) -> np.ndarray:
    """The image is no larger than the points need, since its size tells the mapper the field of view."""
    widest, steepest = (1.0, _STEEPEST_TANGENT) if is_one_of_four else (_WIDEST_TANGENT,) * 2
    optical = optical[np.abs(optical[:, 0]) < widest * optical[:, 2]]
    x, y = (optical[:, :2] / optical[:, 2:]).T
    across, above, below = (each.max(initial=0.1) for each in (np.abs(x), -y, y))
    if not is_one_of_four:
        above = below = max(above, below)
    pixels = np.ceil(FOCAL * np.array([across, above, below]) / _BORDER_STEP) * _BORDER_STEP
    return np.minimum(pixels, FOCAL * np.array([widest, steepest, steepest])).round()


def _is_dense(filled: np.ndarray) -> bool:
    """A dense cloud's holes are where its sensor had no reading, and must stay holes."""
    beside, above = filled[:, 1:] & filled[:, :-1], filled[1:] & filled[:-1]
    return bool(min(np.count_nonzero(beside), np.count_nonzero(above)) >= 0.9 * np.count_nonzero(filled))
