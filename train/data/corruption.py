"""What real cameras and labellers do to a canvas."""

import numpy as np

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.compiled import jit
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_train.data.blobs import blob_mask, smooth_field

_FACES = 251
_IS_SOFT = np.isin(np.arange(256), (Label.BED, Label.SOFA, Label.CHAIR, Label.OBJS)).astype(np.float32)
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
    """Add noise, bumps and warps, round the edges, and lose what depth cameras and scans lose."""
    shape, facing = range_m.shape, -np.einsum("hwc,hwc->hw", truth.normals, truth.rays)
    grain = rng.standard_normal(shape, dtype=np.float32) * (0.004 * rng.random() ** 2)
    grain += smooth_field(rng, shape, 24) * rng.uniform(0, 0.003)
    warp = smooth_field(rng, shape, 4) * rng.uniform(0, 0.012)
    # Frames that were fused with poor poses leave steps, and nothing soft is as flat as its model.
    bumps_m = smooth_field(rng, shape, int(rng.choice([12, 24, 32]))) * (0.012 * rng.random() ** 2)
    bumps_m *= 1 + 1.5 * _IS_SOFT[truth.labels]
    bumps_m += np.sign(smooth_field(rng, shape, 6)) * (0.015 * rng.random() ** 3)
    noisy = range_m * (1 + warp + grain * (0.5 + np.minimum(range_m, 6))) + bumps_m / facing.clip(0.4)
    kept = (range_m > 0) & (noisy > 0) & ~_lost(truth, facing, rng)
    return _rounded((noisy * kept).astype(np.float32), rng.choice([0.0, rng.uniform(0.03, 0.15)]))


def _lost(truth: Canvas, facing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Holes fall on things of every class, or a network would learn that a hole is a window."""
    shape, labels = facing.shape, truth.labels
    patches = smooth_field(rng, shape, int(rng.choice([6, 14, 32])))
    lost = patches > 2.6 - 2.6 * rng.random() ** 2
    lost |= facing < rng.uniform(0, 0.3) * (1 + 0.3 * patches)
    lost |= rng.random(shape, dtype=np.float32) < 0.25 * rng.random() ** 4
    lost |= truth.range_m * (1 + 0.12 * patches) > rng.choice([np.inf, np.inf, rng.uniform(3, 8)])

    # A dark or shiny face of a thing has one colour in a render, and is lost whole or all but a few patches.
    chances = np.full(256, 0.25 * rng.random() ** 2)
    chances[: Label.WALL + 1] *= 0.3
    chances[Label.TV], chances[Label.WINDOW] = rng.choice([0, 0.3, 0.8]), rng.choice([0, 0.3, 0.6, 1])
    face = truth.colors @ np.array([1, 7, 31]) % _FACES
    lost |= (rng.random(_FACES)[face] < chances[labels]) & (patches > rng.choice([-9, -9, -1, -0.3]))
    # Mirrors, glazed pictures and whiteboards leave upright rectangles in what is otherwise wall.
    for _ in range(rng.choice([0, 0, 2, 5])):
        row, column, rows, columns = (
            rng.uniform((0.25, 0, 0.03, 0.01), (0.55, 1, 0.25, 0.1)) * (shape * 2)
        ).astype(int)
        box = np.s_[row : row + rows, column : column + columns]
        lost[box] |= labels[box] == Label.WALL

    # Scans often stop short of the ceiling, and a shiny floor may never be seen.
    if rng.random() < 0.25:
        height_m = truth.range_m * truth.rays[..., 2] + (truth.center[2] - truth.floor_z)
        lost |= (height_m + 0.12 * patches > rng.uniform(1.6, 2.8)) | (labels == Label.CEILING)
    if rng.random() < 0.07:
        lost |= (labels == Label.FLOOR) & (patches > rng.choice([-9, -0.5]))
    return lost


@jit(fastmath=True, error_model="numpy")
def _rounded(range_m: np.ndarray, reach_m: float) -> np.ndarray:
    """Blend each pixel with its neighbours within `reach_m`, as fusion does. A plane stays where it is."""
    rows, columns = range_m.shape
    rounded = range_m.copy()
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            here, shift = range_m[row, column], 0.0
            for down, right in (0, 1), (1, 0):
                before, after = range_m[row - down, column - right], range_m[row + down, column + right]
                if min(before, here, after) > 0:
                    # One over the range is nearly linear across a plane.
                    bend = 2 / (1 / before + 1 / after) - here
                    shift += 0.3 * bend * (abs(bend) < reach_m)
            rounded[row, column] = here + shift
    return rounded


def noisy_labels(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shift the borders, swap patches for classes that look alike, and leave some unlabelled."""
    labels = np.roll(labels, rng.integers(-1, 2, size=2), axis=(0, 1))
    wrong = blob_mask(rng, labels.shape, rng.uniform(0.05, 0.45), blobs=8)
    wrong &= (labels > Label.WALL) | blob_mask(rng, labels.shape, 0.3, blobs=8)
    labels = np.where(wrong, _MISTAKEN_FOR[rng.integers(2)][labels], labels)
    labels[blob_mask(rng, labels.shape, 0.5 * rng.random() ** 3, blobs=5)] = UNLABELLED
    return labels
