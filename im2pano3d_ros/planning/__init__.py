"""From a snapshot and a panorama to occupancy and the next best view."""

__all__ = [
    "costmap_mask",
    "explorer",
    "hidden",
    "layout",
    "notes",
    "objects",
    "occupancy",
    "planner",
    "results",
    "roadmap",
    "views",
]
