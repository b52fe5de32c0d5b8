"""Examples as tensors. Example `i` depends only on the seed and `i`, so that a run can resume exactly."""

from collections.abc import Callable, Iterator
from typing import Any

from torch.utils.data import Dataset, Sampler

from im2pano3d_ros.networks.base import PanoramaNetwork
from im2pano3d_ros.networks.panorama.turning import facing_yaw, turned
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.examples import Examples


class PanoramaTensors(Dataset):
    """Examples turned and encoded by the code that the node uses."""

    def __init__(self, settings: DataSettings, network: PanoramaNetwork, series: str) -> None:
        self.examples = Examples(settings, network.height, series)
        # Workers get a copy that holds no weights and no GPU memory.
        self.network = type(network)(network.settings).to("meta")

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
    """One process's indices from the current step to the next checkpoint, which Lightning calls an epoch."""

    def __init__(
        self, now: Callable[[], int], steps: int, batch_size: int, rank: int, processes: int
    ) -> None:
        self.now, self.steps, self.batch_size, self.rank, self.processes = (
            now,
            steps,
            batch_size,
            rank,
            processes,
        )

    def __len__(self) -> int:
        return self.steps * self.batch_size

    def __iter__(self) -> Iterator[int]:
        start = self.now()
        for step in range(start, start + self.steps):
            first = (step * self.processes + self.rank) * self.batch_size
            yield from range(first, first + self.batch_size)
