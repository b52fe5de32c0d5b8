"""From Frames to snapshots: the local map, the floor, the canvas and the building's grid."""

__all__ = ["depth", "grid", "local", "mapper", "snapshot", "validation"]
