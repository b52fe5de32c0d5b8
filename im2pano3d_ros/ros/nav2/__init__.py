"""A robot's own Nav2 parameters in; the same with this package's layers added out. It needs no ROS."""

__all__: list[str] = []
