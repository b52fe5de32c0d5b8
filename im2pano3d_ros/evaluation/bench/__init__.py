"""`im2pano3d bench`: frames in, timings beside the peers out."""

__all__: list[str] = []
