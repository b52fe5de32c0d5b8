"""The benchmarks' measures of a completed volume, pooled over examples."""

import math
from collections import defaultdict

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.networks.completion.base import EMPTY
from im2pano3d_ros.networks.completion.measured import SURFACE
from im2pano3d_train.completion.truth import VolumeExample, is_matter, sketch

_PARTS = ("visible", "hidden")


class VolumeTally:
    def __init__(self) -> None:
        self._classes = {part: np.zeros((EMPTY + 1, EMPTY + 1), int) for part in _PARTS}
        self._binary: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, 2), int))

    def add(self, example: VolumeExample, classes: np.ndarray, edges: np.ndarray | None) -> None:
        """`classes` holds EMPTY where nothing is predicted, and `edges` is the predicted sketch."""
        visible, true_edges = example.evidence.state == SURFACE, sketch(example.classes)
        for part, mask in zip(_PARTS, (example.scored & visible, example.scored & ~visible), strict=True):
            self._classes[part] += _confusion(example.classes[mask], classes[mask], EMPTY + 1)
            self._binary[part] += _confusion(is_matter(example.classes[mask]), is_matter(classes[mask]), 2)
            if edges is not None:
                self._binary[f"{part} sketch"] += _confusion(true_edges[mask], edges[mask], 2)

    def summary(self) -> dict[str, float]:
        """In percent. Completion counts hidden voxels only; mIoU also counts visible surfaces."""
        completion = {f"SC {name}": value for name, value in _scores(self._binary["hidden"]).items()}
        parts = {f"{part} mIoU": _mean_iou(self._classes[part]) for part in _PARTS}
        return completion | {"SSC mIoU": _mean_iou(self._whole)} | parts

    def by_class(self) -> dict[str, float]:
        return dict(zip(CLASS_NAMES, _ious(self._whole).tolist(), strict=True))

    def sketch(self) -> dict[str, float]:
        counts = {part: self._binary[f"{part} sketch"] for part in _PARTS}
        counts["whole"] = counts["visible"] + counts["hidden"]
        return {
            f"{part} {name}": value for part, each in counts.items() for name, value in _scores(each).items()
        }

    @property
    def _whole(self) -> np.ndarray:
        return self._classes["visible"] + self._classes["hidden"]


def percent(part: float, whole: float) -> float:
    return 100 * float(part) / float(whole) if whole else math.nan


def _confusion(true: np.ndarray, guessed: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(true.astype(int) * size + guessed, minlength=size * size).reshape(size, size)


def _scores(counts: np.ndarray) -> dict[str, float]:
    (_, false), (missed, found) = counts
    return {
        "IoU": percent(found, found + false + missed),
        "precision": percent(found, found + false),
        "recall": percent(found, found + missed),
    }


def _ious(counts: np.ndarray) -> np.ndarray:
    """NaN for a class that is not in the truth."""
    found, true, guessed = counts.diagonal(), counts.sum(1), counts.sum(0)
    return np.where(true > 0, 100 * found / np.maximum(true + guessed - found, 1), np.nan)[:EMPTY]


def _mean_iou(counts: np.ndarray) -> float:
    return float(np.nanmean(_ious(counts))) if counts[:EMPTY].any() else math.nan
