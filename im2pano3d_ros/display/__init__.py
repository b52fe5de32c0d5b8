"""A prediction in, colours and points out. The node's topics and the report share them."""

__all__ = ["building", "colorings", "hidden", "labels", "meshes"]
