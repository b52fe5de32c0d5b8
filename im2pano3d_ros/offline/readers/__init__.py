"""Bags and folders in, a stream of ROS 2 messages out; and what the depth itself says of units and of up."""

__all__ = ["alignment", "bags", "folders", "images", "recorded"]
