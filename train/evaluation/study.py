"""The paper's experiments, on a set of whole rooms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from im2pano3d_ros.classes import CLASS_NAMES, UNLABELLED
from im2pano3d_ros.offline.hindsight import distance_from_seen
from im2pano3d_train.data.observing import observe
from im2pano3d_train.data.room import UNKNOWN_ROOM, PanoramaExample, TrueRoom
from im2pano3d_train.data.views import COLOR_ALL_ROUND, VIEWS, ViewSampler, sector
from im2pano3d_train.evaluation.methods import Method
from im2pano3d_train.evaluation.metrics import Tally

CAMERAS = ("middle1", "middle3", "top6", "bottom6", "middle6", "rgbpano", "rgbpano+1", "motion")
FIELDS_OF_VIEW = (5, 45, 90, 135, 180, 225, 270, 315, 350)
DISTANCE_EDGES = (0, 10, 20, 40, 80, 120, 160)
"""In pixels of a 256 x 640 panorama."""

Table = dict[str, dict[str, float]]


@dataclass
class Study:
    rooms: Sequence[TrueRoom]
    labels: str
    classify: Callable[[np.ndarray], int] | None

    def examples(self, view: ViewSampler, color_all_round: bool = False) -> list[PanoramaExample]:
        """The same for every method."""
        options: dict[str, Any] = {"noisy": False, "labels": self.labels, "color_all_round": color_all_round}
        return [observe(room, view, np.random.default_rng(i), **options) for i, room in enumerate(self.rooms)]

    def half_seen(self, name: str, method: Method) -> dict[str, Any]:
        """Tables 1 and 2, the tables by class, Figure 9a and Figure 13."""
        tally, bands = Tally(with_emd=True), [Tally() for _ in DISTANCE_EDGES[1:]]
        recognised, misses = [], np.zeros((4, *self.rooms[0].truth.range_m.shape))
        for example in tqdm(self.examples(sector(180)), name, unit="room", leave=False, mininterval=1):
            guess, truth, unseen = method(example), example.truth, ~example.observed.observed
            tally.add(guess, truth, unseen)
            band = np.digitize(distance_from_seen(unseen), DISTANCE_EDGES[1:-1], right=True)
            for k, band_tally in enumerate(bands):
                band_tally.add(guess, truth, unseen & (band == k))
            misses[:2] += (unseen & truth.observed) * np.array([abs(guess.range_m - truth.range_m), unseen])
            if guess.probabilities is not None:
                labels = guess.probabilities.argmax(axis=2)
                misses[2:] += (unseen & (truth.labels != UNLABELLED)) * np.array(
                    [labels != truth.labels, unseen]
                )
                if self.classify and example.room_type != UNKNOWN_ROOM:
                    recognised.append(self.classify(labels) == example.room_type)
        with np.errstate(invalid="ignore"):
            maps = {"surface error, m": misses[0] / misses[1], "share of wrong labels": misses[2] / misses[3]}
        return {
            "summary": tally.summary() | {"inception": float(np.mean(recognised)) if recognised else np.nan},
            "by_class": {
                key: dict(zip(CLASS_NAMES, row.tolist(), strict=True))
                for key, row in tally.by_class().items()
            },
            "by_distance": {
                str(edge): band.summary() for edge, band in zip(DISTANCE_EDGES[1:], bands, strict=True)
            },
            "error_maps": maps,
        }

    def seen_pixels(self, method: Method) -> dict[str, float]:
        """The classes of the half that was seen, with a real camera's noise and holes."""
        tally = Tally()
        for number, room in enumerate(self.rooms):
            example = observe(
                room, sector(180), np.random.default_rng(number), noisy=True, labels=self.labels
            )
            tally.add(method(example), example.truth, example.observed.observed)
        summary, ious = tally.summary(), tally.by_class()["IoU"].tolist()
        return {name: summary[name] for name in ("accuracy", "IoU")} | dict(
            zip(CLASS_NAMES, ious, strict=True)
        )

    def by_camera(self, method: Method) -> Table:
        """Table 3."""
        cameras = tqdm(CAMERAS, "by camera", leave=False)
        return {name: score(method, self.examples(VIEWS[name], name in COLOR_ALL_ROUND)) for name in cameras}

    def by_field_of_view(self, method: Method) -> Table:
        """Figure 9b."""
        angles = tqdm(FIELDS_OF_VIEW, "by field of view", leave=False)
        return {str(degrees): score(method, self.examples(sector(degrees))) for degrees in angles}


def score(method: Method, examples: Sequence[PanoramaExample]) -> dict[str, float]:
    """Over the pixels that have no depth."""
    tally = Tally()
    for example in examples:
        tally.add(method(example), example.truth, ~example.observed.observed)
    return tally.summary() | {"observed": float(np.mean([example.observed.observed for example in examples]))}
