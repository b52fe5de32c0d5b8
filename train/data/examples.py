"""The endless series of examples that a run learns from."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.panorama.turning import facing_yaw, turned
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.generated import generated_room
from im2pano3d_train.data.observing import LABEL_MODES, observe
from im2pano3d_train.data.room import PanoramaExample, TrueRoom
from im2pano3d_train.data.sources import open_panoramas, read_recording
from im2pano3d_train.data.views import COLOR_ALL_ROUND, VIEWS

MOST_RECORDED_BYTES = 2 << 30


class Examples:
    """Example `i` is a function of `series` and `i`. Different series share no generated building."""

    def __init__(self, settings: DataSettings, height: int, series: str) -> None:
        self.settings, self.height, self.series = settings, height, series
        self._recorded = self._keep(read_recording(settings)) if settings.source == "recording" else []
        self._panoramas = None if settings.source in ("generated", "recording") else open_panoramas(settings)

    def __getitem__(self, index: int) -> PanoramaExample:
        rng, settings = self.rng(index), self.settings
        if settings.source == "generated" or rng.random() < settings.generated_share:
            example = self._observe(self._generated(index, rng), rng)
            return replace(example, observed=_clipped(example.observed, rng.uniform(0, np.pi / 2)))
        if self._panoramas:
            # They are resampled again when turned to the walls, so they keep more pixels than the network has.
            room = _resized(
                self._panoramas[int(rng.integers(len(self._panoramas)))], min(2 * self.height, skybox.HEIGHT)
            )
            example = self._observe(room, rng)
        else:
            example = self._recorded[rng.integers(len(self._recorded))]
        if rng.random() < 0.5:
            return replace(example, observed=mirrored(example.observed), truth=mirrored(example.truth))
        return example

    def rng(self, index: int) -> np.random.Generator:
        return seeded(self.series, index)

    def rooms(self, most: int) -> Iterator[TrueRoom]:
        """Whole rooms, none twice, spread evenly over a source of files."""
        if not self._panoramas:
            return (self._generated(index, self.rng(index)) for index in range(most))
        panoramas = self._panoramas
        indices = np.linspace(0, len(panoramas) - 1, min(most, len(panoramas))).round().astype(int)
        return (_resized(panoramas[index], self.height) for index in indices)

    def _generated(self, index: int, rng: np.random.Generator) -> TrueRoom:
        return generated_room(self.series, index, rng, self.height, self.settings)

    def _observe(self, room: TrueRoom, rng: np.random.Generator) -> PanoramaExample:
        views, shares = self.settings.views, self.settings.label_shares
        view = views[rng.integers(len(views))]
        labels, noisy = choose_conditions(self.settings, rng)
        if view in COLOR_ALL_ROUND and labels == "absent" and any(shares[1:]):
            labels = "noisy"
        return observe(
            room, VIEWS[view], rng, noisy=noisy, labels=labels, color_all_round=view in COLOR_ALL_ROUND
        )

    def _keep(self, examples: Iterator[PanoramaExample]) -> list[PanoramaExample]:
        """At the network's size, and thinned evenly once they pass `MOST_RECORDED_BYTES`."""
        kept: list[PanoramaExample] = []
        stride, most = 1, MOST_RECORDED_BYTES // (40 * skybox.rays(self.height)[..., 0].size)
        for count, example in enumerate(examples):
            if count % stride == 0:
                yaw = facing_yaw(example.observed)
                kept.append(
                    PanoramaExample(
                        turned(example.observed, yaw, self.height), turned(example.truth, yaw, self.height)
                    )
                )
            if len(kept) > most:
                kept, stride = kept[::2], 2 * stride
        return kept


def seeded(series: str, index: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(series.encode()), index])


def choose_conditions(settings: DataSettings, rng: np.random.Generator) -> tuple[str, bool]:
    """One of `LABEL_MODES`, and whether the depth is noisy."""
    shares = np.divide(settings.label_shares, sum(settings.label_shares))
    return LABEL_MODES[rng.choice(3, p=shares)], rng.random() < settings.noisy_share


def mirrored(canvas: Canvas) -> Canvas:
    """Reflected in the plane y = 0 through its centre."""
    width = canvas.range_m.shape[1]
    columns = (width // 4 - 1 - np.arange(width)) % width
    images = (canvas.range_m, canvas.normals * np.array([1, -1, 1], np.float32), canvas.colors, canvas.labels)
    return Canvas(canvas.center, canvas.floor_z, *(image.take(columns, axis=1) for image in images))


def _resized(room: TrueRoom, height: int) -> TrueRoom:
    return replace(room, truth=turned(room.truth, 0.0, height))


def _clipped(canvas: Canvas, yaw: float) -> Canvas:
    """Lose the steep rays that a canvas at `yaw` to the walls would not hold. Buildings are drawn square to theirs."""
    rays, forward = canvas.rays, skybox.forwardness(len(canvas.rays))
    along = np.abs(rays[0] @ skybox.rotation(yaw))[:, :2].max(axis=1)
    kept = np.abs(rays[..., 2]) / forward < 1.6 * along / forward[0]
    range_m, normals, colors, labels = map(
        np.copy, (canvas.range_m, canvas.normals, canvas.colors, canvas.labels)
    )
    range_m[~kept], normals[~kept], colors[~kept], labels[~kept] = 0, 0, 0, UNLABELLED
    return Canvas(canvas.center, canvas.floor_z, range_m, normals, colors, labels)
