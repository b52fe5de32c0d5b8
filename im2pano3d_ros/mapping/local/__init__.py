"""Views in, the recent 3D surfaces out: as surfels, and drawn as a `Canvas`."""

__all__ = ["canvas", "depth_history", "local_map", "stillness", "surfels", "voxels"]
