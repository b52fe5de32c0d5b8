"""ROS messages in, Frames out: decoding, the camera model, pairing by stamp, and poses.

Start at `assembler`. Nothing here imports ROS, so the node and replay share all of it.
"""

__all__ = [
    "assembler",
    "backend",
    "fault_log",
    "frame_builder",
    "images",
    "limits",
    "portable",
    "restarts",
    "tf",
    "topics",
]
