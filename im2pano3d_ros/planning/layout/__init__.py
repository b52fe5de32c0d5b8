"""The building's grid and its floor plan go in, and a `Layout` of straight walls, doors and rooms comes out."""

__all__ = ["lines", "result", "tracing"]
