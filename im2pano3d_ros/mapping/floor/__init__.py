"""A `View` in; the floor's height, and each sample as floor, obstacle or drop, out."""

__all__ = ["height", "search", "segmentation", "tilt"]
