"""Examples as tensors. Example `i` depends only on the seed and `i`, so that a run can resume exactly."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from torch.utils.data import Dataset, Sampler

from im2pano3d_ros.mapping import skybox
from im2pano3d_ros.mapping.canvas import Canvas
from im2pano3d_ros.networks.base import PanoramaNetwork
from im2pano3d_ros.networks.turning import facing_yaw, turned
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.generated import generated_room
from im2pano3d_train.data.observing import LABEL_MODES, observe
from im2pano3d_train.data.room import Example, Room
from im2pano3d_train.data.views import COLOR_ALL_ROUND, VIEWS


class Examples:
    """An endless series of examples. `series` keeps training and held-out buildings apart."""

    def __init__(self, settings: DataSettings, height: int, series: str) -> None:
        self.settings, self.height, self.series = settings, height, series

    def rng(self, index: int) -> np.random.Generator:
        return np.random.default_rng([zlib.crc32(self.series.encode()), index])

    def room(self, index: int, rng: np.random.Generator) -> Room:
        return generated_room(self.series, index, rng, self.height, self.settings.camera_height)

    def __getitem__(self, index: int) -> Example:
        rng, settings = self.rng(index), self.settings
        room, view = self.room(index, rng), settings.views[rng.integers(len(settings.views))]
        labels = LABEL_MODES[rng.choice(3, p=np.divide(settings.label_shares, sum(settings.label_shares)))]
        noisy = rng.random() < settings.noisy_share
        example = observe(
            room, VIEWS[view], rng, noisy=noisy, labels=labels, color_all_round=view in COLOR_ALL_ROUND
        )
        if room.house is None:
            return example
        return replace(example, observed=_clipped(example.observed, rng.uniform(0, np.pi / 2)))


def _clipped(canvas: Canvas, yaw: float) -> Canvas:
    """Lose the steep rays that a canvas at `yaw` to the walls would not hold. Buildings are drawn square to theirs."""
    rays = canvas.rays
    along = np.abs(rays[0] @ skybox.rotation(yaw))[:, :2].max(axis=1)
    kept = (
        np.abs(rays[..., 2]) / skybox.forwardness(len(rays)) < 1.6 * along / skybox.forwardness(len(rays))[0]
    )
    return replace(canvas, range_m=canvas.range_m * kept, labels=np.where(kept, canvas.labels, np.uint8(255)))


class Tensors(Dataset):
    """Examples turned and encoded by the code that the node uses."""

    def __init__(self, examples: Examples, network: PanoramaNetwork) -> None:
        # Workers get a copy that holds no weights and no GPU memory.
        self.examples, self.network = examples, type(network)(network.settings).to("meta")

    def __getitem__(self, index: int) -> dict[str, Any]:
        example = self.examples[index]
        yaw = facing_yaw(example.observed)
        observed, truth = (
            turned(canvas, yaw, self.network.height) for canvas in (example.observed, example.truth)
        )
        return {
            "inputs": self.network.encode(observed),
            "observed": observed.observed,
            "range_m": truth.range_m,
            "normals": truth.normals.transpose(2, 0, 1),
            "colors": truth.colors.transpose(2, 0, 1),
            "labels": truth.labels,
            "room_type": example.room_type,
        }


class Stretch(Sampler[int]):
    """One process's indices for the steps between two checkpoints, which Lightning calls an epoch."""

    def __init__(self, steps: int, batch_size: int, rank: int, processes: int) -> None:
        self.steps, self.batch_size, self.rank, self.processes, self.epoch = (
            steps,
            batch_size,
            rank,
            processes,
            0,
        )

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps * self.batch_size

    def __iter__(self) -> Iterator[int]:
        for step in range(self.epoch * self.steps, (self.epoch + 1) * self.steps):
            first = (step * self.processes + self.rank) * self.batch_size
            yield from range(first, first + self.batch_size)
