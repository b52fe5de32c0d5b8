"""The boxes in one panorama, each with the chance that a thing of its class is really there."""

import numpy as np
from scipy.special import expit, logit

from im2pano3d_ros.classes import CLASS_NAMES, Label
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.panorama.result import BOX_CALIBRATION_SHAPE, Panorama
from im2pano3d_ros.planning.objects.regions import find_regions, shares_inside
from im2pano3d_ros.planning.objects.results import RoomObject

_LARGER_M2 = {
    "table": 0.15,
    "window": 0.15,
    "furn": 0.15,
    "cabinet": 0.2,
    "door": 0.2,
    "sofa": 0.2,
    "bed": 0.35,
}
SMALLEST_M2 = np.array([_LARGER_M2.get(name, 0.07) for name in CLASS_NAMES])
"""For each class, the least surface that gets a box."""
_NEED_LABELS = (Label.WINDOW, Label.DOOR)
"""In real depth they look like any hole, panel or unevenness in a wall, however plain they are in renders."""
LISTED_FROM = 0.65
"""The confidence at which a box is first shown. Among held-out furniture, over three in four are then real."""
_LEAST_CONFIDENCE = 0.2
"""Less sure boxes are tracked too, so that one lucky view does not outvote them."""


def detect(canvas: Canvas, panorama: Panorama, calibration: np.ndarray | None = None) -> np.ndarray:
    """(N,) of REGION. With no `calibration`, a region's confidence is the mean probability of its class."""
    regions = candidates(canvas, panorama)
    if calibration is not None:
        weights = calibration[is_labelled(regions).astype(int), regions["label"]]
        terms = features(regions, panorama.center)
        regions["confidence"] = expit(terms[:, 1] + (terms * weights).sum(axis=1))
    return _without_fragments(regions[regions["confidence"] >= _LEAST_CONFIDENCE])


def candidates(canvas: Canvas, panorama: Panorama) -> np.ndarray:
    """The regions that are large enough, and of a class that the input can tell."""
    regions = find_regions(panorama, canvas.labels)
    can_tell = is_labelled(regions) | ~np.isin(regions["label"], _NEED_LABELS)
    return regions[can_tell & (regions["area_m2"] >= SMALLEST_M2[regions["label"]])]


def is_labelled(regions: np.ndarray) -> np.ndarray:
    """Whether a labeller, and not geometry alone, named a good part of each region."""
    return regions["labelled_share"] >= 0.25


def features(regions: np.ndarray, viewpoint: np.ndarray) -> np.ndarray:
    """(N, 5) the terms that a calibration weighs. Their sum is added to the second, the network's own log odds."""
    terms = np.ones((len(regions), BOX_CALIBRATION_SHAPE[-1]))
    terms[:, 1] = logit(regions["confidence"].clip(0.01, 0.99))
    terms[:, 2] = np.log(regions["area_m2"].clip(max=3) / 0.5)
    terms[:, 3] = 2 * (regions["seen_m2"] / regions["area_m2"] - 1)
    terms[:, 4] = np.log(np.linalg.norm(regions["center"] - viewpoint, axis=1).clip(1) / 2.5)
    return terms


def as_objects(regions: np.ndarray, ids: np.ndarray, in_view: np.ndarray) -> tuple[RoomObject, ...]:
    shares = np.minimum(regions["seen_m2"] / regions["area_m2"], 1).tolist()
    labels, yaws, confidences = (regions[name].tolist() for name in ("label", "yaw", "confidence"))
    columns = labels, regions["center"], regions["size"], yaws, confidences, shares, in_view.tolist()
    return tuple(map(RoomObject, ids.tolist(), *columns))


def _without_fragments(regions: np.ndarray) -> np.ndarray:
    """Drop those inside a larger one, of which they are a piece or a mislabelled patch."""
    area, confidence, label = (regions[name] for name in ("area_m2", "confidence", "label"))
    piece = (label[:, None] == label) & (area[:, None] < area)
    patch = (area[:, None] < area / 3) & (confidence[:, None] < confidence)
    inside = shares_inside(regions, regions)
    return regions[~((piece & (inside > 0.4)) | (patch & (inside > 0.6))).any(axis=1)]
