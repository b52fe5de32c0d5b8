"""The parts of a training run: its step, its optimiser and its checkpoints."""

__all__ = ["checkpoints", "module"]
