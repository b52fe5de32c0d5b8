"""Examples, losses and measures for scene completion."""

__all__ = ["benchmark", "dataset", "losses", "truth", "worlds"]
