"""Classified views in, each storey's 2D grid out.

Frames write into a `window`, which is cut into `submaps`. A table of `nodes` places those, and `building` draws
them as `tiles`, which snapshots share (`frozen`) and `map_file` saves.
"""

__all__ = ["building", "cells", "map_file", "nodes", "obstacles", "overlay", "revision", "submaps", "tiles"]
