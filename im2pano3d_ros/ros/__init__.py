"""The only folder that imports ROS."""

__all__ = ["common", "demo", "node"]
