"""`im2pano3d study`: worlds in, scores of the predicted occupancy and the costmap mask out."""

__all__: list[str] = []
