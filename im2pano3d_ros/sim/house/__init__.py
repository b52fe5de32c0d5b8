"""Furnished homes, offices and halls, each a function of its seed."""

from im2pano3d_ros.sim.house.generate import House, generate_house

__all__ = ["House", "generate_house", "library", "plan"]
