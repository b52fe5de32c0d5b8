"""A quick stand-in for the camera and the mapper: a scene and poses go in, and a grid and sightings come out."""

__all__ = ["building", "mapper"]
