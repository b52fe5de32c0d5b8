"""A classified `View` in; what it says of each cell of the building's grid, out."""

__all__ = ["recording"]
