"""`im2pano3d-train fit`"""

import argparse
import logging
import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
import yaml
from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger
from tqdm import tqdm

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.runtime.checkpoint import WEIGHTS_NAME, load_network, network_type
from im2pano3d_ros.networks.runtime.device import choose_device, fastest_precision
from im2pano3d_train.arguments import (
    add_experiment_arguments,
    read_experiment,
    settings_help,
    weights_file,
)
from im2pano3d_train.config import Experiment
from im2pano3d_train.loop.checkpoints import PartedCheckpoints, newest_checkpoint
from im2pano3d_train.loop.module import Training

_FREE_ON_RESUME = {"steps", "workers", "precision", "decay_share", "learning_rate", "cache"}
_HEADING = "# Written by im2pano3d-train fit.\n"


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.epilog, parser.formatter_class = settings_help(), argparse.RawDescriptionHelpFormatter
    add_experiment_arguments(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the run's folder; a run there resumes"
    )
    parser.add_argument(
        "--minutes", type=float, default=math.inf, help="stop at the last checkpoint within this time"
    )
    parser.add_argument(
        "--device", default="auto", help="auto (a GPU if one works), cpu, cuda or cuda:N (default: auto)"
    )
    args = parser.parse_intermixed_args(argv)
    saved = args.out / "config.yaml"
    experiment = read_experiment(args.config or (saved if saved.is_file() else None), args.changes)
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    step = fit(experiment, args.out, 60 * args.minutes, args.device)
    rest = "" if step >= experiment.run.steps else "; run the same command to go on"
    print(f"{args.out / WEIGHTS_NAME} is at step {step} of {experiment.run.steps}{rest}")
    return 0


def fit(experiment: Experiment, folder: Path, seconds: float = math.inf, device_name: str = "auto") -> int:
    """Train, or go on training, in `folder`. Returns the step reached."""
    run, network, device = experiment.run, _initial_network(experiment), _working_device(device_name)
    experiment = replace(experiment, network_name=network.name, network=network.settings)
    training = Training(network, experiment, folder, seconds)
    checkpoint = _claim(folder, experiment)
    processes, local = (int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
    loggers: list[Logger] = [CSVLogger(folder, "metrics")]
    loggers += [TensorBoardLogger(folder, "tensorboard", version="")] if find_spec("tensorboard") else []
    bf16 = run.precision == "bf16" or (
        run.precision == "auto" and fastest_precision(device) == torch.bfloat16
    )
    trainer = pl.Trainer(
        accelerator=device.type,
        devices=[device.index] if device.type == "cuda" and processes == 1 else local,
        num_nodes=processes // local,
        strategy="ddp_find_unused_parameters_true" if processes > 1 else "auto",
        precision="bf16-mixed" if bf16 else "32-true",
        max_steps=run.steps,
        max_epochs=-1,
        gradient_clip_val=5.0,
        logger=loggers,
        log_every_n_steps=1,
        callbacks=[_Progress()],
        plugins=[PartedCheckpoints()],
        use_distributed_sampler=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning")
        trainer.fit(training, ckpt_path=checkpoint)
    return trainer.global_step


def _working_device(name: str) -> torch.device:
    """torch sees GPUs that it has no kernels for, and only using one tells."""
    device, _ = choose_device(name)
    try:
        torch.ones(1, device=device).sum().item()
    except RuntimeError as error:
        reason = f"torch {torch.__version__} failed on {device} ({str(error).strip().splitlines()[0]})"
        if name != "auto":
            raise InputError(f"--device is {name}, but {reason}; use auto or cpu") from error
        logging.getLogger(__name__).warning("Training on the CPU, since %s.", reason)
        return torch.device("cpu")
    return device


def _initial_network(experiment: Experiment) -> Network:
    torch.manual_seed(experiment.run.seed)
    if init := experiment.run.init:
        return load_network(weights_file(init, network_type(experiment.network_name).job)).train()
    return network_type(experiment.network_name)(experiment.network)


def _claim(folder: Path, experiment: Experiment) -> Path | None:
    """Record the settings in `folder`, and return the checkpoint of the same run there, if any."""
    saved, checkpoint = folder / "config.yaml", newest_checkpoint(folder)
    if checkpoint:
        before = read_experiment(saved, []).sections()
        for section, values in experiment.sections().items():
            for name, value in values.items():
                if name not in _FREE_ON_RESUME and before[section].get(name) != value:
                    was = before[section].get(name)
                    raise InputError(
                        f"{folder} holds a run with {section}.{name}={was}, not {value}; use another --out"
                    )
    elif (folder / WEIGHTS_NAME).exists() or (
        saved.exists() and not saved.read_bytes().startswith(_HEADING.encode())
    ):
        raise InputError(f"{folder} holds files that a new run would overwrite; use another --out")
    if int(os.environ.get("RANK", 0)) == 0:
        folder.mkdir(parents=True, exist_ok=True)
        text = _HEADING + yaml.safe_dump(experiment.sections(), sort_keys=False, default_flow_style=None)
        write_atomically(saved, text.encode())
    return checkpoint


class _Progress(pl.Callback):
    """One bar for the whole run, where Lightning's starts again at each checkpoint."""

    def on_train_start(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        hidden = not trainer.is_global_zero
        self._bar = tqdm(
            total=trainer.max_steps, initial=trainer.global_step, unit="step", mininterval=1, disable=hidden
        )

    def on_train_batch_end(self, trainer: pl.Trainer, _: pl.LightningModule, outputs: Any, *__: Any) -> None:
        self._bar.set_postfix(loss=float(outputs["loss"]), refresh=False)
        self._bar.update()

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()
