"""`im2pano3d-train speed`"""

import argparse
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from torch.optim.optimizer import register_optimizer_step_post_hook

from im2pano3d_ros.networks.runtime.checkpoint import network_type
from im2pano3d_train.arguments import add_experiment_arguments, read_experiment
from im2pano3d_train.config import Experiment
from im2pano3d_train.fit import fit
from im2pano3d_train.tasks import TASKS

_WARM_UP_STEPS = 2


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    add_experiment_arguments(parser)
    parser.add_argument("--steps", type=int, default=8, help="how many to time (default: 8)")
    parser.add_argument("--device", default="auto", help="as for fit")
    args = parser.parse_intermixed_args(argv)
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    experiment = read_experiment(args.config, args.changes)
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    sample_s, render_s = (
        _training_s(experiment, args.steps, args.device),
        _rendering_s(experiment, args.steps),
    )
    print(
        f"Training the {experiment.network_name} network: {1 / sample_s:.1f} samples a second. "
        f"Rendering one takes {1e3 * render_s:.1f} ms of one core, {render_s / sample_s:.0%} of that time."
    )
    return 0


def _training_s(experiment: Experiment, steps: int, device: str) -> float:
    """For each sample, in a real run that is then thrown away."""
    ends, total = [], _WARM_UP_STEPS + steps
    run = replace(experiment.run, steps=total, checkpoint_steps=total)
    with (
        TemporaryDirectory() as folder,
        register_optimizer_step_post_hook(lambda *_: ends.append(time.perf_counter())),
    ):
        fit(replace(experiment, run=run), Path(folder), device_name=device)
    return (ends[-1] - ends[_WARM_UP_STEPS - 1]) / (steps * run.batch_size)


def _rendering_s(experiment: Experiment, steps: int) -> float:
    network = network_type(experiment.network_name)(experiment.network)
    examples = TASKS[network.name].dataset(experiment.data, network, "speed")
    count = steps * experiment.run.batch_size
    # With workers, this process has yet to load the compiled code.
    examples[count]
    began = time.perf_counter()
    for number in range(count):
        examples[number]
    return (time.perf_counter() - began) / count
