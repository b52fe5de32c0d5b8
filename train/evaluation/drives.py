"""How steady the objects and the room's type are over a drive, and which boxes hold labelled points."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from tqdm import tqdm

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.classes import Label
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import optical_pose
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.sim.camera import DepthCamera
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.robot import Tour
from im2pano3d_train.evaluation.boxes import points_inside
from im2pano3d_train.evaluation.study import Table
from im2pano3d_train.labeller.points import Point, places_of, read_points

_FRAMES_A_PREDICTION, _PREDICTIONS, _FRAME_S = 3, 132, 1 / 6
_CAMERA, _CAMERA_M = DepthCamera(320, 240, noise=1.0), 1.0


def score_drives(count: int, config: Config, give_labels: bool) -> Table:
    return {f"home {seed}": _score(_simulated_drive(seed, give_labels), config, {}) for seed in range(count)}


def score_recorded_drive(path: Path, config: Config, points: Path | None) -> Table:
    with Recording(path, max_range=config.max_range) as recording:
        return {path.name: _score(recording.frames(), config, read_points(points) if points else {})}


def _simulated_drive(seed: int, labels: bool) -> Iterator[Frame]:
    """The first 66 s of the simulated robot's tour of a generated home."""
    house = generate_house(seed, "home")
    tour = Tour(house)
    for stamp in np.arange(_PREDICTIONS * _FRAMES_A_PREDICTION) * _FRAME_S:
        x, y, yaw = tour.pose_at(stamp)
        pose = optical_pose(np.array([x, y, _CAMERA_M]), yaw)
        yield _CAMERA.capture(house.scene, pose, stamp, color=False, labels=labels)


def _score(frames: Iterable[Frame], config: Config, points: dict[str, list[Point]]) -> dict[str, float]:
    """`points` are by the frame's number. They judge the measured boxes that are listed at the end."""
    extrapolator, names, types = Extrapolator(config), [], []
    objects: tuple[RoomObject, ...] = ()
    ever_measured: set[int] = set()
    labelled: list[tuple[np.ndarray, int]] = []
    for number, frame in enumerate(tqdm(frames, "drive", unit=" frames", mininterval=2)):
        extrapolator.add(frame)
        labelled += places_of(frame, points.get(str(number), []))
        if number % _FRAMES_A_PREDICTION == 0:
            room = extrapolator.predict()
            objects = room.objects
            names.append({each.name for each in objects})
            types.append(room.room_type.argmax())
            ever_measured |= {each.id for each in objects if each.observed}
    row: dict[str, float] = {
        "predictions": len(names),
        "changes of names": sum(before != after for before, after in pairwise(names)),
        "names at the end": len({each.name for each in objects}),
        "changes of room type": sum(before != after for before, after in pairwise(types)),
        "ever measured": len(ever_measured),
        "still listed": len(ever_measured & {each.id for each in objects}),
    }
    return row | (_judged(objects, labelled) if labelled else {})


def _judged(objects: Iterable[RoomObject], labelled: list[tuple[np.ndarray, int]]) -> dict[str, float]:
    """A box is right if no class but the floor and the ceiling has more points in it than its own."""
    places, labels = map(np.array, zip(*labelled, strict=True))
    places, labels = places[labels >= Label.WALL], labels[labels >= Label.WALL]
    verdicts = []
    for box in (each for each in objects if each.observed):
        counts = np.bincount(labels[points_inside(box, places)], minlength=len(Label))
        verdicts += [counts[box.label] == counts.max()] if counts.any() else []
    return {"boxes that hold points": len(verdicts), "of the right class": sum(verdicts)}
