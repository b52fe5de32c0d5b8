"""Labels for what the cameras see: their sources, class maps, and the way into the map."""
