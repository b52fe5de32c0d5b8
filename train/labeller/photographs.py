"""A folder of labelled photographs, and the ways in which a robot's camera might have seen them."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.labelling.class_maps import class_table
from im2pano3d_ros.offline.readers.images import read_channel, read_image

_SUFFIXES = ".jpg", ".jpeg", ".png"


class Photographs:
    """`rgb/NAME.jpg` beside `labels/NAME.png`, which covers the same view at any size."""

    def __init__(self, folder: Path, class_map: str) -> None:
        self._table, self._folder = class_table(class_map), folder
        found = sorted(folder.glob("rgb/[!.]*"))
        self._paths = [path for path in found if path.suffix.lower() in _SUFFIXES]
        if not self._paths:
            raise InputError(f"there is no photograph in {folder / 'rgb'}")
        for path in self._paths:
            if not self._labels_of(path).is_file():
                raise InputError(f"{path} has no labels at {self._labels_of(path)}")

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        path = self._paths[index]
        return read_image(path, "RGB"), self._table.take(read_channel(self._labels_of(path)), mode="clip")

    def _labels_of(self, path: Path) -> Path:
        return self._folder / "labels" / f"{path.stem}.png"


def cropped(
    color: np.ndarray, labels: np.ndarray, size: tuple[int, int], zoom: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A part of both images, perhaps mirrored. Photographs show whole rooms, but a robot is often close up."""
    stretch = size[1] / size[0] * color.shape[0] / color.shape[1] * rng.lognormal(0, 0.1)
    sides = np.minimum([stretch, 1 / stretch], 1) / zoom
    low = rng.uniform(0, 1 - sides)
    box, mirrored = np.array([low, low + sides]), rng.random() < 0.5

    def part(image: np.ndarray, how: Image.Resampling) -> np.ndarray:
        result = Image.fromarray(image).resize(
            size[::-1], how, tuple((box.clip(0, 1) * image.shape[1::-1]).flat)
        )
        return np.asarray(ImageOps.mirror(result) if mirrored else result)

    return part(color, Image.Resampling.BILINEAR), part(labels, Image.Resampling.NEAREST)


def degraded(color: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a cheap camera's blur, white balance, exposure and noise."""
    image = Image.fromarray(color).filter(ImageFilter.GaussianBlur(1.6 * rng.random() ** 3))
    image = ImageEnhance.Color(image).enhance(rng.lognormal(0, 0.3))
    gains = (rng.lognormal(0, 0.15) * rng.lognormal(0, 0.06, 3)).astype(np.float32)
    exposed = (np.asarray(image) / np.float32(255)) ** np.float32(math.exp(rng.normal(0, 0.25))) * gains
    exposed += np.float32(0.03 * rng.random() ** 2) * rng.standard_normal(color.shape, np.float32)
    return (255 * exposed).clip(1, 255).astype(np.uint8)
