"""`im2pano3d-train objects`: score boxes against the truth, or calibrate their confidence."""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.panorama.planes import PlanesNetwork
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.networks.panorama.result import BOX_CALIBRATION_SHAPE, Panorama
from im2pano3d_ros.networks.runtime.checkpoint import describe_weights, save_network
from im2pano3d_ros.planning.objects import detection
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.sim.render import panorama_faces, render_panorama
from im2pano3d_train.arguments import add_experiment_arguments, read_experiment, weights_file
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.examples import Examples
from im2pano3d_train.data.observing import LABEL_MODES
from im2pano3d_train.data.room import PanoramaExample
from im2pano3d_train.evaluation.boxes import BoxTally, TrueSurface
from im2pano3d_train.evaluation.figures import markdown
from im2pano3d_train.evaluation.worlds import CAMERA_M, YAWS, capture, places

_CLASS_SPREAD = 0.35
"""The prior deviation of one class's weights from those that all share."""


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    add_experiment_arguments(parser)
    add = parser.add_argument
    add("--weights", default="bundled", type=weights_file, metavar="RUN", help="a run's folder or a file")
    job = parser.add_mutually_exclusive_group().add_argument
    job(
        "--worlds",
        type=Path,
        metavar="DIR",
        help="score in the .npz meshes there, and not in rooms of `data`",
    )
    job("--drives", type=int, metavar="N", help="count the changes over a drive in each of N generated homes")
    job("--recording", type=Path, metavar="BAG", help="count the changes over a recording")
    job("--calibrate", type=Path, metavar="FILE", help="write the weights there, with a fitted calibration")
    add("--points", type=Path, metavar="CSV", help="judge a recording's boxes by points, as for `labels`")
    add("--labels", choices=LABEL_MODES, default="absent", help="labels given for the observed pixels")
    add("--rooms", type=int, default=400, help="views to score or to calibrate on (default: %(default)s)")
    args = parser.parse_intermixed_args(argv)
    data, config = read_experiment(args.config, args.changes).data, Config(weights=str(args.weights))
    if args.drives is not None and args.drives < 1:
        raise InputError("--drives must be at least 1")
    if args.rooms < 1 or data.source == "recording":
        raise InputError(
            "boxes are scored on at least one room that has true labels, which a recording lacks"
        )
    if (args.worlds or args.drives) and args.labels == "noisy":
        raise InputError("--worlds and --drives take --labels absent or right")
    if args.points and not args.recording:
        raise InputError("--points are points of a recording's frames, so give --recording too")
    if args.drives or args.recording:
        # Bags need packages that a machine which only trains may lack.
        from im2pano3d_train.evaluation.drives import score_drives, score_recorded_drive

        if args.recording:
            table = score_recorded_drive(args.recording, config, args.points)
        else:
            table = score_drives(args.drives, config, give_labels=args.labels == "right")
        print(markdown("Objects over time", table))
        return 0
    if args.calibrate:
        write_calibrated(config, data, args.rooms, args.calibrate)
        print(f"wrote {args.calibrate}")
        return 0
    if args.worlds:
        tally = score_worlds(args.worlds, config, give_labels=args.labels == "right")
    else:
        shares = tuple(float(mode == args.labels) for mode in LABEL_MODES)
        tally = score_rooms(PanoramaPredictor(config), replace(data, label_shares=shares), args.rooms)
    print(markdown("Boxes drawn as measured", tally.table()))
    return 0


def score_worlds(folder: Path, config: Config, give_labels: bool) -> BoxTally:
    """Half of each place of the worlds test, and then the other half."""
    extrapolator, tally = Extrapolator(replace(config, max_range=math.inf)), BoxTally()
    for _, scene, xy in tqdm(list(places(folder)), "worlds", unit="place", mininterval=2):
        center = np.array([*xy, CAMERA_M])
        truth = render_panorama(scene, center)
        instances = (
            None if scene.face_instance is None else scene.face_instance[panorama_faces(scene, center)[1]]
        )
        for yaw in YAWS[::2]:
            extrapolator.reset()
            for frame in capture(scene, center, "half", yaw, give_labels):
                extrapolator.add(frame)
            room = extrapolator.predict()
            tally.add(room.objects, truth, room.observed, instances)
    return tally


def score_rooms(predictor: PanoramaPredictor, data: DataSettings, count: int) -> BoxTally:
    tally = BoxTally()
    for example, panorama in _predictions(predictor, data, count, "boxes held out"):
        regions = detection.detect(example.observed, panorama, predictor.box_calibration)
        tally.add(
            _boxes(regions[regions["confidence"] >= detection.LISTED_FROM]), example.truth, panorama.observed
        )
    return tally


def write_calibrated(config: Config, data: DataSettings, count: int, path: Path) -> None:
    if path.exists() or path.suffix != ".safetensors":
        raise InputError(f"{path} must be a new file that ends in .safetensors")
    predictor = PanoramaPredictor(config)
    if not isinstance(predictor.network, PlanesNetwork):
        raise InputError(
            f"only the `planes` network holds a calibration, and this is `{predictor.network.name}`"
        )
    rows = []
    for example, panorama in _predictions(predictor, data, count, "calibration"):
        regions, surface = detection.candidates(example.observed, panorama), TrueSurface(example.truth)
        there = np.array([surface.holds(box) for box in _boxes(regions)], bool)
        terms = detection.features(regions, panorama.center)
        rows.append((detection.is_labelled(regions), regions["label"], terms, there))
    labelled, labels, terms, there = map(np.concatenate, zip(*rows, strict=True))
    fitted = [fit_calibration(labels[own], terms[own], there[own]) for own in (~labelled, labelled)]
    network = predictor.network
    network.load_state_dict(network.state_dict() | {"box_calibration": torch.tensor(np.array(fitted))})
    origin = describe_weights(config.weights)["origin"] | {
        "calibration": {"views": count, "boxes": len(there)}
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    save_network(network, path, origin)


def fit_calibration(labels: np.ndarray, terms: np.ndarray, there: np.ndarray) -> np.ndarray:
    """(13, 5) by logistic regression, in which a rare class keeps close to the weights that all share."""
    classes, size = BOX_CALIBRATION_SHAPE[1:]
    members = np.column_stack([np.eye(classes)[labels], np.ones(len(labels))])
    precision = np.append(np.full(classes, _CLASS_SPREAD**-2), 1.0)[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, size)
        log_odds = terms[:, 1] + (members @ weights * terms).sum(axis=1)
        gradient = members.T @ ((expit(log_odds) - there)[:, None] * terms) + precision * weights
        value = (np.logaddexp(0, log_odds) - there * log_odds).sum() + (precision * weights**2).sum() / 2
        return value, gradient.ravel()

    weights = minimize(loss, np.zeros((classes + 1) * size), jac=True, method="L-BFGS-B").x.reshape(-1, size)
    return weights[:-1] + weights[-1]


def _predictions(
    predictor: PanoramaPredictor, data: DataSettings, count: int, series: str
) -> Iterator[tuple[PanoramaExample, Panorama]]:
    examples = Examples(data, skybox.HEIGHT, series)
    # Every fourth, so that the views come from more buildings.
    for index in tqdm(range(0, 4 * count, 4), "rooms", unit="view", mininterval=2):
        yield (example := examples[index]), predictor(example.observed)


def _boxes(regions: np.ndarray) -> list[RoomObject]:
    return list(detection.as_objects(regions, np.zeros(len(regions), int), np.ones(len(regions), bool)))
