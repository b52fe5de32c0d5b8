"""From a canvas to a whole panorama."""

__all__ = ["base", "completion", "layers", "panorama", "reference", "runtime", "segmentation"]
