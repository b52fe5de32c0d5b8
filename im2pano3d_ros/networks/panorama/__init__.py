"""A `Canvas` of what was seen in, a whole `Panorama` out."""

__all__ = ["planes", "predictor", "result", "turning"]
