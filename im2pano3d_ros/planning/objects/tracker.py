"""Fuses each panorama's boxes into objects that keep their ids and classes, in sight or not."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.grid import OCCUPIED, values_at
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.objects.detection import LISTED_FROM, SMALLEST_M2, as_objects, detect, is_labelled
from im2pano3d_ros.planning.objects.regions import shares_inside
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.planning.objects.tracks import MOST_TRACKS, TRACK, from_arrays, located, to_arrays

_LISTED_DOWN_TO = 0.3
"""Of confidence. It is well below `LISTED_FROM`, so that an object does not flicker."""
_CLASS_HYSTERESIS = 1.5
_POOREST_VIEW = 0.3
"""A view with less than this share of the weight of an object's best has no vote, however often it comes."""
_MOST_VIEWS = 12
"""Votes are scaled down to this many of the best view's, so that new ones always count."""
_LABEL_WEIGHT = 4.0
_SAME_SURFACE_M, _SAME_SURFACE_PER_M = 0.15, 0.04
_STAND_ON_OTHERS = (Label.TV, Label.OBJS)
_MOST_MISSES = 50
"""Panoramas for which an unlisted object keeps its id and its votes."""


class _Sight(NamedTuple):
    """What a panorama measured towards the sample points of each known box. All are (N,)."""

    on_surface: np.ndarray
    """The share of the points that are still on a surface."""
    seen_through: np.ndarray
    """The share that are now in empty space."""
    probability: np.ndarray
    """Of the box's class, at the first."""
    labelled: np.ndarray


class ObjectTracker:
    """Serves one map. Call `update` and `restore` from one thread at a time, and `saved` from any."""

    def __init__(self, calibration: np.ndarray | None = None, ids: Iterator[int] | None = None) -> None:
        """`calibration` is the panorama network's. Trackers that share `ids` never give out the same one."""
        self._calibration, self._ids = calibration, ids or count(1)
        self._tracks = np.zeros(0, TRACK)

    def update(self, snapshot: Snapshot, panorama: Panorama) -> tuple[RoomObject, ...]:
        """The objects, in order of id."""
        floor_z = snapshot.canvas.floor_z
        eye = panorama.center - (0, 0, floor_z)
        found = detect(snapshot.canvas, panorama, self._calibration)
        found["center"][:, 2] -= floor_z
        known = located(self._tracks, snapshot)
        rows, columns = _match(known, self._tracks["listed"], found)
        tracks = np.concatenate([self._tracks, self._begun(np.delete(found, columns))])
        rows = np.concatenate([rows, np.arange(len(known), len(tracks))])
        found = np.concatenate([found[columns], np.delete(found, columns)])
        known = np.concatenate([known, found[len(columns) :]])

        sight = _look_at(known, eye, snapshot, panorama)
        tracks["misses"] += 1
        tracks["misses"][rows] = 0
        _vote_on_sightings(tracks, rows, found, eye)
        _vote_on_misses(tracks, known, sight, eye)
        _keep_best_views(tracks, rows, found, sight, snapshot.version)
        was_listed = tracks["listed"].copy()
        _decide(tracks)

        boxes, missed = located(tracks, snapshot), tracks["misses"] > 0
        # A view that splits a known object in two does not add one.
        same, within, _ = _overlaps(
            boxes, boxes[was_listed & tracks["listed"] & ~missed & _was_measured(boxes)]
        )
        tracks["listed"] &= was_listed | ~(same & (within > 0.5)).any(axis=1)
        gone = missed & ((sight.seen_through > 0.7) | _is_part_of(boxes, boxes[tracks["listed"] & ~missed]))
        tracks["listed"] &= ~gone & (~missed | _was_measured(boxes))
        tracks["votes"][gone] = tracks["weight"][gone] = tracks["best_weight"][gone] = 0
        tracks["most_seen_m2"][gone] = 0
        self._tracks = _without_stale(tracks)
        boxes["center"][:, 2] += floor_z
        listed, in_view = tracks["listed"], ~missed | (sight.on_surface >= 0.5)
        return as_objects(boxes[listed], tracks["id"][listed], in_view[listed])

    def saved(self, snapshot: Snapshot) -> dict[str, np.ndarray]:
        """The measured objects as named arrays, in the snapshot's output frame."""
        tracks = self._tracks
        return to_arrays(tracks[tracks["listed"] & _was_measured(tracks["box"])], snapshot)

    def restore(self, saved: Mapping[str, np.ndarray], snapshot: Snapshot) -> None:
        """Add what `saved` gave, under new ids. Those that are known already are left as they are."""
        tracks = from_arrays(saved)
        known = located(self._tracks[self._tracks["listed"]], snapshot)
        tracks = tracks[~_is_part_of(tracks["box"].copy(), known)]
        tracks["id"], tracks["version"] = [next(self._ids) for _ in tracks], snapshot.version
        self._tracks = np.concatenate([self._tracks, tracks])

    def _begun(self, boxes: np.ndarray) -> np.ndarray:
        tracks = np.zeros(len(boxes), TRACK)
        tracks["box"], tracks["id"] = boxes, [next(self._ids) for _ in boxes]
        return tracks


