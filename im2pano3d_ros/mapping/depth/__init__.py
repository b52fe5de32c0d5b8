"""A Frame in, a `View` out: its depth as a few thousand small planes, without noise or the robot's body."""

__all__ = ["body", "keyframe", "sampling", "subsample", "view"]
