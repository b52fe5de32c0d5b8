"""From a whole room to an example: what one view shows of it."""

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.geometry.normals import normals_from_range
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_train.data.corruption import noisy_labels, noisy_range
from im2pano3d_train.data.room import PanoramaExample, TrueRoom
from im2pano3d_train.data.views import ViewSampler

LABEL_MODES = ("absent", "right", "noisy")


def observe(
    room: TrueRoom,
    view: ViewSampler,
    rng: np.random.Generator,
    *,
    noisy: bool,
    labels: str,
    color_all_round: bool = False,
) -> PanoramaExample:
    truth, floor_z = room.truth, room.truth.floor_z
    range_m = view(room, rng)
    exact = range_m == truth.range_m
    normals = truth.normals
    if noisy:
        range_m = noisy_range(range_m, truth, rng)
        floor_z += rng.normal(0, rng.choice([0.01, 0.01, 0.03]))
    if noisy or (range_m[~exact] > 0).any():
        normals = normals_from_range(range_m, truth.rays)
    seen = range_m > 0
    colored = (seen & exact) | color_all_round
    given = noisy_labels(truth.labels, rng) if labels == "noisy" else truth.labels
    given = np.where(colored & (labels != "absent"), given, np.uint8(UNLABELLED))
    observed = Canvas(
        truth.center, floor_z, range_m, normals * seen[..., None], truth.colors * colored[..., None], given
    )
    return PanoramaExample(observed, truth, room.room_type)
