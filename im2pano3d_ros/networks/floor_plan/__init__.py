"""The floor-plan network: a snapshot, a panorama and a volume go in, and a `FloorPlan` comes out."""

__all__ = ["inputs", "predictor", "result", "sightings", "unet", "window"]
