"""The colour head's examples: a fixed pool of views, so that the frozen backbone sees each only once."""

import hashlib
import io
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import Dataset

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.networks.runtime.runner import Runner
from im2pano3d_ros.networks.segmentation.backbone import PATCH, Backbone, patch_grid
from im2pano3d_ros.networks.segmentation.head import CELLS, LABELS, ColorHead
from im2pano3d_ros.networks.segmentation.shapes import describe, nearest
from im2pano3d_ros.settings.network import NetworkSettings
from im2pano3d_train.config import DataSettings
from im2pano3d_train.labeller.furniture import read_libraries
from im2pano3d_train.labeller.photographs import Photographs, cropped, degraded
from im2pano3d_train.labeller.renders import rendered_view

_ZOOMS = 1.0, 1.3, 1.7, 2.4
"""One view of each photograph at each."""
_RENDERS = 400


class _View(NamedTuple):
    features: Path
    shares: np.ndarray
    """(14, h, w) how much of each patch each class covers."""
    shape: np.ndarray
    """(3, h, w) at the patches' centres; 0 for a photograph."""
    center_labels: np.ndarray


class LabelledViews(Dataset):
    def __init__(self, settings: DataSettings, network: ColorHead, series: str) -> None:
        if settings.source not in ("generated", "photographs"):
            raise InputError(
                f"the color network trains on generated or photographs, not on {settings.source}"
            )
        self._settings, self._head, self._series = settings, network.settings, series
        classes = "" if settings.classes == "auto" else settings.classes
        self._photographs = Photographs(Path(settings.path).expanduser(), classes) if settings.path else None
        self._pieces = read_libraries(Path(settings.furniture).expanduser()) if settings.furniture else {}
        self._grid = patch_grid((3, 4), self._head.patches)
        self._size = self._grid[0] * PATCH, self._grid[1] * PATCH
        self._views: dict[tuple[str, int], _View] = {}

    def __getitem__(self, index: int) -> dict[str, Any]:
        rng = self._rng("choice", index)
        if self._photographs is None or rng.random() < self._settings.generated_share:
            key = "render", int(rng.integers(_RENDERS))
        else:
            key = "photograph", int(rng.integers(len(self._photographs) * len(_ZOOMS)))
        if key not in self._views:
            self._views[key] = self._make(*key)
        view = self._views[key]
        return view._asdict() | {"features": np.load(view.features)}

    def _make(self, kind: str, number: int) -> _View:
        rng, shape = self._rng(kind, number), np.zeros((3, *self._grid), np.float32)
        cells = self._grid[0] * CELLS, self._grid[1] * CELLS
        if kind == "render":
            heights = self._settings.camera_height
            frame, is_flat = rendered_view(self._series, number, rng, self._size, heights, self._pieces)
            assert frame.color is not None
            assert frame.labels is not None
            color, labels = frame.color if is_flat else degraded(frame.color, rng), frame.labels
            shape = describe(frame, 0.0, cells)[:, CELLS // 2 :: CELLS, CELLS // 2 :: CELLS]
        else:
            assert self._photographs is not None
            photograph, zoom = divmod(number, len(_ZOOMS))
            color, labels = cropped(*self._photographs[photograph], self._size, _ZOOMS[zoom], rng)
            color = degraded(color, rng)
        labels = nearest(labels, cells)
        blocks = labels.reshape(self._grid[0], CELLS, self._grid[1], CELLS)
        shares = np.array([(blocks == label).mean((1, 3)) for label in LABELS], np.float32)
        return _View(self._features_of(color), shares, shape.copy(), nearest(labels, self._grid))

    def _features_of(self, color: np.ndarray) -> Path:
        """The file that holds them. Its name comes from the pixels, so it can never be stale."""
        name = hashlib.sha256(
            f"{self._head.backbone}{self._head.layers}{color.shape}".encode() + color.tobytes()
        )
        path = Path(self._settings.cache).expanduser() / "features" / f"{name.hexdigest()[:32]}.npy"
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(content := io.BytesIO(), self._backbone(image=color[None])[0][0].astype(np.float16))
            write_atomically(path, content.getvalue())
        return path

    @cached_property
    def _backbone(self) -> Runner:
        # On the CPU, since a forked worker cannot use CUDA.
        return Runner("backbone", Backbone(self._head), NetworkSettings(device="cpu", threads=1))

    def _rng(self, purpose: str, number: int) -> np.random.Generator:
        return np.random.default_rng([number, *f"{self._series}/{purpose}".encode()])
