"""Scene completion: what is hidden behind and under things."""

__all__ = ["base", "columns", "completer", "expected", "lattice", "measured", "volume"]
