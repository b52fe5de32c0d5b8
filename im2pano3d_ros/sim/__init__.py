"""Generated houses, a renderer, and a camera and robot to move through them."""
