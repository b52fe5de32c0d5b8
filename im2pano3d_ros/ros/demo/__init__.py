"""The demo and the simulated robot: a house or a bag in, a driver's topics and a report out."""

__all__ = ["driver", "harness", "simulator", "sources"]
