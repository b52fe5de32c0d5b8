"""A folder of images and poses in, the messages that a driver would have sent out. `formats` lists the layouts."""

__all__ = ["folder", "formats"]
