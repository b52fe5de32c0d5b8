"""Typed settings, one section to a file: the source of ROS parameters, CLI options and their docs."""
