"""A snapshot and what is predicted in, the next best view out."""

__all__ = ["attempts", "blockers", "cameras", "candidates", "memory", "tour"]
