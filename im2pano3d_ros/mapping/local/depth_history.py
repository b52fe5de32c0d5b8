"""Small copies of recent depth images. They say which space was seen to be free, which surfaces cannot."""

import math
from dataclasses import dataclass, replace

import numpy as np

from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import inverse

_MOST = 128
_PIXELS = 160 * 120
_PLACE_M, _DIRECTION = 0.4, 0.3
"""One image is kept for each place and direction of these sizes."""
_REFRESH_S = 5.0


@dataclass(frozen=True, eq=False)
class DepthImage:
    depth: np.ndarray
    """(H, W) float32; 0 or NaN is no reading."""
    image_from_world: np.ndarray
    """(3, 4) to (column, row, 1) times depth, with pixel centres at whole numbers."""
    reach_m: float
    """MeasuredSpace is not known to be free beyond this depth, whatever the reading."""
    seen_s: float = 0.0
    seen_m: float = 0.0

    @classmethod
    def of(cls, frame: Frame, reach_m: float, seen_s: float = 0.0, seen_m: float = 0.0) -> "DepthImage":
        step = math.ceil(math.sqrt(frame.depth.size / _PIXELS))
        first = step // 2
        shrink = np.array((1, 0, -first, 0, 1, -first, 0, 0, step)).reshape(3, 3) / step
        matrix = shrink.dot(frame.intrinsics).dot(inverse(frame.pose)[:3])
        return cls(frame.depth[first::step, first::step].astype(np.float32), matrix, reach_m, seen_s, seen_m)


@dataclass(frozen=True, eq=False)
class MeasuredSpace:
    """What has been measured in three dimensions."""

    points: np.ndarray
    """(N, 3) float32, on surfaces."""
    labels: np.ndarray
    """(N,) uint8; 255 where none was given."""
    images: tuple[DepthImage, ...]

    def moved(self, new_from_old: np.ndarray) -> "MeasuredSpace":
        old_from_new, single = np.linalg.inv(new_from_old), new_from_old.astype(np.float32)
        images = (
            replace(each, image_from_world=each.image_from_world @ old_from_new) for each in self.images
        )
        # Not `@`, for which BLAS wakes threads that then spin for a tenth of a second.
        return MeasuredSpace(
            np.einsum("nj,ij->ni", self.points, single[:3, :3]) + single[:3, 3], self.labels, tuple(images)
        )


class DepthHistory:
    """Each camera's newest image, and one from each place and direction that it has lately looked from."""

    def __init__(self) -> None:
        self._images: dict[tuple[object, ...], DepthImage] = {}

    def note(self, frame: Frame, reach_m: float, now_s: float, odometer_m: float) -> None:
        image = DepthImage.of(frame, reach_m, now_s, odometer_m)
        cell = np.rint(frame.pose[:3, 2:] / (_DIRECTION, _PLACE_M)).ravel().tolist()
        key: tuple[object, ...] = (frame.camera, *cell)
        kept = self._images.get(key)
        if kept and now_s - kept.seen_s < _REFRESH_S:
            key = (frame.camera,)
        self._images.pop(key, None)
        self._images[key] = image
        if len(self._images) > _MOST:
            del self._images[next(iter(self._images))]

    def clear(self) -> None:
        self._images.clear()

    def since(self, seen_s: float, seen_m: float) -> tuple[DepthImage, ...]:
        """Those taken from a time and an odometer reading on."""
        return tuple(
            each for each in self._images.values() if each.seen_s >= seen_s and each.seen_m >= seen_m
        )
