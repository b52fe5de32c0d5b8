"""The floor-plan network's stream of examples. Example `i` depends only on the settings, the series and `i`."""

import hashlib
import io
from functools import cache, lru_cache
from pathlib import Path
from random import Random

import numpy as np
from torch.utils.data import Dataset

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.networks.floor_plan.inputs import PANORAMA, VOLUME
from im2pano3d_ros.networks.floor_plan.unet import FloorPlanNetwork
from im2pano3d_ros.networks.runtime.checkpoint import bundled, weights_path
from im2pano3d_train.config import DataSettings
from im2pano3d_train.floor_plan.episodes import STAGES, Site, draw_site
from im2pano3d_train.floor_plan.examples import Example, quick_examples
from im2pano3d_train.floor_plan.mapped import mapped_examples

_DRIVES, _SITES = 2, 128
"""Drives in a building, and buildings whose examples are shuffled together."""
_TARGETS = ("kinds", "room_type", "classes")


class FloorPlanTensors(Dataset):
    """A building yields many examples, which are spread over several steps. So one process makes them fastest."""

    def __init__(self, settings: DataSettings, network: FloorPlanNetwork, series: str) -> None:
        if settings.source not in ("generated", "plans"):
            raise InputError(
                f"the floor-plan network learns from 'generated' or 'plans', not '{settings.source}'"
            )
        self._settings, self._series = settings, series

    def __getitem__(self, index: int) -> Example:
        settings, share = self._settings, self._settings.mapped_share
        mapped_before = int(index * share)
        rng = Random(f"{self._series} {index}")
        if int((index + 1) * share) > mapped_before:
            drive = mapped_drive(settings, self._series, rng.randrange(settings.mapped_drives))
            return _varied(rng, rng.choice(drive))
        block, within = divmod(index - mapped_before, _SITES * _DRIVES * STAGES * settings.repeats)
        turn, site = divmod(within, _SITES)
        examples = _quick_site(settings, self._series, block * _SITES + site)
        return _varied(rng, examples[turn % len(examples)])


def mapped_drive(settings: DataSettings, series: str, number: int) -> list[Example]:
    """A drive's examples. They are slow to make, so they are kept in `settings.cache`."""
    path = (
        _cache_folder(settings.cache, settings.panorama, settings.path, settings.plan_side, series)
        / f"{number}.npz"
    )
    if not path.is_file():
        site, rng = _site(settings, series, f"mapped {number}")
        examples = [
            each | each["inputs"]
            for each in mapped_examples(site, rng, settings.plan_side, settings.panorama)
        ]
        buffer = io.BytesIO()
        arrays: Example = {name: [each[name] for each in examples] for name in ("image", "robot", *_TARGETS)}
        np.savez_compressed(buffer, **arrays)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getvalue())
    return _read(path)


@lru_cache(1024)
def _read(path: Path) -> list[Example]:
    with np.load(path) as file:
        images, others = file["image"], {name: file[name] for name in ("robot", *_TARGETS)}
    return [
        {"inputs": {"image": image}, **{name: each[k] for name, each in others.items()}}
        for k, image in enumerate(images)
    ]


@cache
def _cache_folder(root: str, panorama: str, *others: object) -> Path:
    files = weights_path(panorama or bundled("panorama")), bundled("completion")
    key = hashlib.sha256(b"".join([repr(others).encode(), *(file.read_bytes() for file in files)]))
    return Path(root).expanduser() / f"floor-plan-{key.hexdigest()[:12]}"


def _varied(rng: Random, example: Example) -> Example:
    """An example turned or mirrored, and at times with only some of its inputs."""
    image, robot = example["inputs"]["image"], example["robot"]
    x, y, axes = (rng.choice([1, -1]) for _ in range(3))

    def moved(raster: np.ndarray) -> np.ndarray:
        flipped = raster[:, ::y, ::x]
        return flipped if axes > 0 else flipped.swapaxes(1, 2)

    robot = np.where(np.array([x, y]) > 0, robot, len(image) - robot)[::axes].copy()
    image = np.moveaxis(moved(np.moveaxis(image, 2, 0)), 0, 2).copy()
    for channels in PANORAMA, VOLUME:
        if rng.random() < 0.12:
            image[..., channels] = 0
    if rng.random() < 0.2 and image[..., PANORAMA].any():
        # A 360-degree photograph gives a panorama and no measurement.
        image[..., : PANORAMA.start] = image[..., VOLUME] = 0
    targets = {name: moved(example[name]).copy() for name in _TARGETS}
    return {"inputs": {"image": image}, "robot": robot, **targets}


@lru_cache(_SITES)
def _quick_site(settings: DataSettings, series: str, number: int) -> list[Example]:
    site, rng = _site(settings, series, str(number))
    examples = [each for _ in range(_DRIVES) for each in quick_examples(site, rng, settings.plan_side)]
    return [examples[k] for k in rng.permutation(len(examples))]


def _site(settings: DataSettings, series: str, name: str) -> tuple[Site, np.random.Generator]:
    site = draw_site(f"{series} {name}", settings.path, held_out=not series.startswith("train"))
    return site, np.random.default_rng(Random(f"{series} {name} drives").getrandbits(64))
