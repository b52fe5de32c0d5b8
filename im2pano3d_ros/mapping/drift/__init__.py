"""Poses and a localiser's corrections in; how the maps must move, and when not to trust them, out."""

__all__ = ["continuity", "matching", "placement", "storeys"]