def _match(known: np.ndarray, listed: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a known box and a found one, best first. A box may change its class if it keeps its shape."""
    same, within, around = _overlaps(known, found)
    rows, columns = np.nonzero(
        np.where(same, np.maximum(within, around) > 0.2, np.minimum(within, around) > 0.4)
    )
    # Coarse, so that of two boxes that a loop closure has brought together, the older keeps its id.
    scores = np.rint(1.5 * (within + around + same + 2 * listed[:, None])[rows, columns])
    order = np.lexsort((-found["area_m2"][columns], rows, -scores))
    pairs: dict[int, int] = {}
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return np.array(list(pairs), int), np.array(list(pairs.values()), int)


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair: whether their classes agree, how much of the box is in the other, and the reverse."""
    same = boxes["label"][:, None] == others["label"]
    return same, shares_inside(boxes, others), shares_inside(others, boxes).T


def _is_part_of(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    same, within, around = _overlaps(boxes, others)
    return ((within > 0.5) & (same | (around > 0.5))).any(axis=1)


def _was_measured(boxes: np.ndarray) -> np.ndarray:
    return boxes["seen_m2"] >= np.minimum(boxes["area_m2"] / 2, 2 * SMALLEST_M2[boxes["label"]])


def _look_at(boxes: np.ndarray, eye: np.ndarray, snapshot: Snapshot, panorama: Panorama) -> _Sight:
    points = boxes["center"][:, None] + boxes["samples"]
    rows, columns = skybox.pixels(points - eye, len(panorama.observed))
    pixel = rows.clip(0, len(panorama.observed) - 1), columns
    measured, range_m = (rows == pixel[0]) & panorama.observed[pixel], np.linalg.norm(points - eye, axis=2)
    beyond = np.linalg.norm(panorama.points[pixel] - panorama.center, axis=2) - range_m
    beyond /= _SAME_SURFACE_M + _SAME_SURFACE_PER_M * range_m
    on_surface, through = measured & (abs(beyond) <= 1), measured & (beyond > 1)
    # The canvas also shows what is behind a thing that has only aged out of the local map. The grid still holds it.
    held = (through & (values_at(snapshot.grid, points[..., :2]) == OCCUPIED)).sum(
        axis=1
    ) > 0.7 * through.sum(axis=1)
    through[held & ~np.isin(boxes["label"], _STAND_ON_OTHERS)] = False
    hits = on_surface.sum(axis=1).clip(1)
    return _Sight(
        on_surface.mean(axis=1),
        through.mean(axis=1),
        (panorama.probabilities[(*pixel, boxes["label"][:, None])] * on_surface).sum(axis=1) / hits,
        (on_surface & (snapshot.canvas.labels[pixel] != UNLABELLED)).sum(axis=1) > hits / 2,
    )


def _view_weight(boxes: np.ndarray, labelled: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """Classes are surer the more of a thing is seen, the nearer it is, and if a labeller named it."""
    range_m = np.linalg.norm(boxes["center"] - eye, axis=1).clip(2)
    return (boxes["seen_m2"] + 0.05 * boxes["area_m2"]) / range_m * np.where(labelled, _LABEL_WEIGHT, 1)


def _vote_on_sightings(tracks: np.ndarray, rows: np.ndarray, found: np.ndarray, eye: np.ndarray) -> None:
    weights = _view_weight(found, is_labelled(found), eye)
    tracks["best_weight"][rows] = np.maximum(tracks["best_weight"][rows], weights)
    _vote(tracks, rows, found["label"], found["confidence"], weights)


def _vote_on_misses(tracks: np.ndarray, boxes: np.ndarray, sight: _Sight, eye: np.ndarray) -> None:
    """A surface that is in sight and got no box votes with its class's probability, if that is lower."""
    rows = np.flatnonzero((tracks["misses"] > 0) & (sight.on_surface >= 0.5))
    weights = (sight.on_surface * _view_weight(boxes, sight.labelled, eye))[rows]
    _vote(
        tracks, rows, boxes["label"][rows], np.minimum(sight.probability, boxes["confidence"])[rows], weights
    )


def _vote(
    tracks: np.ndarray, rows: np.ndarray, labels: np.ndarray, confidences: np.ndarray, weights: np.ndarray
) -> None:
    best = tracks["best_weight"][rows]
    weights = weights * (weights >= _POOREST_VIEW * best)
    kept = np.minimum(1, _MOST_VIEWS * best / tracks["weight"][rows].clip(1e-12))
    tracks["votes"][rows] *= kept[:, None]
    tracks["votes"][rows, labels] += weights * confidences
    tracks["weight"][rows] = tracks["weight"][rows] * kept + weights


def _keep_best_views(
    tracks: np.ndarray, rows: np.ndarray, found: np.ndarray, sight: _Sight, version: int
) -> None:
    """A guess or a glimpse does not replace a box that was seen whole, unless the thing has moved."""
    # A box that stays in full sight, and is never again found so large, had taken in its neighbours.
    most_m2 = tracks["most_seen_m2"][rows] * np.where(sight.on_surface[rows] > 0.8, 0.95, 1)
    most_m2[sight.seen_through[rows] >= 0.5] = 0
    is_better = found["seen_m2"] >= 0.9 * most_m2
    is_better &= _was_measured(found) | ~_was_measured(tracks["box"][rows]) | (most_m2 == 0)
    tracks["most_seen_m2"][rows] = np.maximum(most_m2, found["seen_m2"] * is_better)
    rows, boxes = rows[is_better], found[is_better]
    boxes["label"] = tracks["box"]["label"][rows]
    tracks["box"][rows], tracks["version"][rows] = boxes, version


def _decide(tracks: np.ndarray) -> None:
    """Give each track the class and the confidence that its votes amount to, and list it or not."""
    boxes, votes, each = tracks["box"], tracks["votes"], np.arange(len(tracks))
    is_beaten = (
        votes.max(axis=1) > np.where(tracks["listed"], _CLASS_HYSTERESIS, 1) * votes[each, boxes["label"]]
    )
    boxes["label"] = np.where(is_beaten, votes.argmax(axis=1), boxes["label"])
    boxes["confidence"] = (votes[each, boxes["label"]] / tracks["weight"].clip(1e-12)).clip(0, 1)
    tracks["listed"] = boxes["confidence"] >= np.where(tracks["listed"], _LISTED_DOWN_TO, LISTED_FROM)


def _without_stale(tracks: np.ndarray) -> np.ndarray:
    tracks = tracks[tracks["listed"] | (tracks["misses"] <= _MOST_MISSES)]
    return tracks[np.sort(np.lexsort((tracks["misses"], ~tracks["listed"]))[:MOST_TRACKS])]
