"""`im2pano3d bench`: timings beside the peers, in one run on the same frames."""
