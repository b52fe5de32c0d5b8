"""Turns each panorama's regions into objects that keep their ids, and remembers those that go out of sight."""

from itertools import count

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, Label
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.notes import relocate_poses
from im2pano3d_ros.planning.objects.regions import PADDING_M, REGION, find_regions, shares_inside
from im2pano3d_ros.planning.objects.results import RoomObject

_LARGER_M2 = {"table": 0.2, "window": 0.2, "furn": 0.2, "cabinet": 0.3, "door": 0.3, "sofa": 0.3, "bed": 0.5}
_SMALLEST_M2 = np.array([_LARGER_M2.get(name, 0.1) for name in CLASS_NAMES])
_LEAST_CONFIDENCE = 0.45
_LENIENCE = 0.7
"""An object that is known already need only reach this share of both limits, so that it does not flicker."""
_REMEMBERED_CONFIDENCE = 0.6
_GRACE_S = 20.0
"""How long the id of an object that has vanished is kept for it."""
_MOST_TRACKS = 300

_NOTE = np.dtype(
    [("id", "i8"), ("box_version", "i8"), ("met_stamp", "f8"), ("range_m", "f8"), ("lasting", "?")]
)


class ObjectTracker:
    """Use it from one thread at a time."""

    def __init__(self) -> None:
        # A box stays as it was noted, with z from the floor, and is moved by the loop closures since.
        self._boxes, self._notes = np.zeros(0, REGION), np.zeros(0, _NOTE)
        self._ids, self._epoch = count(1), 0

    def update(self, snapshot: Snapshot, panorama: Panorama) -> tuple[RoomObject, ...]:
        """In order of id."""
        if snapshot.epoch != self._epoch:
            self._epoch = snapshot.epoch
            self._keep(np.zeros(0, int))
        regions, known = _without_fragments(find_regions(panorama)), self._located(snapshot)
        in_sight = _in_sight(known, self._notes["range_m"], panorama)
        met = self._notes["met_stamp"]
        tracks, matches = _match(known, self._notes["lasting"] | (met == met.max(initial=-np.inf)), regions)

        # A glimpse through a doorway, or a guess, does not replace what was once seen whole.
        better = in_sight[tracks] | (_evidence(regions)[matches] >= 0.7 * _evidence(known)[tracks])
        self._note(tracks[better], regions[matches[better]], snapshot)
        self._notes["met_stamp"][tracks] = snapshot.stamp
        fresh = _is_substantial(regions, 1.0)
        fresh[matches] = False
        # One that should be in sight and is not, or that is now part of another, has gone.
        same, within, around = _overlaps(known, np.concatenate([regions, known[tracks]]))
        gone = in_sight | ((within > 0.5) & (same | (around > 0.5))).any(axis=1)
        gone[tracks] = False
        self._notes["lasting"] &= ~gone

        in_view = np.zeros(len(known) + fresh.sum(), bool)
        in_view[tracks] = in_view[len(known) :] = True
        self._begin(regions[fresh], snapshot)
        objects = self._objects(snapshot, in_view)
        self._forget(snapshot.stamp)
        return objects

    def _located(self, snapshot: Snapshot) -> np.ndarray:
        boxes = self._boxes.copy()
        boxes["center"][:, :2], boxes["yaw"] = relocate_poses(
            snapshot.anchors, boxes["center"][:, :2], boxes["yaw"], self._notes["box_version"]
        )
        boxes["center"][:, 2] += snapshot.canvas.floor_z
        return boxes

    def _note(self, tracks: np.ndarray, regions: np.ndarray, snapshot: Snapshot) -> None:
        self._boxes[tracks] = regions
        self._boxes["center"][tracks, 2] -= snapshot.canvas.floor_z
        self._notes["box_version"][tracks] = snapshot.version
        self._notes["range_m"][tracks] = np.linalg.norm(regions["center"] - snapshot.canvas.center, axis=1)
        self._notes["lasting"][tracks] = (
            (regions["seen_m2"] >= 0.5 * regions["area_m2"])
            & (regions["confidence"] >= _REMEMBERED_CONFIDENCE)
            & (regions["label"] != Label.OBJS)
        )

    def _begin(self, regions: np.ndarray, snapshot: Snapshot) -> None:
        notes = np.array([(next(self._ids), 0, snapshot.stamp, 0, False) for _ in regions], _NOTE)
        first = len(self._notes)
        self._boxes, self._notes = (
            np.concatenate([self._boxes, regions]),
            np.concatenate([self._notes, notes]),
        )
        self._note(np.arange(first, len(self._notes)), regions, snapshot)

    def _objects(self, snapshot: Snapshot, in_view: np.ndarray) -> tuple[RoomObject, ...]:
        listed = in_view | self._notes["lasting"]
        rows = self._located(snapshot)[listed].tolist(), self._notes["id"][listed].tolist()
        return tuple(
            RoomObject(number, label, center, size, yaw, confidence, min(seen_m2 / area_m2, 1.0), shown)
            for (center, size, yaw, area_m2, seen_m2, confidence, label), number, shown in zip(
                *rows, in_view[listed].tolist(), strict=True
            )
        )

    def _forget(self, stamp: float) -> None:
        met = self._notes["met_stamp"]
        kept = np.flatnonzero(self._notes["lasting"] | (met > stamp - _GRACE_S))
        self._keep(np.sort(kept[np.argsort(-met[kept], kind="stable")[:_MOST_TRACKS]]))

    def _keep(self, tracks: np.ndarray) -> None:
        self._boxes, self._notes = self._boxes[tracks], self._notes[tracks]


