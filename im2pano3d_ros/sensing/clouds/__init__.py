"""PointCloud2 messages in, depth images out."""

__all__ = ["decoding", "projection"]
