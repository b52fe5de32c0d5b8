"""Where examples come from: whole panoramas, and what a robot would have seen of them."""

__all__ = [
    "blobs",
    "corruption",
    "dataset",
    "examples",
    "generated",
    "observing",
    "readers",
    "room",
    "sources",
    "views",
    "visibility",
]
