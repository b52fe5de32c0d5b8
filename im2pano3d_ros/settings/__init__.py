"""Typed settings, one section to a file: the source of ROS parameters, CLI options and their docs."""

__all__ = [
    "base",
    "explorer",
    "formats",
    "labelling",
    "mapping",
    "network",
    "node",
    "planning",
    "presets",
    "robot",
    "sensing",
    "simulator",
]
