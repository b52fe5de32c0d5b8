"""Where a class is most likely to be."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from im2pano3d_ros.classes import CLASS_NAMES, DISPLAY_NAMES, Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.objects.results import Place, RoomObject
from im2pano3d_ros.planning.results import Pose

_STRIDE, _PATCH = 4, 4
"""The peak is sought among patches of 4 x 4 samples, about 11 degrees wide, so that no stray pixel wins."""


def label_of(name: str | int) -> int:
    """The number of a class that is given by name or number."""
    key = name.strip().lower() if isinstance(name, str) else name
    for label, known in enumerate(CLASS_NAMES):
        if key in (label, known, DISPLAY_NAMES[label]):
            return label
    raise InputError(f"there is no class {name!r}; choose one of {', '.join(CLASS_NAMES)}")


def heat_map(panorama: Panorama, name: str | int) -> np.ndarray:
    return panorama.probabilities[..., label_of(name)]


def likeliest_place(
    panorama: Panorama,
    objects: Sequence[RoomObject],
    name: str | int,
    approach: Callable[[np.ndarray], Pose | None] = lambda _: None,
) -> Place:
    """The class's best object, or else the peak of its heat map. `approach` finds a pose for a footprint."""
    label = label_of(name)
    if best := max((each for each in objects if each.label == label), key=_merit, default=None):
        return Place(
            label, best.center, best.confidence, best.observed, best.id, approach(best.corners[:4, :2])
        )

    heat = panorama.probabilities[::_STRIDE, ::_STRIDE, label]
    patches = heat.reshape(len(heat) // _PATCH, _PATCH, -1, _PATCH).swapaxes(1, 2)
    means = patches.mean(axis=(2, 3))
    patch = np.unravel_index(means.argmax(), means.shape)
    within = divmod(int(patches[patch].argmax()), _PATCH)
    pixel = tuple(_STRIDE * (_PATCH * outer + inner) for outer, inner in zip(patch, within, strict=True))
    position = panorama.points[pixel].astype(float)
    position.flags.writeable = False
    # A thing that had been seen would have a box. Only the room's shell never gets one.
    observed = label <= Label.WALL and bool(panorama.observed[pixel] and panorama.labels[pixel] == label)
    return Place(label, position, float(means[patch]), observed, 0, approach(position[None, :2]))


def _merit(candidate: RoomObject) -> tuple[bool, float]:
    """A measurement beats a prediction, and a whole bed beats a corner of something like one."""
    return candidate.observed, candidate.confidence * min(math.hypot(*candidate.size), 2.0) ** 0.5
