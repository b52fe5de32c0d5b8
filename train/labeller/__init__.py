"""Training and scoring the colour labeller."""
