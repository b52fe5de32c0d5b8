"""What stands in rooms and hangs on their walls. A builder, a width and a depth go in, and triangles come out."""

__all__ = ["furniture", "groups", "objects"]
