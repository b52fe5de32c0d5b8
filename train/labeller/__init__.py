"""Training and scoring the colour labeller."""

__all__ = ["objective", "points", "views"]