def _evidence(regions: np.ndarray) -> np.ndarray:
    return regions["seen_m2"] * regions["confidence"] ** 2


def _is_substantial(regions: np.ndarray, share_of_limits: float) -> np.ndarray:
    return (regions["area_m2"] >= share_of_limits * _SMALLEST_M2[regions["label"]]) & (
        regions["confidence"] >= share_of_limits * _LEAST_CONFIDENCE
    )


def _without_fragments(regions: np.ndarray) -> np.ndarray:
    """Drop the slight ones, and those inside a larger one of which they are a piece or a mislabelled patch."""
    regions = regions[_is_substantial(regions, _LENIENCE)]
    area, confidence, label = (regions[name] for name in ("area_m2", "confidence", "label"))
    piece = (label[:, None] == label) & (area[:, None] < area)
    patch = (area[:, None] < area / 3) & (confidence[:, None] < confidence)
    inside = shares_inside(regions, regions)
    return regions[~((piece & (inside > 0.4)) | (patch & (inside > 0.6))).any(axis=1)]


def _in_sight(boxes: np.ndarray, noted_range_m: np.ndarray, panorama: Panorama) -> np.ndarray:
    """Whether the ray to each box's centre was measured right through it, or up to it from as near as before.

    Labels are worse from afar, so only such a view can overrule the one that a box came from.
    """
    height = len(panorama.observed)
    offsets = boxes["center"] - panorama.center
    pixels = np.array([skybox.project(x, y, z, height) for x, y, z in offsets.tolist()]).reshape(-1, 2)
    rows, columns = pixels[:, 0].clip(0, height - 1).astype(int), pixels[:, 1].astype(int)
    reached_m = np.linalg.norm(panorama.points[rows, columns] - panorama.center, axis=1)
    range_m, (length, width, _) = np.linalg.norm(offsets, axis=1), boxes["size"].T
    through = reached_m > range_m + length / 2 + 2 * PADDING_M
    up_to = (reached_m > range_m - width / 2 - 2 * PADDING_M) & (range_m < noted_range_m + PADDING_M)
    return (abs(rows - pixels[:, 0]) < 1) & panorama.observed[rows, columns] & (through | up_to)


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair: whether their classes agree, how much of the box is in the other, and the reverse."""
    same = boxes["label"][:, None] == others["label"]
    return same, shares_inside(boxes, others), shares_inside(others, boxes).T


def _match(known: np.ndarray, listed: np.ndarray, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a known box and a region, best first. A box may change its class if it keeps its shape."""
    same, within, around = _overlaps(known, regions)
    rows, columns = np.nonzero(
        np.where(same, np.maximum(within, around) > 0.2, np.minimum(within, around) > 0.4)
    )
    # Coarse, so that of two boxes that a loop closure has brought together, the older keeps its id.
    scores = np.rint(1.5 * (within + around + same + listed[:, None])[rows, columns])
    order = np.lexsort((-regions["area_m2"][columns], rows, -scores))
    pairs: dict[int, int] = {}
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return np.array(list(pairs), int), np.array(list(pairs.values()), int)
