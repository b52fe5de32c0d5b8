"""Completion scored as the benchmarks score it: one photograph, and the volume in front of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from im2pano3d_ros import Config
from im2pano3d_ros.networks.completion.base import EMPTY
from im2pano3d_ros.networks.completion.completer import Completer
from im2pano3d_ros.networks.completion.expected import Expected
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_train.completion.dataset import canvas_height, encoded
from im2pano3d_train.completion.generated import benchmark_lattice, generated_example
from im2pano3d_train.completion.metrics import VolumeTally
from im2pano3d_train.completion.nyu import AS_NYU, open_nyu
from im2pano3d_train.completion.truth import VolumeExample
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.examples import seeded
from im2pano3d_train.data.generated import generated_room
from im2pano3d_train.data.views import RIGS
from im2pano3d_train.evaluation.study import Table

_CAMERA_M = (1.4, 1.6)


def benchmark(data: DataSettings, configs: dict[str, Config], count: int, labels: str) -> dict[str, Table]:
    tallies: dict[str, VolumeTally] = {}
    for name, config in configs.items():
        completer = Completer(config)
        network = completer.network
        predictor = PanoramaPredictor(config) if network.reads_panorama else None
        examples = _examples(data, count, labels, predictor, network.reads_color)
        for example in tqdm(examples, name, unit=" volumes", leave=False, mininterval=1):
            alone = replace(example.evidence, expected=Expected.nothing(example.classes.shape))
            rows = {name: example} | (
                {f"{name}, no panorama": replace(example, evidence=alone)} if predictor else {}
            )
            for row, shown in rows.items():
                _, named, _, solid, edges = completer.estimate(encoded(shown, network)["inputs"])
                classes = np.where(solid > 0.5, named if data.source == "generated" else AS_NYU[named], EMPTY)
                tallies.setdefault(row, VolumeTally()).add(
                    example, classes, edges > 0.5 if edges.any() else None
                )
    return {
        "Completion": {row: tally.summary() for row, tally in tallies.items()},
        "Sketch": {row: tally.sketch() for row, tally in tallies.items()},
        "IoU by class": {row: tally.by_class() for row, tally in tallies.items()},
    }


def _examples(
    data: DataSettings, count: int, labels: str, predictor: PanoramaPredictor | None, color: bool
) -> Iterator[VolumeExample]:
    if data.source != "generated":
        files = open_nyu(data)
        yield from (files.example(index, predictor) for index in range(len(files)))
        return
    for index in range(0, count * data.house_views, data.house_views):
        rng = seeded("held out", index)
        room = generated_room(
            "held out", index, rng, canvas_height(color), DataSettings(camera_height=_CAMERA_M)
        )
        cameras = RIGS["photograph"](room, rng)
        lattice = benchmark_lattice(room.truth.center, cameras[0])
        yield generated_example(
            room, cameras, lattice, rng, predictor, noisy=False, labels=labels, color=color
        )
