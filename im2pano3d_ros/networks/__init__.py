"""From a canvas to a whole panorama."""

__all__ = ["base", "completion", "floor_plan", "layers", "panorama", "reference", "runtime", "segmentation"]
