"""Arrays and results in, ROS messages out, and the other way round."""

__all__ = ["backends", "clouds", "layout_message", "markers", "messages", "obstacles", "room_message"]
