"""Whatever produces a figure for the docs. Nothing that runs on a robot imports it."""

__all__ = ["tables"]
