"""Examples, losses and measures for scene completion."""
