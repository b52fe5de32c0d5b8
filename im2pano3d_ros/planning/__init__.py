"""From a snapshot and a panorama to occupancy and the next best view."""

__all__ = [
    "costmap_mask",
    "explorer",
    "layout",
    "notes",
    "objects",
    "occupancy",
    "planner",
    "results",
    "roadmap",
    "views",
]
