"""A colour image in, a class for each pixel out."""

__all__ = ["backbone", "color", "head", "hub", "shapes"]
