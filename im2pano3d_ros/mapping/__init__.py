"""From Frames to snapshots: the local map, the floor, the canvas and the building's grid."""
