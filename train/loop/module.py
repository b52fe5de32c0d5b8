"""One training run, as Lightning sees it."""

import os
from pathlib import Path
from time import monotonic
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.runtime.checkpoint import WEIGHTS_NAME, save_network
from im2pano3d_train.config import Experiment
from im2pano3d_train.data.dataset import Stretch
from im2pano3d_train.loop.checkpoints import checkpoint_path
from im2pano3d_train.loop.muon import Muon
from im2pano3d_train.tasks import TASKS


class Training(pl.LightningModule):
    def __init__(self, network: Network, experiment: Experiment, folder: Path, seconds: float) -> None:
        """Stops at the last checkpoint that fits in `seconds`."""
        super().__init__()
        task = TASKS[network.name]
        self.objective: Any = task.objective(network, experiment.loss)
        self.experiment, self.folder = experiment, folder
        self._deadline, self._stretch_start = monotonic() + seconds, monotonic()
        self._examples = task.dataset(experiment.data, network, f"train {experiment.run.seed}")

    def train_dataloader(self) -> DataLoader:
        run, trainer = self.experiment.run, self.trainer
        workers = run.workers
        if workers < 0:
            spare = (os.cpu_count() or 1) // trainer.num_devices - 1
            workers = min(max(spare, 0), 16) if self.device.type == "cuda" else 0
        steps, place = min(run.checkpoint_steps, run.steps), (trainer.global_rank, trainer.world_size)
        sampler = Stretch(lambda: trainer.global_step, steps, run.batch_size, *place)
        return DataLoader(
            self._examples,
            run.batch_size,
            sampler=sampler,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=self.device.type == "cuda",
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        run, weights = self.experiment.run, [weight for weight in self.parameters() if weight.requires_grad]
        if run.optimizer == "adam":
            return torch.optim.Adam(weights, run.learning_rate, betas=(0.5, 0.999))
        if run.optimizer == "sgd":
            return torch.optim.SGD(weights, run.learning_rate, momentum=0.9, weight_decay=run.weight_decay)
        dtype = torch.bfloat16 if self.trainer.precision == "bf16-mixed" else torch.float32
        return Muon(weights, run.learning_rate, run.weight_decay, dtype)

    def training_step(self, batch: dict[str, Any], _: int) -> Tensor:
        # The rate and the dropout are functions of the step, which leaves nothing of them to save.
        run, step = self.experiment.run, self.global_step
        torch.manual_seed(hash((run.seed, step, self.global_rank)) % 2**63)
        share = min(
            (step + 1) / (run.warmup_steps + 1), 1, (1 - step / run.steps) / max(run.decay_share, 1e-9)
        )
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = run.learning_rate * share**run.decay_power
        terms = self.objective(batch, step)
        loss = torch.stack(list(terms.values())).sum()
        logged = {f"loss/{name}": value for name, value in terms.items()} | {"loss": loss}
        self.log_dict(logged, on_step=False, on_epoch=True, batch_size=run.batch_size, sync_dist=True)
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        # From a checkpoint made in `on_train_epoch_end`, Lightning would resume with an epoch of one step.
        network, trainer, run = self.objective.network, self.trainer, self.experiment.run
        if self.global_step % run.checkpoint_steps and self.global_step < run.steps:
            return
        if not all(weight.isfinite().all() for weight in network.parameters()):
            raise InputError(f"training diverged before step {self.global_step}; lower run.learning_rate")
        trainer.save_checkpoint(checkpoint_path(self.folder, self.global_step))
        if trainer.is_global_zero:
            origin = {
                "experiment": self.experiment.sections(),
                "step": self.global_step,
                "processes": trainer.world_size,
            }
            save_network(network, self.folder / WEIGHTS_NAME, origin)
        took, self._stretch_start = monotonic() - self._stretch_start, monotonic()
        trainer.should_stop = trainer.strategy.broadcast(monotonic() + took > self._deadline)
