"""Arrays and results in, ROS messages out, and the other way round."""

__all__ = ["backends", "clouds", "markers", "messages", "room_message"]
