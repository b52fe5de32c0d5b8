"""Where examples come from: whole panoramas, and what a robot would have seen of them."""
