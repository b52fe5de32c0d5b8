"""From a snapshot and a panorama to occupancy and the next best view."""

__all__ = [
    "anchored",
    "costmap_mask",
    "explorer",
    "layout",
    "objects",
    "occupancy",
    "planner",
    "results",
    "roadmap",
    "views",
]
