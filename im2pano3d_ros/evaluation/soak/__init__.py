"""`im2pano3d soak`: the real node is fed over DDS, and its rates, latency and memory come out."""

__all__: list[str] = []
