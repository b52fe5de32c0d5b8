"""`im2pano3d explore`: worlds and policies in, the times of closed-loop trials out."""

__all__: list[str] = []
