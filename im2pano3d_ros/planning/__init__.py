"""From a snapshot and a panorama to occupancy and the next best view."""
