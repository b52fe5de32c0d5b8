"""Bags and folders in, a stream of ROS 2 messages out."""

__all__ = ["bag", "discovery", "images", "recorded", "tum"]
