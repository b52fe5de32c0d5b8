"""Classified views in, the building's 2D grid out. It is made of submaps, and can be saved."""

__all__ = ["building", "cells", "frozen", "map_file", "obstacles", "overlay", "submaps", "tiles"]
