"""Scoring on real images in which a sample of points has been labelled."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from time import thread_time
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.classes import CLASS_NAMES, UNLABELLED
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry import equirectangular
from im2pano3d_ros.labelling.sources import load_labeller
from im2pano3d_ros.networks.segmentation.shapes import world_points
from im2pano3d_ros.offline.readers.images import read_image
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.prediction import Prediction
from im2pano3d_train.evaluation.study import Table

_SAME_SURFACE_M = 0.2


class Point(NamedTuple):
    x: float
    """A share of the image's width."""
    y: float
    label: int

    def value_in(self, image: np.ndarray) -> np.ndarray:
        return image[int(self.y * image.shape[0]), int(self.x * image.shape[1])]


def read_points(path: Path) -> dict[str, list[Point]]:
    """Rows of `image,x,y,label`, by image: a frame's number from 0, or a file's name."""
    points = defaultdict(list)
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        for line, row in enumerate(csv.DictReader(file), 2):
            try:
                point = Point(float(row["x"]), float(row["y"]), CLASS_NAMES.index(row["label"].strip()))
                if not (0 <= point.x < 1 and 0 <= point.y < 1):
                    raise ValueError
                points[row["image"]].append(point)
            except (AttributeError, KeyError, TypeError, ValueError):
                raise InputError(
                    f"{path}, line {line}: expected image,x,y,label with x and y from 0 to 1, and a class's name"
                ) from None
    return points


def score_recording(path: Path, points: dict[str, list[Point]], config: Config) -> Table:
    """The labels that `predict` gives to each point's surface, just after its frame has been fused."""
    extrapolator, adding_s = Extrapolator(config), 0.0
    pairs: list[tuple[int, int]] = []
    with Recording(path, max_range=config.max_range) as recording:
        for number, frame in enumerate(
            tqdm(recording.frames(), config.labeller, unit="frame", mininterval=2)
        ):
            started = thread_time()
            extrapolator.add(frame)
            adding_s += thread_time() - started
            if str(number) in points:
                pairs += _found_in(extrapolator.predict(), frame, points[str(number)])
    return {config.labeller: scores(pairs) | {"CPU s in add": adding_s}}


def score_photographs(folder: Path, points: dict[str, list[Point]], config: Config) -> Table:
    """The labeller alone, with no depth. A point that it leaves unknown counts as wrong."""
    if (labeller := load_labeller(config)) is None:
        raise InputError("photographs have no depth for geometry to label: choose another --labeller")
    pairs = []
    for name in tqdm(points, config.labeller, unit="image", mininterval=2):
        color = read_image(folder / name, "RGB")
        labels = labeller(
            Frame(np.zeros(color.shape[:2], np.float32), np.eye(3), np.eye(4), color=color), 0.0
        )
        pairs += [(point.label, int(point.value_in(labels))) for point in points[name]]
    return {config.labeller: scores(pairs)}


def scores(pairs: list[tuple[int, int]]) -> dict[str, float]:
    """From (true, given) labels. The mean is over the classes that truly occur."""
    if not pairs:
        raise InputError("no labelled point could be scored: are the points for these images?")
    true, given = np.array(pairs).T
    ious = {
        CLASS_NAMES[label]: np.sum((true == label) & (given == label))
        / np.sum((true == label) | (given == label))
        for label in np.unique(true)
    }
    overall = {"points": len(true), "accuracy": np.mean(true == given), "IoU": np.mean(list(ious.values()))}
    return overall | {"unknown": np.mean(given == UNLABELLED)} | ious


def places_of(frame: Frame, points: list[Point]) -> list[tuple[np.ndarray, int]]:
    """The place in the output frame, and the label, of each point that has depth."""
    if not points:
        return []
    image = world_points(frame, frame.depth.shape)
    output_from_world = np.eye(4) if frame.map_from_world is None else frame.map_from_world
    found = [(output_from_world[:3] @ (*point.value_in(image), 1), point.label) for point in points]
    return [(place, label) for place, label in found if np.isfinite(place).all()]


def _found_in(room: Prediction, frame: Frame, points: list[Point]) -> Iterable[tuple[int, int]]:
    """Points with no depth, or hidden from the panorama's centre, are left out."""
    for place, true in places_of(frame, points):
        ray = place - room.center
        shown, label = (equirectangular.skybox_along(each, ray) for each in (room.points, room.labels))
        if equirectangular.skybox_along(room.observed, ray) and math.dist(shown, place) < _SAME_SURFACE_M:
            yield true, int(label)
