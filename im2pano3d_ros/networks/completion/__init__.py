"""Scene completion: what is hidden behind and under things."""
