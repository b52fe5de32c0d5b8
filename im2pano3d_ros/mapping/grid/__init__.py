"""Classified views in, the building's 2D grid out. It is made of submaps, and can be saved."""

__all__ = ["building", "cells", "map_file", "nodes", "obstacles", "overlay", "revision", "submaps", "tiles"]
