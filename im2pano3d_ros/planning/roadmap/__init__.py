"""A grid in; where the robot fits, and its shortest paths, out."""

__all__ = ["clearance", "graph", "reachable", "roadmap", "routes", "search"]
