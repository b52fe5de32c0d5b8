"""TF messages in, the pose of a camera at a stamp out."""

__all__ = ["axes", "buffer", "frame_names", "localiser", "locator", "tree"]
