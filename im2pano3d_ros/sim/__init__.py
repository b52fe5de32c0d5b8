"""Generated houses, a renderer, and a camera and robot to move through them."""

__all__ = [
    "camera",
    "house",
    "quick",
    "render",
    "robot",
    "scene",
    "truth",
    "voxelise",
    "working_day",
    "world",
]
