"""The two papers' own networks, which can be trained and run in place of the bundled ones."""

__all__ = ["im2pano3d", "sketch"]
