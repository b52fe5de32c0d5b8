"""A weights file in, a network that runs on arrays out, on whichever device is chosen."""

__all__ = ["checkpoint", "device", "runner"]
