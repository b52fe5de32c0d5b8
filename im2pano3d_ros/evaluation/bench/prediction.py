"""The time to predict, and that of each network."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from im2pano3d_ros.config import Config
from im2pano3d_ros.evaluation.bench.cases import Case, first_frames
from im2pano3d_ros.evaluation.bench.timing import Stopwatch, figure, median_ms, table
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.labelling.sources import load_labeller
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.networks.panorama.turning import turned
from im2pano3d_ros.networks.reference.im2pano3d import PaperNetwork, PaperSettings

_FRAMES_A_PREDICTION = 6
_HEADER = "frames", "predict()", "slowest", "CPU", "paper / predict()", "nothing new", "complete()", "CPU"


def report(cases: list[Case], count: int, config: Config) -> Iterator[str]:
    # The labeller has its own line.
    extrapolator, (frame,) = Extrapolator(replace(config, labeller="geometry")), first_frames().frames(1)
    extrapolator.add(frame)
    extrapolator.predict()
    extrapolator.complete()
    canvas = extrapolator.canvas_from(frame.pose[:3, 3])
    paper_ms = _paper_ms(canvas)
    yield f"Prediction: median ms after new frames. The paper's network takes {figure(paper_ms)} ms on the CPU."
    yield ""
    yield from table(_HEADER, (_row(extrapolator, case, count, paper_ms) for case in cases))
    yield ""
    predictor = PanoramaPredictor(config)
    inputs = predictor.network.encode(turned(canvas, 0.0, predictor.network.height))
    network_ms = median_ms(lambda: predictor.run(**inputs), 20)
    yield f"The panorama network alone, with its decoding and transfers: {figure(network_ms)} ms."
    if labeller := load_labeller(config):
        yield f"The labeller {config.labeller}: {figure(median_ms(lambda: labeller(frame, 0.0), 10))} ms a keyframe."
    else:
        yield "No labeller runs by default: `--labeller color` times that one."


def _paper_ms(canvas: Canvas) -> float:
    """Its forward pass alone, eager, in float32 and on all of torch's threads. Its weights' values do not matter."""
    network = PaperNetwork(PaperSettings()).eval()
    inputs = {name: torch.from_numpy(each)[None] for name, each in network.encode(canvas).items()}
    with torch.inference_mode():
        return median_ms(lambda: network(**inputs), 3)


def _row(extrapolator: Extrapolator, case: Case, count: int, paper_ms: float) -> list[str | float]:
    extrapolator.reset()
    for frame in case.before():
        extrapolator.add(frame)
    predicting, completing, frames = Stopwatch(), Stopwatch(), case.frames(count)
    for number, frame in enumerate(frames):
        extrapolator.add(frame)
        if number % _FRAMES_A_PREDICTION == 0:
            predicting.time(extrapolator.predict)
        if number % (3 * _FRAMES_A_PREDICTION) == 0:
            completing.time(extrapolator.complete)
    predict_ms, predict_cpu_ms = np.median([predicting.wall_ms, predicting.cpu_ms], axis=1)
    return [
        *(case.name, predict_ms, max(predicting.wall_ms), predict_cpu_ms, paper_ms / predict_ms),
        *(median_ms(extrapolator.predict, 5), *np.median([completing.wall_ms, completing.cpu_ms], axis=1)),
    ]
