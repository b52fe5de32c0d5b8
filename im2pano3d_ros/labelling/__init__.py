"""A Frame in, the same Frame with this project's labels out: from its own labels, or from a network on keyframes."""

__all__ = ["class_maps", "people", "sources", "step", "surround", "vocabularies"]
