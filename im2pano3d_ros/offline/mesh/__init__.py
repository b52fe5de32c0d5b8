"""A run's frames in; its whole measured surface out, as a coloured triangle mesh. Only this needs Open3D."""

from im2pano3d_ros.offline.mesh.builder import write_mesh

__all__ = ["builder", "keyframes", "tsdf", "write_mesh"]
