"""The paper's metrics, pooled over many rooms."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from im2pano3d_ros.classes import CLASS_NAMES, UNLABELLED
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_train.evaluation.emd import earth_movers_distance

CLASSES = len(CLASS_NAMES)
EXISTS_PIXELS = 400
"""At 256 x 640, and in proportion at other sizes."""
_MOST_KEPT = 8_000_000


@dataclass(frozen=True, eq=False)
class Guess:
    """A method's answer, with the size and axes of the canvas that it was given."""

    range_m: np.ndarray
    normals: np.ndarray
    probabilities: np.ndarray | None
    error: np.ndarray | None = None

    @classmethod
    def of(cls, panorama: Panorama, has_classes: bool = True) -> "Guess":
        range_m = np.linalg.norm(panorama.points - panorama.center.astype(np.float32), axis=2)
        return cls(range_m, panorama.normals, panorama.probabilities if has_classes else None, panorama.error)


class Tally:
    """Pools pixels for the pixel-wise metrics, and rooms for existence, size and EMD."""

    def __init__(self, with_emd: bool = False) -> None:
        self.rooms, self._with_emd = 0, with_emd
        self._pixels: list[np.ndarray] = []
        self._stride = 1
        self._confusion, self._true_probability = np.zeros((CLASSES, CLASSES)), np.zeros(CLASSES)
        self._existence = np.zeros((CLASSES, 2, 2))
        self._sizes: list[list[float]] = [[] for _ in CLASS_NAMES]
        self._emds: list[list[float]] = [[] for _ in CLASS_NAMES]

    def add(self, guess: Guess, truth: Canvas, scored: np.ndarray) -> None:
        """Score the pixels of `scored`, as far as the truth is known there."""
        self.rooms += 1
        self._add_structure(guess, truth, scored & truth.observed)
        if guess.probabilities is not None:
            self._add_classes(guess, guess.probabilities, truth, scored & (truth.labels != UNLABELLED))

    def by_class(self) -> dict[str, np.ndarray]:
        """One value for each class; NaN where the class never occurs."""
        true, predicted, right = self._confusion.sum(1), self._confusion.sum(0), np.diag(self._confusion)
        both, one = self._existence[:, 1, 1], self._existence[:, 0, 1] + self._existence[:, 1, 0]
        with np.errstate(invalid="ignore"):
            return {
                "PoG": self._true_probability / true,
                "exist": 2 * both / (2 * both + one),
                "size": np.array([_mean(sizes) for sizes in self._sizes]),
                "EMD": np.array([_mean(emds) for emds in self._emds]),
                "IoU": np.where(true > 0, right / (true + predicted - right), np.nan),
            }

    def summary(self) -> dict[str, float]:
        summary = {name: _mean(values[~np.isnan(values)]) for name, values in self.by_class().items()}
        summary["accuracy"] = (
            np.trace(self._confusion) / self._confusion.sum() if self._confusion.any() else np.nan
        )
        distance, angle, expected = np.concatenate([np.empty((3, 0), np.float32), *self._pixels], axis=1)
        if not len(distance):
            return summary
        summary |= {"surface mean": _mean(distance), "surface median": np.median(distance)}
        summary |= {f"within {limit:g} m": _mean(distance < limit) for limit in (0.2, 0.5, 1)}
        summary |= {"normal mean": _mean(angle), "normal median": np.median(angle)}
        summary |= {f"within {limit:g} deg": _mean(angle < limit) for limit in (11.25, 22.5, 30)}
        if not np.isnan(expected).any() and np.ptp(expected) > 0 and np.ptp(distance) > 0:
            every = len(distance) // 200_000 | 1
            summary["error rank correlation"] = spearmanr(expected[::every], distance[::every])[0]
            summary["error mean / true mean"] = _mean(expected) / _mean(distance)
        return {name: float(value) for name, value in summary.items()}

    def _add_structure(self, guess: Guess, truth: Canvas, scored: np.ndarray) -> None:
        index = np.flatnonzero(scored)[:: self._stride]
        cosines = np.einsum(
            "nc,nc->n", guess.normals.reshape(-1, 3)[index], truth.normals.reshape(-1, 3)[index]
        )
        distance = abs(guess.range_m.ravel()[index] - truth.range_m.ravel()[index])
        expected = np.full(len(index), np.nan) if guess.error is None else guess.error.ravel()[index]
        self._pixels.append(
            np.array([distance, np.degrees(np.arccos(cosines.clip(-1, 1))), expected], np.float32)
        )
        if sum(pixels.shape[1] for pixels in self._pixels) > _MOST_KEPT:
            self._pixels, self._stride = [pixels[:, ::3].copy() for pixels in self._pixels], 3 * self._stride

    def _add_classes(
        self, guess: Guess, all_probabilities: np.ndarray, truth: Canvas, scored: np.ndarray
    ) -> None:
        probabilities, labels = all_probabilities[scored], truth.labels[scored].astype(int)
        confusion = np.bincount(labels * CLASSES + probabilities.argmax(1), minlength=CLASSES**2).reshape(
            CLASSES, -1
        )
        self._confusion += confusion
        self._true_probability += np.bincount(labels, probabilities[np.arange(len(labels)), labels], CLASSES)
        least = EXISTS_PIXELS * (len(scored) / skybox.HEIGHT) ** 2
        true, predicted = confusion.sum(1), confusion.sum(0)
        self._existence[
            np.arange(CLASSES), (true >= least).astype(int), (predicted >= least).astype(int)
        ] += 1
        for label in np.flatnonzero((true >= least) & (predicted >= least)):
            self._sizes[label].append(abs(true[label] - predicted[label]) / true[label])
            real, likely = (
                scored & truth.observed & (truth.labels == label),
                scored & (all_probabilities[..., label] > 0.01),
            )
            if self._with_emd and real.any():
                true_points = truth.rays[real] * truth.range_m[real, None]
                points, weights = (
                    truth.rays[likely] * guess.range_m[likely, None],
                    all_probabilities[likely, label],
                )
                self._emds[label].append(
                    earth_movers_distance(true_points, np.ones(real.sum()), points, weights)
                )


def _mean(values: np.ndarray | list[float]) -> float:
    return float(np.mean(values, dtype=float)) if len(values) else np.nan
