"""Panoramas go in. Out come boxes that last from one to the next, the room's type, and where a class may be."""

__all__ = ["detection", "results", "room_type", "search", "tracker"]
