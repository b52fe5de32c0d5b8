"""TF messages in, the pose of a camera at a stamp out."""

__all__ = ["buffer", "locator", "rigid", "tree"]
