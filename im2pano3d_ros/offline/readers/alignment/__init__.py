"""A few depth frames, or a photograph, in; the depth's units, the poses' convention and the vertical out."""

__all__ = ["levelling", "photograph", "reprojection", "units"]
