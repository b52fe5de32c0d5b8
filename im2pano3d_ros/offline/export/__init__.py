"""A prediction in; files that other tools read out: arrays, clouds, maps for map_server, and the layout."""

from im2pano3d_ros.offline.export.layout import write_layout
from im2pano3d_ros.offline.export.maps import write_map, write_predicted_map

__all__ = ["arrays", "ply", "write_layout", "write_map", "write_predicted_map"]
