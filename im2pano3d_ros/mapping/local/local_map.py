"""The surfaces seen lately, in the world frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.compiled import f32
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.clearing import SweepContext, sweep
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.local import surfels, voxels
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.local.depth_history import DepthHistory, DepthImage, MeasuredSpace
from im2pano3d_ros.mapping.local.drawing import draw
from im2pano3d_ros.mapping.validation import read_only

CAPACITY = 2**19
_BLOCK_SIZE_M = f32(4 * surfels.VOXEL_M * math.sqrt(3))

_NO_COLOR = read_only(np.zeros((0, 0, 3)), np.uint8)
_NO_LABELS = read_only(np.zeros((0, 0)), np.uint8)


@dataclass(frozen=True, eq=False)
class FrozenLocalMap:
    """A copy of the local map, which any thread may read."""

    records: np.ndarray
    since: tuple[float, float]
    """Surfels last seen before this time or odometer reading are forgotten."""
    images: tuple[DepthImage, ...]
    output_from_world: np.ndarray
    viewpoint: np.ndarray
    """(3,) the centre of `canvas`, in the world frame."""
    floor_z: float

    @cached_property
    def canvas(self) -> Canvas:
        return self.canvas_from(self.viewpoint)

    def canvas_from(self, center: np.ndarray) -> Canvas:
        return draw(self.records, self.since, center, self.floor_z, self.output_from_world)

    @cached_property
    def space(self) -> MeasuredSpace:
        records, (since_s, since_m) = self.records, self.since
        current = (records["weight"] > 0) & (records["seen_s"] >= since_s) & (records["seen_m"] >= since_m)
        points = np.column_stack([records[axis][current] for axis in "xyz"])
        labels = np.where(records["votes"], records["label"], np.uint8(UNLABELLED))[current]
        return MeasuredSpace(points, labels, self.images).moved(self.output_from_world)


class LocalMap:
    def __init__(self) -> None:
        self.voxels = voxels.allocate(surfels.SURFEL, CAPACITY)
        self.depth_history = DepthHistory()
        self._removed = np.empty(CAPACITY, np.int32)
        self._since_s = self._since_m = -math.inf
        self._tidy_at = 0

    def carve(self, view: View, context: SweepContext) -> None:
        """Remove what the view contradicts. Its noisy samples are refined in place."""
        sweep(self.voxels, _BLOCK_SIZE_M, view, context, np.zeros(len(view.kind), bool), self._removed)

    def add(self, frame: Frame, view: View, now_s: float, odometer_m: float) -> None:
        color = _NO_COLOR if frame.color is None else frame.color
        labels = _NO_LABELS if frame.labels is None else frame.labels
        surfels.fuse(self.voxels, view, color, labels, f32(now_s), f32(odometer_m), self._removed)
        if self.voxels.used[voxels.RECORDS] > self._tidy_at or voxels.fullness(self.voxels) > 0.85:
            self._tidy()

    def forget(self, before_s: float = -math.inf, before_m: float = -math.inf) -> None:
        """Drop what was last seen before a time, or before an odometer reading."""
        self._since_s, self._since_m = max(self._since_s, before_s), max(self._since_m, before_m)

    def withdraw(self, since_s: float) -> None:
        """Drop what has been seen since a time."""
        records = self.voxels.records[: self.voxels.used[voxels.RECORDS]]
        records["weight"][records["seen_s"] >= f32(since_s)] = 0
        self.depth_history.clear()

    def clear(self) -> None:
        voxels.clear(self.voxels)
        self.depth_history.clear()

    def freeze(self, output_from_world: np.ndarray, viewpoint: np.ndarray, floor_z: float) -> FrozenLocalMap:
        since = self._since_s, self._since_m
        records, images = voxels.copy_records(self.voxels), self.depth_history.since(*since)
        return FrozenLocalMap(records, since, images, output_from_world, viewpoint, floor_z)

    def _tidy(self) -> None:
        """Reclaim the room of what is gone, and if that is not enough, of what is oldest."""
        records = voxels.copy_records(self.voxels)
        while True:
            voxels.clear(self.voxels)
            surfels.restore(self.voxels, records, f32(self._since_s), f32(self._since_m))
            count = self.voxels.used[voxels.RECORDS]
            if voxels.fullness(self.voxels) < 0.7:
                break
            kept = self.voxels.records[:count]
            records = kept[np.sort(np.argsort(kept["seen_s"], kind="stable")[count // 4 :])]
        self._tidy_at = count + count // 4 + 20_000
