"""Boxes round the things in a room, and where a class is most likely to be."""

__all__ = ["results", "search", "tracker"]
