"""Resumable state, in parts small enough for stores that limit a file's size."""

import io
import shutil
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins import CheckpointIO

PART_BYTES = 15 * 2**20


def newest_checkpoint(run: Path) -> Path | None:
    return max(run.glob("checkpoint-*"), default=None)


def checkpoint_path(run: Path, step: int) -> Path:
    return run / f"checkpoint-{step:010d}"


class PartedCheckpoints(CheckpointIO):
    """A checkpoint is a folder. It gets its name only when it is whole, and only then do older ones go."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        folder, buffer = Path(path), io.BytesIO()
        torch.save(checkpoint, buffer)
        data, partial = buffer.getbuffer(), folder.with_name(".checkpoint")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        for part, start in enumerate(range(0, len(data), PART_BYTES)):
            (partial / f"part-{part:04d}").write_bytes(data[start : start + PART_BYTES])
        partial.rename(folder)
        for older in sorted(folder.parent.glob("checkpoint-*"))[:-1]:
            self.remove_checkpoint(older)

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        data = b"".join(part.read_bytes() for part in sorted(Path(path).glob("part-*")))
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)

    def remove_checkpoint(self, path: Any) -> None:
        shutil.rmtree(path)
