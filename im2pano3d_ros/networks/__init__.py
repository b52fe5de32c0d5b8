"""From a canvas to a whole panorama."""
