"""What gets scored: trained networks, and the paper's baselines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from im2pano3d_ros.classes import CLASS_NAMES, UNLABELLED
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.base import PanoramaNetwork
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.networks.panorama.turning import turned
from im2pano3d_ros.networks.runtime.checkpoint import load_for
from im2pano3d_ros.settings.network import NetworkSettings
from im2pano3d_train.data.room import PanoramaExample, TrueRoom
from im2pano3d_train.evaluation.metrics import Guess

Method = Callable[[PanoramaExample], Guess]
"""Reads `observed`, and never `truth`. Only `avg-type` reads the room's type."""


def network_method(settings: NetworkSettings, give_labels: bool) -> Method:
    """Labels are always given to the paper's variants that take them."""
    predictor = PanoramaPredictor(settings)
    give_labels |= "s" in getattr(predictor.network, "inputs", "")
    has_classes = "s" in getattr(predictor.network, "outputs", "s")

    def method(example: PanoramaExample) -> Guess:
        canvas = example.observed
        if not give_labels:
            canvas = replace(canvas, labels=np.full_like(canvas.labels, UNLABELLED))
        return Guess.of(predictor(canvas), has_classes)

    return method


def average_room(rooms: Sequence[TrueRoom]) -> Guess:
    """The mean of each pixel, over the rooms where it is known."""
    range_m = sum(room.truth.range_m for room in rooms) / np.maximum(
        sum(room.truth.observed * 1 for room in rooms), 1
    )
    normals = np.sum([room.truth.normals for room in rooms], axis=0)
    counts = sum((_one_hot(room.truth.labels) for room in rooms), np.float32(1e-6))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-9
    return Guess(range_m, normals, counts / counts.sum(axis=2, keepdims=True))


def average(rooms: Sequence[TrueRoom]) -> Method:
    guess = average_room(rooms)
    return lambda _: guess


def average_of_type(rooms: Sequence[TrueRoom]) -> Method:
    kinds, overall = {room.room_type for room in rooms}, average_room(rooms)
    guesses = {kind: average_room([room for room in rooms if room.room_type == kind]) for kind in kinds}
    return lambda example: guesses.get(example.room_type, overall)


def nearest_neighbour(rooms: Sequence[TrueRoom]) -> Method:
    """The training room, at any quarter turn, whose range and colour are most like the observed ones.

    The paper compares ImageNet features of the colour, which say little about untextured renders.
    """
    turns = np.arange(4) * np.pi / 2
    library = np.array([_thumbnail(turned(room.truth, yaw, 16)) for room in rooms for yaw in turns])

    def method(example: PanoramaExample) -> Guess:
        query = _thumbnail(turned(example.observed, 0.0, 16))
        known = np.flatnonzero(query)
        index, turn = divmod(int(abs(library[:, known] - query[known]).sum(axis=1).argmin()), 4)
        found = turned(rooms[index].truth, turns[turn], len(example.observed.range_m))
        return Guess(found.range_m, found.normals, _one_hot(found.labels))

    return method


def inpaint(color_weights: Path, settings: NetworkSettings) -> Method:
    """Fill in the colour with one network, then read structure and classes from it with another."""
    painter, reader = load_for(PanoramaNetwork, color_weights), PanoramaPredictor(settings)
    variants = [getattr(network.settings, "variant", network.name) for network in (painter, reader.network)]
    if variants != ["rgb2rgb", "rgb2pns"]:
        raise InputError(
            f"inpaint needs an rgb2rgb and then an rgb2pns network, not {' and '.join(variants)}"
        )

    @torch.inference_mode()
    def method(example: PanoramaExample) -> Guess:
        small = turned(example.observed, 0.0, painter.height)
        painted = painter(rgb=torch.from_numpy(painter.encode(small)["rgb"])[None])["rgb"][0].permute(1, 2, 0)
        small = replace(
            small, colors=np.ascontiguousarray((painted.numpy() + 1) * 127.5).clip(1, 255).astype(np.uint8)
        )
        seen, filled = example.observed.colors, turned(small, 0.0, len(example.observed.colors)).colors
        return Guess.of(
            reader(replace(example.observed, colors=np.where(seen.any(axis=2, keepdims=True), seen, filled)))
        )

    return method


def _one_hot(labels: np.ndarray) -> np.ndarray:
    return (labels[..., None] == np.arange(len(CLASS_NAMES))).astype(np.float32)


def _thumbnail(canvas: Canvas) -> np.ndarray:
    """0 where nothing is known."""
    return np.concatenate([np.log1p(canvas.range_m).ravel(), canvas.colors.ravel() / np.float32(3 * 255)])
