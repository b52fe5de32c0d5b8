"""A prediction in; files that other tools read out: arrays, clouds, maps for map_server, and the layout."""

__all__ = ["arrays", "drawing", "layout", "maps", "ply", "rerun_log"]
