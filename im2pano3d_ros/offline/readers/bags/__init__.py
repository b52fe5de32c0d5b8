"""A ROS 1 or ROS 2 bag in; its messages, and which of its topics to use, out."""

__all__ = ["bag", "discovery", "survey"]
