"""Completion examples as tensors. Example `i` depends only on the seed and `i`."""

import fcntl
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.completion.base import CompletionNetwork
from im2pano3d_ros.networks.completion.measured import SEEN_FREE, SURFACE
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.settings.network import NetworkSettings
from im2pano3d_train.completion.generated import generated_example, training_lattice
from im2pano3d_train.completion.nyu import open_nyu
from im2pano3d_train.completion.truth import VolumeExample, sketch, within_tolerance
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.examples import choose_conditions, seeded
from im2pano3d_train.data.generated import generated_room
from im2pano3d_train.data.views import RIGS

_WINDOW = 128
"""Examples that are made before the first of them is used again."""
_WITHOUT_PANORAMA = 0.05


class _SharedCache:
    """The latest examples, in temporary files, since a repeat seldom falls to the worker that made the first."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="im2pano3d-volumes-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def get(self, number: int, make: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
        # Two windows, so that workers that are ahead do not replace what others have yet to repeat.
        with (self._folder / str(number % (2 * _WINDOW))).open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            if file.peek(1) and pickle.load(file) == number:
                return pickle.load(file)
            made = make(number)
            file.truncate(0)
            pickle.dump(number, file)
            pickle.dump(made, file)
            return made


class VolumeTensors(Dataset):
    def __init__(self, settings: DataSettings, network: CompletionNetwork, series: str) -> None:
        if settings.library:
            raise InputError("completion needs closed solids for its truth, so it takes no data.library")
        self.settings, self.series = settings, series
        # Workers get a copy that holds no weights and no GPU memory.
        self.network = type(network)(network.settings).to("meta")
        self._files = None if settings.source == "generated" else open_nyu(settings)
        self._rigs = [view for view in settings.views if view in RIGS]
        if not self._rigs:
            raise InputError(f"completion needs depth cameras: give data.views one of {', '.join(RIGS)}")
        self._cache = _SharedCache() if settings.repeats > 1 else None

    def __getitem__(self, index: int) -> dict[str, Any]:
        """Each example comes `data.repeats` times, turned and mirrored, since it costs more to make than to learn."""
        if self._cache is None:
            return self._encoded(index)
        (block, repeat), slot = divmod(index // _WINDOW, self.settings.repeats), index % _WINDOW
        number = block * _WINDOW + slot
        made, symmetry = self._cache.get(number, self._encoded), (number + 3 * repeat) % 8
        return _symmetric(made, symmetry) | {"inputs": _symmetric(made["inputs"], symmetry)}

    def _encoded(self, number: int) -> dict[str, Any]:
        return encoded(self.example(number), self.network)

    def example(self, number: int) -> VolumeExample:
        rng, settings, color = seeded(self.series, number), self.settings, self.network.reads_color
        predictor = self.predictor if rng.random() >= _WITHOUT_PANORAMA else None
        if self._files and rng.random() >= settings.generated_share:
            return self._files.example(int(rng.integers(len(self._files))), predictor)
        room = generated_room(self.series, number, rng, canvas_height(color), settings)
        cameras = RIGS[self._rigs[rng.integers(len(self._rigs))]](room, rng)
        lattice = training_lattice(room.truth.center, cameras, settings.volume_side, rng)
        labels, noisy = choose_conditions(settings, rng)
        return generated_example(
            room, cameras, lattice, rng, predictor, noisy=noisy, labels=labels, color=color
        )

    @cached_property
    def predictor(self) -> PanoramaPredictor | None:
        if not self.network.reads_panorama:
            return None
        return PanoramaPredictor(NetworkSettings(weights=self.settings.panorama, device="cpu", threads=1))


def canvas_height(color: bool) -> int:
    """The panorama network needs few rows, but colour is read from the canvas at full size."""
    return skybox.HEIGHT if color else 64


def encoded(example: VolumeExample, network: CompletionNetwork) -> dict[str, Any]:
    state, edges = example.evidence.state, sketch(example.classes)
    inputs = network.encode(example.evidence)
    if network.oracle != "none":
        inputs["oracle"] = edges & (state == SURFACE) if network.oracle == "visible" else edges
    return {
        "inputs": inputs,
        "classes": example.classes,
        "surface": example.surface,
        "near": within_tolerance(example.surface),
        "sketch": edges,
        "relevant": example.relevant,
        "scored": example.scored,
        "observed": state >= SEEN_FREE,
    }


def _symmetric(arrays: dict[str, np.ndarray], symmetry: int) -> dict[str, Any]:
    """One of the eight turns and mirrorings, of each array whose first axes are x and y."""
    step = -1 if symmetry >= 4 else 1
    volumes = (name for name in arrays if name not in ("inputs", "image", "noise"))
    return arrays | {name: np.ascontiguousarray(np.rot90(arrays[name][::step], symmetry)) for name in volumes}
