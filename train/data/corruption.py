"""What real cameras and labellers do to a canvas."""

import numpy as np

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_train.data.blobs import blob_mask, smooth_field

_MISTAKEN_FOR = np.arange(256, dtype=np.uint8)[None].repeat(2, axis=0)
for _label, _others in {
    Label.CEILING: (Label.WALL, Label.OBJS),
    Label.FLOOR: (Label.OBJS, Label.TABLE),
    Label.WALL: (Label.DOOR, Label.CABINET),
    Label.WINDOW: (Label.WALL, Label.DOOR),
    Label.CHAIR: (Label.SOFA, Label.TABLE),
    Label.BED: (Label.SOFA, Label.OBJS),
    Label.SOFA: (Label.CHAIR, Label.BED),
    Label.TABLE: (Label.CABINET, Label.CHAIR),
    Label.TV: (Label.OBJS, Label.WINDOW),
    Label.DOOR: (Label.WALL, Label.CABINET),
    Label.CABINET: (Label.FURN, Label.WALL),
    Label.FURN: (Label.CABINET, Label.OBJS),
    Label.OBJS: (Label.FURN, Label.WALL),
}.items():
    _MISTAKEN_FOR[:, _label] = _others


def noisy_range(range_m: np.ndarray, truth: Canvas, rng: np.random.Generator) -> np.ndarray:
    """Add noise and warps, and lose what depth cameras lose."""
    shape, rays = range_m.shape, truth.rays
    grain = rng.standard_normal(shape, dtype=np.float32) * rng.uniform(0, 0.0025)
    grain += smooth_field(rng, shape, 24) * rng.uniform(0, 0.003)
    warp = smooth_field(rng, shape, 4) * rng.uniform(0, 0.012)
    lost = blob_mask(rng, shape, 0.5 * rng.random() ** 2, blobs=int(rng.choice([6, 14, 32])))
    lost |= np.einsum("hwc,hwc->hw", truth.normals, rays) > -rng.uniform(0, 0.3)
    lost |= rng.random(shape, dtype=np.float32) < 0.25 * rng.random() ** 4
    # Glass and screens often return nothing; scans often skip the ceiling, and a shiny floor may never be seen.
    for label, chance in (Label.WINDOW, 0.4), (Label.TV, 0.4), (Label.CEILING, 0.25), (Label.FLOOR, 0.07):
        if rng.random() < chance:
            lost |= truth.labels == label
    return (range_m * (1 + warp + grain * (0.5 + np.minimum(range_m, 6))) * ~lost).astype(np.float32)


def noisy_labels(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shift the borders, swap patches for classes that look alike, and leave some unlabelled."""
    labels = np.roll(labels, rng.integers(-1, 2, size=2), axis=(0, 1))
    wrong = blob_mask(rng, labels.shape, rng.uniform(0.05, 0.45), blobs=8)
    wrong &= (labels > Label.WALL) | blob_mask(rng, labels.shape, 0.3, blobs=8)
    labels = np.where(wrong, _MISTAKEN_FOR[rng.integers(2)][labels], labels)
    labels[blob_mask(rng, labels.shape, 0.5 * rng.random() ** 3, blobs=5)] = UNLABELLED
    return labels
