"""The `im2pano3d` node: camera topics and TF in; clouds, grids, objects and the next view out."""

__all__ = ["arrivals", "measured", "outputs"]
